"""Run PyTorch on one core, without a lasting change to any of its settings."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import local

import numpy as np
import torch
from threadpoolctl import ThreadpoolController

from foldwise.workers import Shared


def _default_count() -> int:
    """The thread count that PyTorch gives a new thread. A worker's own is already limited, so a new one is asked."""
    with ThreadPoolExecutor(1) as fresh:
        return fresh.submit(torch.get_num_threads).result()


# `torch.set_num_threads` changes that count for everyone, so it is read only while no thread has changed it.
_default_threads = Shared(take=_default_count, leave=lambda count, last: torch.set_num_threads(count))
_openmp = ThreadpoolController().select(user_api="openmp")


@contextmanager
def _one_thread() -> Iterator[None]:
    torch.get_num_threads()  # a thread takes up the default on first use, which must not happen later
    with _openmp.limit(limits=1), _default_threads:  # the first restores this thread's own count
        torch.set_num_threads(1)
        yield


@contextmanager
def _flushed_denormals() -> Iterator[None]:
    """A dead unit's weights and moments decay into the denormal range, where many processors crawl."""
    with np.errstate(under="ignore"):
        was_flushing = bool(np.float32(1e-30) * np.float32(1e-10) == 0)
    torch.set_flush_denormal(True)  # for this thread only
    try:
        yield
    finally:
        torch.set_flush_denormal(was_flushing)


_inside = local()


@contextmanager
def lean_torch() -> Iterator[None]:
    """One core, no autograd and no denormals, for this thread. Entering it again from inside costs nothing."""
    if getattr(_inside, "already", False):
        yield
        return
    with _one_thread(), _flushed_denormals(), torch.inference_mode():
        _inside.already = True
        try:
            yield
        finally:
            _inside.already = False

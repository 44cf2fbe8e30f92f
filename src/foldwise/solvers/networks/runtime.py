"""Run PyTorch on one core, without a lasting change to any of its settings."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Lock, local

import numpy as np
import torch
from threadpoolctl import ThreadpoolController


class _DefaultThreads:
    """The thread count that PyTorch gives a new thread, which `torch.set_num_threads` changes for everyone.

    It is read on a new thread, since a worker's own count is already limited, and only while no other thread
    has changed it.
    """

    def __init__(self) -> None:
        self._lock = Lock()
        self._users = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                with ThreadPoolExecutor(1) as fresh:
                    self._count = fresh.submit(torch.get_num_threads).result()
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            torch.set_num_threads(self._count)


_default_threads = _DefaultThreads()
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

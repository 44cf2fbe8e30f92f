"""Where and how PyTorch runs, without a lasting change to any of its settings."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

import numpy as np
import torch

from foldwise.errors import InputError


def find_device(name: str) -> torch.device:
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", name):
        raise InputError(f'The device must be "auto", "cpu", "cuda" or "cuda:N", not {name!r}.')
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name.startswith("cuda") and not torch.cuda.is_available():
        raise InputError('PyTorch finds no CUDA device here; use the device "cpu" or "auto".')
    return torch.device(name)


class _OneThread:
    """Holds the calling thread's operators to one core.

    PyTorch keeps a count for each thread, which a new thread copies from whichever count was set last. So
    only the first thread to enter can be trusted to read the user's own.
    """

    def __init__(self) -> None:
        self._lock = Lock()
        self._users = 0

    def __enter__(self) -> None:
        with self._lock:
            count = torch.get_num_threads()  # also makes a new thread take its copy now, not later
            if not self._users:
                self._count = count
            self._users += 1
            torch.set_num_threads(1)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            torch.set_num_threads(self._count)


_one_thread = _OneThread()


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


@contextmanager
def lean_torch() -> Iterator[None]:
    """One core, no autograd and no denormals. Threads may overlap in it, but one thread must not nest it."""
    with _one_thread, _flushed_denormals(), torch.inference_mode():
        yield

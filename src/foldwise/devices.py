"""The one rule for where work runs. It imports PyTorch only when a GPU is about to be used."""

import ctypes
import re
import sys
from functools import cache
from importlib.util import find_spec

from foldwise.errors import InputError


def check_name(device: object) -> None:
    if not isinstance(device, str) or not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device):
        raise InputError(f'The device must be "auto", "cpu", "cuda" or "cuda:N", not {device!r}.')


def choose_gpu(*wishes: str, gains: bool = False) -> str | None:
    """PyTorch's name for the GPU to work on, or None for the CPU.

    The first wish that is not "auto" decides, so an estimator's own device goes before its study's. With none,
    a GPU is taken if the work `gains` from one and there is one.
    """
    device = next((wish for wish in wishes if wish != "auto"), "auto")
    check_name(device)
    if device == "auto":
        return "cuda" if gains and has_driver() and not _why_absent("cuda") else None
    return None if device == "cpu" else _require(device)


def arithmetic(device: str) -> str:
    """A name that two runs share only if their devices round alike."""
    return "cpu" if device == "auto" and not has_driver() else device.partition(":")[0]


@cache
def has_driver() -> bool:
    """Whether NVIDIA's driver is installed, which is far quicker to find out than whether PyTorch sees a GPU."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True


def _require(device: str) -> str:
    if reason := _why_absent(device):
        raise InputError(f'The device "{device}" cannot be used: {reason}. Choose the device "cpu" or "auto".')
    return device


def _why_absent(device: str) -> str | None:
    if not find_spec("torch"):
        return "it needs PyTorch, which `pip install torch` adds"
    import torch

    if not torch.cuda.is_available():
        return "PyTorch finds no CUDA device here" if torch.version.cuda else "this PyTorch was built without CUDA"
    last = torch.cuda.device_count() - 1
    return f'the last GPU here is "cuda:{last}"' if int(device.partition(":")[2] or 0) > last else None

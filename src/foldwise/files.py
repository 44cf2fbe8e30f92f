"""Write a file so that a crash or a full disk never leaves half of it in place of the old one."""

import errno
import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from foldwise.errors import InputError

PARTIAL = ".partial"


def writable_path(path: str | Path) -> Path:
    """The file that a user has named for output."""
    path = Path(path).expanduser()
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f'"{path}" cannot be written. Name a file in a folder that exists.')
    return path


def write_whole(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` once it is complete, with the permissions that `path` had.

    A link is followed. A pipe is written in place, and so, once all is ready, is a file that has other names.
    """
    old = path.stat() if path.exists() else None
    if old is not None and not stat.S_ISREG(old.st_mode):
        with path.open("wb") as file:
            yield file
        return
    if old is not None and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    path = path.resolve()
    partial = path.with_name(f".{uuid4().hex}{PARTIAL}")
    try:
        partial.touch(0o666 if old is None else 0o600, exist_ok=False)
        with partial.open("wb") as file:
            yield file
        if old is not None and old.st_nlink > 1:
            shutil.copyfile(partial, path)
            return
        if old is not None:
            partial.chmod(stat.S_IMODE(old.st_mode))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)

"""Open a file that may be packed with gzip, bzip2, xz or Zstandard, or be the only file in a zip archive."""

from collections.abc import Callable, Iterator
from compression import bz2, gzip, lzma, zstd
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

ZIP = b"PK\x03\x04"
START = 10  # bytes that hold any of the signatures

_COMPRESSIONS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
}


def unpacker(start: bytes) -> Callable[[IO[bytes]], Any] | None:
    """What opens a file that starts so, if it is compressed."""
    return next((each for signature, each in _COMPRESSIONS.items() if start.startswith(signature)), None)


def members(archive: ZipFile) -> list[str]:
    return [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]


@contextmanager
def open_unpacked(path: Path) -> Iterator[IO[bytes]]:
    """The file's bytes as a stream, unpacked as they are read."""
    with path.open("rb") as file:
        start = file.peek(START)
        if unpack := unpacker(start):
            with unpack(file) as stream:
                yield stream
        elif start.startswith(ZIP) and len(names := members(archive := ZipFile(file))) == 1:
            with archive, archive.open(names[0]) as stream:
                yield stream
        else:
            file.seek(0)
            yield file

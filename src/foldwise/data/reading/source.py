"""Open whatever was given as data. A file's content decides its format, never its extension."""

import bz2
import gzip
import io
import lzma
import os
import re
import struct
import zlib
from collections.abc import Callable, Collection
from csv import Error as CsvError
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import chardet
from pyarrow import ArrowException
from python_calamine import CalamineError

from foldwise.data import limits
from foldwise.data.options import Reading
from foldwise.data.reading.containers import from_python
from foldwise.data.reading.formats import arff, binary, foreign, jsonlines, libsvm, named
from foldwise.data.reading.formats.delimited import read_delimited
from foldwise.data.reading.formats.workbook import check_extent, read_workbook
from foldwise.data.reading.table import Content, Table
from foldwise.errors import InputError
from foldwise.wording import listed

_COMPRESSIONS: dict[bytes, Callable[[io.BytesIO], Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY&SY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ": lzma.open,
}
_MAPPED_FROM = 10_000_000  # bytes; a large file is read in place, which spares a copy
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp932", "cp1252"]
_END_MARK = b"\x1a"  # old Windows programs end a file with it
_NOT_A_TABLE = re.compile(rb'\s*(?:\[\s*[\[{]|\{\s*"|<[?!]|<html|<table|%PDF)|.{0,99}[\x01-\x08]|.?\0.\0')
_FORMATS = "delimited text, xlsx, xls, Parquet, Feather, Stata, JSON Lines, ARFF, libsvm, idx or npz"
# What the libraries raise for a file that is cut short or is not what its first bytes claim.
_DAMAGE = (
    *(OSError, EOFError, ValueError, LookupError, OverflowError, RuntimeError),
    *(struct.error, zlib.error, lzma.LZMAError, BadZipFile, CsvError, ArrowException, CalamineError),
)


def read(source: Any, reading: Reading, expected: Collection[str] = ()) -> Table:
    """`expected` are column names that the caller will look for, which help to find the sheet and header."""
    if not isinstance(source, str | os.PathLike):
        return from_python(source)
    if isinstance(source, str) and source.startswith("openml:"):
        return named.read_openml(source.removeprefix("openml:"))
    path = Path(source).expanduser()
    if str(source) in named.BUNDLED and not path.is_file():
        return named.read_bundled(str(source))
    try:
        return _parse(_content(path), path, reading, expected)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except _DAMAGE as error:
        cause = " ".join(str(error).split())[:200].rstrip(".")
        raise InputError(f"{path} cannot be read: {cause}. Check that it is whole, or save it again.") from error


def _content(path: Path) -> Content:
    if path.is_dir() or not path.exists():
        raise InputError(f"There is no such file. Give a file, openml:NAME or one of {listed(named.BUNDLED)}.")
    limits.check(size := path.stat().st_size, limits.BYTES, "bytes")
    with path.open("rb") as file:
        content = mmap(file.fileno(), 0, access=ACCESS_READ) if size > _MAPPED_FROM else file.read()
    for signature, open_packed in _COMPRESSIONS.items():
        if content[: len(signature)] == signature:
            with open_packed(io.BytesIO(content)) as stream:
                unpacked = stream.read(limits.most_unpacked(len(content)) + 1)
            limits.check_unpacked(len(unpacked), len(content))
            return unpacked
    return content


def _parse(content: Content, path: Path, reading: Reading, expected: Collection[str]) -> Table:
    start = content[: foreign.START]
    foreign.refuse_foreign(start)
    if start.startswith(b"PK\x03\x04"):
        return _parse_zip(bytes(content), path, reading, expected)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        return read_workbook(bytes(content), reading, expected)
    if start.startswith(b"PAR1\x15"):
        return binary.read_parquet(bytes(content))
    if binary.FEATHER_SIGNATURE.match(start):
        return binary.read_feather(bytes(content))
    if binary.STATA_SIGNATURE.match(start):
        return binary.read_stata(bytes(content))
    if binary.IDX_SIGNATURE.match(start):
        return binary.read_idx(bytes(content), _labels_beside(path))
    return _parse_text(content, reading, expected)


def _parse_zip(content: bytes, path: Path, reading: Reading, expected: Collection[str]) -> Table:
    with ZipFile(io.BytesIO(content)) as archive:
        limits.check_unpacked(sum(member.file_size for member in archive.infolist()), len(content))
        names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
        if all(name.endswith(".npy") for name in names):
            return binary.read_npz(content)
        if {"[Content_Types].xml", "mimetype"} & set(names):
            check_extent(archive)
            return read_workbook(content, reading, expected)
        if len(names) > 1:
            raise InputError(f"The archive holds {listed(names)}. Unpack it, and give the table's file.")
        return _parse(archive.read(names[0]), path, reading, expected)


def _labels_beside(images: Path) -> bytes | None:
    name = binary.labels_name(images.name).removesuffix(".gz")
    paths = (images.with_name(name + suffix) for suffix in ("", ".gz"))
    return next((bytes(_content(path)) for path in paths if path != images and path.is_file()), None)


def _parse_text(content: Content, reading: Reading, expected: Collection[str]) -> Table:
    content, encoding = _as_utf8(content, reading.encoding)
    content = _with_line_feeds(content)
    if not re.search(rb"\S", content):
        raise InputError("The file is empty.")
    if jsonlines.SIGNATURE.match(content):
        table = jsonlines.read_json_lines(bytes(content))
    elif _NOT_A_TABLE.match(content):
        raise InputError(f"This is not a table. Save it as {_FORMATS}, or set --encoding.")
    elif arff.SIGNATURE.match(content):
        table = arff.read_arff(bytes(content), reading.gaps)
    elif libsvm.SIGNATURE.match(content):
        table = libsvm.read_libsvm(bytes(content))
    else:
        table = read_delimited(content, reading, expected)
    return table.noting({"format": table.reading["format"], "encoding": encoding})


def _with_line_feeds(content: Content) -> Content:
    """With a line feed, and nothing else, at the end of every line."""
    if content[-1:] == b"\n" and content.find(b"\r") < 0:
        return content
    text = bytes(content).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    text = text.removesuffix(_END_MARK)
    return text if text.endswith(b"\n") else text + b"\n"


def _as_utf8(content: Content, encoding: str | None) -> tuple[Content, str]:
    if encoding is None:
        whole = bytes(content).removesuffix(_END_MARK)
        detected = chardet.detect(whole, max_bytes=len(whole) + 1, include_encodings=_ENCODINGS, compat_names=False)
        encoding = detected["encoding"]
    if encoding is None:
        raise InputError(f"This is not text in a usual encoding. Set --encoding, or save it as {_FORMATS}.")
    try:
        text = str(content, encoding).removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise InputError(f"The text cannot be read as {encoding} ({error}). Set another --encoding.") from None
    # ASCII is UTF-8 already, and a large file stays mapped.
    return content if encoding == "ascii" else text.encode(), encoding.replace("_", "-").removesuffix("-sig")

"""Open whatever was given as data. A file's content decides its format, never its extension."""

import io
import os
import re
import struct
from collections.abc import Collection, Iterator
from compression import lzma, zlib, zstd
from contextlib import contextmanager
from csv import Error as CsvError
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from pyarrow import ArrowException, BufferReader
from python_calamine import CalamineError

from foldwise.data import limits
from foldwise.data.options import Reading
from foldwise.data.reading import packing
from foldwise.data.reading.containers import from_python
from foldwise.data.reading.formats import arff, binary, foreign, jsonlines, libsvm, named
from foldwise.data.reading.formats.delimited import read_delimited
from foldwise.data.reading.formats.workbook import check_extent, read_workbook
from foldwise.data.reading.table import Content, Table
from foldwise.data.reading.text import FORMATS, detect_encoding, encoding_name, whole_text
from foldwise.errors import InputError
from foldwise.wording import listed

_MAPPED_FROM = 10_000_000  # bytes; a large file is read in place, which spares a copy
_BINARY_FORMATS = {
    "zip": re.compile(packing.ZIP),
    "xls": re.compile(rb"\xd0\xcf\x11\xe0"),
    "Parquet": re.compile(rb"PAR1\x15"),
    "Feather": binary.FEATHER_SIGNATURE,
    "Stata": binary.STATA_SIGNATURE,
    "idx": binary.IDX_SIGNATURE,
}
_NOT_A_TABLE = re.compile(rb'\s*(?:\[\s*[\[{]|\{\s*"|<[?!]|<html|<table|%PDF)|.{0,99}[\x01-\x08]|.?\0.\0')
# What the libraries raise for a file that is cut short or is not what its first bytes claim.
_DAMAGE = (
    *(OSError, EOFError, ValueError, LookupError, OverflowError, RuntimeError),
    *(struct.error, zlib.error, lzma.LZMAError, zstd.ZstdError, BadZipFile, CsvError, ArrowException, CalamineError),
)


def read(source: Any, reading: Reading, expected: Collection[str] = ()) -> Table:
    """`expected` are column names that the caller will look for, which help to find the sheet and header."""
    if path := as_path(source):
        with naming_file(path):
            return _parse(_content(path), path, reading, expected)
    if not isinstance(source, str | os.PathLike):
        return source if isinstance(source, Table) else from_python(source)
    if str(source) in named.BUNDLED:
        return named.read_bundled(str(source))
    return named.read_openml(str(source).removeprefix("openml:"))


def as_path(source: Any) -> Path | None:
    """None for a Python object, and for a data set given by name."""
    if not isinstance(source, str | os.PathLike) or (isinstance(source, str) and source.startswith("openml:")):
        return None
    path = Path(source).expanduser()
    return None if str(source) in named.BUNDLED and not path.is_file() else path


@contextmanager
def naming_file(path: Path) -> Iterator[None]:
    """Whatever goes wrong in reading becomes an error that names the file."""
    try:
        yield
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
    if (unpack := packing.unpacker(content[: packing.START])) is None:
        return content
    with unpack(io.BytesIO(content)) as stream:
        unpacked = stream.read(limits.most_unpacked(len(content)) + 1)
    limits.check_unpacked(len(unpacked), len(content))
    return unpacked


def binary_format(content: Content) -> str | None:
    """None for text."""
    start = content[: foreign.START]
    foreign.refuse_foreign(start)
    return next((format for format, signature in _BINARY_FORMATS.items() if signature.match(start)), None)


def text_format(text: Content) -> str:
    if jsonlines.SIGNATURE.match(text):
        return "JSON Lines"
    if _NOT_A_TABLE.match(text):
        raise InputError(f"This is not a table. Save it as {FORMATS}, or set --encoding.")
    if arff.SIGNATURE.match(text):
        return "ARFF"
    return "libsvm" if libsvm.SIGNATURE.match(text) else "delimited text"


def _parse(content: Content, path: Path, reading: Reading, expected: Collection[str]) -> Table:
    match binary_format(content):
        case "zip":
            return _parse_zip(bytes(content), path, reading, expected)
        case "xls":
            return read_workbook(bytes(content), reading, expected)
        case "Parquet":
            return binary.read_parquet(bytes(content))
        case "Feather":
            return binary.read_feather(bytes(content))
        case "Stata":
            return binary.read_stata(bytes(content))
        case "idx":
            return binary.read_idx(bytes(content), _labels_beside(path))
    return _parse_text(content, reading, expected)


def _parse_zip(content: bytes, path: Path, reading: Reading, expected: Collection[str]) -> Table:
    with ZipFile(io.BytesIO(content)) as archive:
        limits.check_unpacked(sum(member.file_size for member in archive.infolist()), len(content))
        names = packing.members(archive)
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
    encoding = reading.encoding or detect_encoding(BufferReader(content))
    text = whole_text(content, encoding)
    if not re.search(rb"\S", text):
        raise InputError("The file is empty.")
    match format := text_format(text):
        case "JSON Lines":
            table = jsonlines.read_json_lines(bytes(text))
        case "ARFF":
            table = arff.read_arff(bytes(text), reading.gaps)
        case "libsvm":
            table = libsvm.read_libsvm(bytes(text))
        case _:
            table = read_delimited(text, reading, expected)
    return table.noting({"format": format, "encoding": encoding_name(encoding)})

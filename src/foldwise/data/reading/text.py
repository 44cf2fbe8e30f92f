"""From a file's bytes to UTF-8 whose lines end in a line feed, whole or block by block."""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO

import chardet
import numpy as np

from foldwise.data import limits
from foldwise.data.reading.table import Content
from foldwise.errors import InputError

FORMATS = "delimited text, xlsx, xls, Parquet, Feather, Stata, JSON Lines, ARFF, libsvm, idx or npz"

_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp932", "cp1252"]
_END_MARK = b"\x1a"  # old Windows programs end a file with it
_PAGE = 1 << 12
_EVIDENCE_PAGES = 1000
_MOST_PIECES = 30  # of a part's size in one block, however long the lines are


def detect_encoding(stream: IO[bytes]) -> str:
    text = b"".join(islice(_evidence(stream), _EVIDENCE_PAGES + 1)).removesuffix(_END_MARK)
    most = _EVIDENCE_PAGES * _PAGE
    encoding = chardet.detect(text, max_bytes=most, include_encodings=_ENCODINGS, compat_names=False)["encoding"]
    return encoding or "utf-8"  # chardet names none for text with control codes, such as a terminal's colours


def _evidence(stream: IO[bytes]) -> Iterator[bytes]:
    """The first page, and those that go beyond ASCII, however far down they lie."""
    before = b"\x80"
    while band := stream.read(64 * _PAGE):
        for start in [0] if band.isascii() else range(0, len(band), _PAGE):
            page = band[start : start + _PAGE]
            if not (page.isascii() and before[-1:].isascii()):  # a character may run over into the next page
                yield page
            before = page


def encoding_name(encoding: str) -> str:
    return encoding.replace("_", "-").removesuffix("-sig")


def whole_text(content: Content, encoding: str) -> Content:
    if encoding == "ascii" and np.frombuffer(content, np.uint8).max(initial=0) < 128:
        return _with_line_feeds(content)  # it is UTF-8 already, so a large file stays mapped
    with _decoding(encoding):
        return _with_line_feeds(str(content, encoding).removeprefix("\ufeff").encode())


def text_blocks(stream: IO[bytes], encoding: str) -> Iterator[bytes]:
    """`whole_text` in blocks of whole lines, each of a part's size."""
    with _decoding(encoding):
        text = io.TextIOWrapper(stream, encoding, newline="")
        block = _next_block(text).removeprefix("\ufeff")
        while block:
            yield bytes(_with_line_feeds(block.encode()))
            block = _next_block(text)


def _next_block(text: IO[str]) -> str:
    pieces: list[str] = []
    lines = 0
    while lines < limits.PART_ROWS and len(pieces) < _MOST_PIECES and (piece := text.read(limits.PART_BYTES)):
        rest = text.readline(limits.ROW_BYTES + 1)
        limits.check(len(rest), limits.ROW_BYTES, "bytes in one row")
        pieces.append(piece + rest)
        lines += pieces[-1].count("\n") or pieces[-1].count("\r")
    return "".join(pieces)


def numbered(blocks: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
    """Each block, after the number of its first line."""
    line = 1
    for block in blocks:
        yield line, block
        line += block.count(b"\n")


@contextmanager
def _decoding(encoding: str) -> Iterator[None]:
    try:
        yield
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"The file cannot be read as {encoding} text ({error}). Set another --encoding, or save it as {FORMATS}."
        ) from None


def _with_line_feeds(content: Content) -> Content:
    """With a line feed, and nothing else, at the end of every line."""
    if content[-1:] == b"\n" and content.find(b"\r") < 0:
        return content
    text = bytes(content).replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    text = text.removesuffix(_END_MARK)
    return text if text.endswith(b"\n") else text + b"\n"

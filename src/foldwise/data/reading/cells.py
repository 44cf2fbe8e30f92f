"""Operations on a whole column of text cells, and the marks that mean a gap."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Array, Rows, chunks
from foldwise.data.reading.table import Cells, Content

LONG = 50_000  # rows from which threads and sieves repay their setting up

# Never a value.
GAPS = ("", "?", "nan", "<na>", "\\n", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!")
# A gap among numbers or dates, but perhaps a real category among words.
GAP_WORDS = (
    *GAPS,
    *("na", "n/a", "n.a.", "n.a", "nd", "n.d.", "nat", "null", "nil", "none", "missing", "unknown"),
    *("-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", ".", "..", "...", "*", "??", "不明", "欠損", "なし"),
)
_PADDING = " \t\r\n\0\N{NO-BREAK SPACE}\N{IDEOGRAPHIC SPACE}\N{ZERO WIDTH NO-BREAK SPACE}"
_SCATTER = np.uint64(0x9E3779B97F4A7C15)  # odd, so multiplying by it loses nothing
_in_pool = ContextVar("in_pool", default=False)  # a pool within a pool would multiply the threads


def map_parts[Item, Result](function: Callable[[Item], Result], parts: Sequence[Item], rows: int) -> list[Result]:
    """`function` of each column or band of a table, on as many threads as Arrow uses if it is long."""
    threads = min(pa.cpu_count(), len(parts))
    if rows < LONG or threads < 2 or _in_pool.get():
        return [function(part) for part in parts]
    with ThreadPoolExecutor(threads, initializer=_in_pool.set, initargs=(True,)) as pool:
        return list(pool.map(function, parts))


def scan[Result](content: Content, function: Callable[[Array], Result]) -> list[Result]:
    """`function` of each band of a file's bytes."""
    characters = np.frombuffer(content, np.uint8)
    bands = [characters[band] for band in chunks(len(content), 1 << 20)]
    return map_parts(function, bands, rows=len(content) // 100)  # at a usual length of line


def is_text(cells: Cells) -> bool:
    return isinstance(cells, pa.Array | pa.ChunkedArray)


def strings(values: Iterable[str]) -> Cells:
    return pa.array(values, pa.string())


def as_strings(cells: Cells) -> Cells:
    return cells if is_text(cells) else pa.array(cells, from_pandas=True).cast(pa.string()).fill_null("")


def pick(text: Cells, rows: Rows) -> Cells:
    """Some rows, given in order. Arrow's `take` would first join all of a long column's pieces."""
    taken, start = [strings([])], 0
    for piece in pieces(text):
        first, last = np.searchsorted(rows, [start, start + len(piece)])
        if last > first:
            taken.append(piece.take(rows[first:last] - start))
        start += len(piece)
    return pa.concat_arrays(taken)


def pieces(text: Cells) -> list[pa.Array]:
    """A long file's column stays in the pieces in which it was parsed."""
    return [piece for piece in getattr(text, "chunks", [text]) if len(piece)]


def trim(text: Cells) -> Cells:
    return text if all(map(_has_bare_ends, pieces(text))) else pc.utf8_trim(text, _PADDING)


def tidy(text: Cells) -> Cells:
    """Without stray spaces or invisible marks, and with full-width letters and digits as ordinary ones."""
    if _is_bare(text):
        return text
    if not flags(pc.string_is_ascii(text)).all():
        text = substitute(pc.utf8_normalize(text, "NFKC"), r"[\x{200b}\x{200e}\x{200f}\x{feff}]", "")
    return trim(substitute(text, r"\s{2,}|[\t\r\n]", " "))


def lower(text: Cells) -> Cells:
    return pc.ascii_lower(text) if _is_bare(text) else pc.utf8_lower(text)


def _is_bare(text: Cells) -> bool:
    """Whether all is visible ASCII. One look at the bytes is much quicker than one at each cell."""
    return all(_bytes(piece)[0].min(initial=127) > ord(" ") for piece in pieces(text))


def _has_bare_ends(piece: pa.Array) -> bool:
    """Whether every cell starts and ends with visible ASCII, as "New York" does."""
    if _is_bare(piece):
        return True
    content, bounds = _bytes(piece)
    starts = np.subtract(bounds, bounds[0], dtype=np.intp)
    return all(content.take(at, mode="clip").min() > ord(" ") for at in (starts, starts - 1))


def _bytes(piece: pa.Array) -> tuple[Array, Array]:
    """The cells' bytes end to end, signed so that other scripts are negative, and the bounds of each cell."""
    _, offsets, content = piece.buffers()
    bounds = np.frombuffer(offsets, np.int32, len(piece) + 1, 4 * piece.offset)
    return np.frombuffer(content or b"", np.int8)[bounds[0] : bounds[-1]], bounds


def distinct(cells: Cells, *, few: bool = False) -> tuple[Cells, Array]:
    """The different spellings in a column, and each row's position among them.

    Where `few` are expected, the pieces are coded on all threads, since joining their spellings costs little.
    """
    text = as_strings(cells)
    if few and len(parts := pieces(text)) > 1:
        parts = pa.chunked_array(map_parts(pc.dictionary_encode, parts, len(text))).unify_dictionaries().chunks
    else:
        parts = pieces(pc.dictionary_encode(text))
    if not parts:
        return strings([]), np.empty(0, np.intp)
    return parts[-1].dictionary, np.concatenate([part.indices.to_numpy() for part in parts], dtype=np.intp)


def all_differ(numbers: Array) -> bool:
    """Whether no number repeats. Gaps never do."""
    if (numbers[1:] > numbers[:-1]).all():
        return True
    ordered = np.sort(numbers)
    return bool((ordered[1:] != ordered[:-1]).all())


def fingerprints(text: Cells) -> Array:
    """A number for each cell, from its first and last eight bytes. Cells differ if their numbers do."""

    def of_piece(piece: pa.Array) -> Array:
        content, bounds = _bytes(piece)
        padded = np.pad(content, 8)
        words = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))  # the eight bytes from each position
        bounds = bounds.astype(np.intp) - bounds[0]
        beyond = (8 * (8 - np.diff(bounds)).clip(0)).view(np.uint64)  # bits of a short cell's neighbours
        return (words[8:][bounds[:-1]] << beyond) * _SCATTER + (words[bounds[1:]] >> beyond)

    return np.concatenate([of_piece(piece) for piece in pieces(text)])


def filled(text: Cells) -> Array:
    bounds = [_bytes(piece)[1] for piece in pieces(text)]
    return np.concatenate([np.empty(0, bool), *(each[1:] > each[:-1] for each in bounds)])


def among(text: Cells, words: Iterable[str]) -> Array:
    known = pc.ascii_lower(strings(words))
    found = pc.binary_length(text).to_numpy() <= pc.binary_length(known).to_numpy().max(initial=0)
    found[found] = flags(pc.is_in(pc.ascii_lower(text.filter(found)), known))
    return found


def matches(text: Cells, pattern: str) -> Array:
    return flags(pc.match_substring_regex(text, f"^(?:{pattern})$"))


def substitute(text: Cells, pattern: str, replacement: str) -> Cells:
    return pc.replace_substring_regex(text, pattern, replacement)


def extract(text: Cells, pattern: str) -> dict[str, Cells]:
    """Each named group of `pattern`, blank where a cell does not match."""
    found = pc.extract_regex(text, f"^(?:{pattern})$")
    return {field.name: part.fill_null("") for field, part in zip(found.type, found.flatten(), strict=True)}


def flags(booleans: Cells) -> Array:
    return booleans.to_numpy(zero_copy_only=False)


def cast(text: Cells, to: pa.DataType) -> Array | None:
    """The quick way to read a column that a program wrote; None unless every cell is valid or blank."""
    values, start = np.empty(len(text), to.to_pandas_dtype()), 0
    # A cast that fails is slow, so a long column's first cells are tried alone.
    parts = pieces(text) if len(text) < 2000 else pieces(text[:64]) + pieces(text[64:])
    try:
        for piece in parts:
            values[start : start + len(piece)] = _blanks_as_null(piece).cast(to).to_numpy(zero_copy_only=False)
            start += len(piece)
    except pa.ArrowInvalid:
        return None
    return values


def _blanks_as_null(piece: pa.Array) -> pa.Array:
    """Shares the text, which `if_else` would copy."""
    bounds = _bytes(piece)[1]
    if (present := bounds[1:] > bounds[:-1]).all():
        return piece
    valid = pa.array(np.pad(present, (piece.offset, 0))).buffers()[1]
    return pa.Array.from_buffers(piece.type, len(piece), [valid, *piece.buffers()[1:]], offset=piece.offset)

"""Operations on a whole column of text cells, and the marks that mean a gap."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Array
from foldwise.data.table import Cells

Item = TypeVar("Item")
Result = TypeVar("Result")

# Never a value.
GAPS = ("", "?", "nan", "<na>", "\\n", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!")
# A gap among numbers or dates, but perhaps a real category among words.
GAP_WORDS = (
    *GAPS,
    *("na", "n/a", "n.a.", "n.a", "nd", "n.d.", "nat", "null", "nil", "none", "missing", "unknown"),
    *("-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", ".", "..", "...", "*", "??", "不明", "欠損", "なし"),
)
_PADDING = " \t\r\n\0\N{NO-BREAK SPACE}\N{IDEOGRAPHIC SPACE}\N{ZERO WIDTH NO-BREAK SPACE}"


def map_parts(function: Callable[[Item], Result], parts: Sequence[Item], rows: int) -> list[Result]:
    """`function` of each column or band of a table, on as many threads as Arrow uses if it is long."""
    if rows < 50_000:
        return [function(part) for part in parts]
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(function, parts))


def is_text(cells: Cells) -> bool:
    return isinstance(cells, pa.Array)


def strings(values: Iterable[str]) -> Cells:
    return pa.array(values, pa.string())


def as_strings(cells: Cells) -> Cells:
    return cells if is_text(cells) else pa.array(cells, from_pandas=True).cast(pa.string()).fill_null("")


def trim(text: Cells) -> Cells:
    return text if _is_bare(text) else pc.utf8_trim(text, _PADDING)


def tidy(text: Cells) -> Cells:
    """Without stray spaces or invisible marks, and with full-width letters and digits as ordinary ones."""
    if _is_bare(text):
        return text
    if not flags(pc.string_is_ascii(text)).all():
        text = substitute(pc.utf8_normalize(text, "NFKC"), r"[\x{200b}\x{200e}\x{200f}\x{feff}]", "")
    return trim(substitute(text, r"\s{2,}|[\t\r\n]", " "))


def _is_bare(text: Cells) -> bool:
    """Whether all is visible ASCII. One look at the bytes is much quicker than one at each cell."""
    content = np.frombuffer(text.buffers()[2] or b"", np.int8)  # signed, so other scripts are negative
    return bool(content.min(initial=127) > ord(" "))


def distinct(cells: Cells) -> tuple[Cells, Array]:
    """The different spellings in a column, and each row's position among them."""
    encoded = pc.dictionary_encode(as_strings(cells))
    return encoded.dictionary, encoded.indices.to_numpy()


def filled(text: Cells) -> Array:
    return pc.binary_length(text).to_numpy() > 0


def among(text: Cells, words: Iterable[str]) -> Array:
    return flags(pc.is_in(pc.ascii_lower(text), pc.ascii_lower(strings(words))))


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
    try:
        for part in (text[:64], text):  # a cast that fails is slow, so words are turned away early
            present = filled(part)
            values = (part if present.all() else pc.if_else(present, part, None)).cast(to)
    except pa.ArrowInvalid:
        return None
    return values.to_numpy(zero_copy_only=False)

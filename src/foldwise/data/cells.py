"""What the text of a cell can mean: a gap, a number or a category. Each function takes a whole column."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Array
from foldwise.data.table import Cells

# Never a value.
GAPS = ("", "?", "nan", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "<na>", "\\n")
# A gap among numbers or dates, but perhaps a real category among words.
GAP_WORDS = (
    *("na", "n/a", "n.a.", "n.a", "nd", "n.d.", "nat", "null", "nil", "none", "missing", "unknown"),
    *("-", "--", "---", "\N{EN DASH}", "\N{EM DASH}", ".", "..", "...", "*", "??", "不明", "欠損", "なし"),
)
MARKS = {"point": ".", "comma": ","}


def is_text(cells: Cells) -> bool:
    return isinstance(cells, pa.Array)


def as_strings(cells: Cells) -> Cells:
    return cells if is_text(cells) else pa.array(cells, from_pandas=True).cast(pa.string()).fill_null("")


def tidy(text: Cells) -> Cells:
    """Without stray spaces, and with full-width letters and digits as ordinary ones."""
    if not pc.all(pc.string_is_ascii(text), min_count=0).as_py():
        text = pc.utf8_normalize(text, "NFKC")
        text = pc.replace_substring_regex(text, r"[\x{200b}\x{200e}\x{200f}\x{feff}]", "")
    return pc.utf8_trim_whitespace(text)


def distinct(cells: Cells) -> tuple[Cells, Array]:
    """The different spellings in a column, and each row's position among them."""
    encoded = pc.dictionary_encode(as_strings(cells))
    return encoded.dictionary, encoded.indices.to_numpy()


def among(text: Cells, words: tuple[str, ...]) -> Array:
    return flags(pc.is_in(pc.utf8_lower(text), pa.array([word.lower() for word in words], pa.string())))


def matches(text: Cells, pattern: str) -> Array:
    return flags(pc.match_substring_regex(text, f"^(?:{pattern})$"))


def flags(booleans: Cells) -> Array:
    return booleans.to_numpy(zero_copy_only=False)


def plain_numbers(text: Cells) -> Array | None:
    """The quick way, for a column that holds only blanks and numbers as programs write them."""
    try:
        for part in (text[:64], text):  # a cast that fails is slow, so words are turned away early
            blank = pc.equal(pc.binary_length(part), 0)
            numbers = (pc.if_else(blank, None, part) if blank.true_count else part).cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    return numbers.to_numpy(zero_copy_only=False)


def parse_numbers(text: Cells, decimal: str) -> Array:
    """Tidy text as numbers, NaN where it is none. Reads 1,234.5, $5, 12%, (3), 3- and 1e-3."""
    mark, other = (",", ".") if decimal == "comma" else (".", ",")
    text = pc.replace_substring_regex(text, "[\N{MINUS SIGN}\N{EN DASH}▲△]", "-")
    text = pc.replace_substring_regex(
        text, r"^'|^=?\x22|\x22$| ?(?:\p{Sc}|円|\b(?:USD|EUR|GBP|JPY|CHF)\b) ?", ""
    )
    text = pc.replace_substring_regex(text, r"^\((.+)\)$|^([^-]+)-$", r"-\1\2")
    grouping = f"[{other} '\N{RIGHT SINGLE QUOTATION MARK}]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{grouping}\d{{2,3}})*{grouping}\d{{3}})"
    valid = matches(
        text, rf"(?i)[-+]?(?:(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[-+]?\d+)?(?: ?%)?|inf|infinity)"
    )
    digits = pc.replace_substring(
        pc.replace_substring_regex(text.filter(valid), f"{grouping}|%", ""), mark, "."
    )
    numbers = np.full(len(text), np.nan)
    numbers[valid] = digits.cast(pa.float64()).to_numpy()
    return numbers

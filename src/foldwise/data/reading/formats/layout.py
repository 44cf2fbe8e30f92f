"""Tell a grid's rows of data from its title, header, units and footer, by what the columns mostly hold."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

from foldwise.data.reading.cells import GAP_WORDS
from foldwise.data.reading.table import loosely

type Row = tuple[str, ...]

_GAP_WORDS = frozenset(GAP_WORDS)
# A number or a date in any spelling: digits, after at most a sign or a currency.
_VALUE = re.compile(r"[^\w#]{0,3}\d[\d\W]*(?:[eET][-+]?\d[\d\W]*)?(?: ?[^\W\d]{1,3})?|[-+]?inf")
_TOTAL = re.compile(r"(?i)(?:grand |sub)?(?:totals?|sum|summe|gesamt|mean|average|[合総小]?計|平均)(?: \(.*)?|.*:")
_NOTE = re.compile(r"[*※#].*|[^:]+: .*")
_HEADER_WITHIN = 100  # rows from the top


@dataclass(frozen=True)
class Body:
    """What a row of data looks like."""

    measured: list[int]  # columns of numbers or dates
    levels: dict[int, Counter[str]]  # columns of recurring words, and how often each occurs
    filled: int  # cells in a typical row

    @classmethod
    def of(cls, rows: Sequence[Row]) -> Self:
        rows = list(dict.fromkeys(rows))  # a repeated header must not pass for recurring words
        measured, levels = [], {}
        for at, cells in enumerate(zip(*rows, strict=True)):
            lower_half = [cell for cell in cells[len(cells) // 2 :][:50] if not _is_gap(cell)]
            if 2 * sum(map(is_value, lower_half)) > len(lower_half):
                measured.append(at)
                continue
            counts = Counter(cell.casefold() for cell in cells if cell)
            if 2 * sum(count for count in counts.values() if count > 1) > counts.total():
                levels[at] = counts
        return cls(measured, levels, sorted(map(_filled, rows))[len(rows) // 2])

    def is_wide(self, row: Row) -> bool:
        return 2 * _filled(row) > self.filled

    def values(self, row: Row) -> list[str]:
        return [row[at] for at in self.measured if is_value(row[at])]

    def misplaced_words(self, row: Row) -> int:
        return sum(not is_value(row[at]) and not _is_gap(row[at]) for at in self.measured)

    def recurring_words(self, row: Row) -> int:
        return sum(counts[row[at].casefold()] > 1 for at, counts in self.levels.items())

    def is_data(self, row: Row) -> bool:
        if not self.is_wide(row):
            return False
        values, words = self.values(row), self.misplaced_words(row)
        if 2 * self.recurring_words(row) > len(self.levels):
            return len(values) >= words
        if len(set(values)) < len(values) > words:  # names would not repeat
            return True
        # Numbers can be names too: years, wavelengths, or a frame's 0, 1, 2.
        return bool(values) and not words and not self._is_odd_one_out(row) and not _counts_up(values)

    def _is_odd_one_out(self, row: Row) -> bool:
        """Whether the row has no known word, in columns where nearly every other row does."""
        settled = [list(counts.values()).count(1) <= 3 + counts.total() // 100 for counts in self.levels.values()]
        return any(settled) and not self.recurring_words(row)

    def is_units(self, row: Row) -> bool:
        if not "".join(row).strip("-"):
            return True
        return self.misplaced_words(row) > 0 and not self.values(row) and not self.recurring_words(row)

    def is_footer(self, row: Row, *, ragged: bool) -> bool:
        """Whether a last row is a note or a total. `ragged` says that its line has too few or many cells."""
        at, first = next((at, cell) for at, cell in enumerate(row) if cell)
        marked = _TOTAL.fullmatch(first) or (ragged and _NOTE.fullmatch(first))
        if marked and (at in self.measured or not self.recurring_words(row)):
            return True
        if self.recurring_words(row) or _is_gap(first) or is_value(first):
            return False
        if at in self.measured:  # words where a number belongs
            return ragged or (not self.values(row) and self.filled > 1)
        prose = " " in first or not first.isascii()
        return not self.values(row) and not self.is_wide(row) and (ragged or prose)


def find_header(rows: Sequence[Row], lines: Sequence[int], body: Body, expected: Collection[str]) -> int | None:
    """The position of the row of names. One that holds a name that the caller expects is preferred."""
    top = rows[:_HEADER_WITHIN]
    wanted = {loosely(name) for name in expected if not is_value(name)}
    start = next((at for at, row in enumerate(top) if body.is_data(row)), len(top))
    wide = [at for at, row in enumerate(top) if body.is_wide(row)]
    if hinted := [at for at in wide if wanted & set(map(loosely, top[at]))]:
        # A name may recur as a value, as "spam" does, and so make the header look like data.
        candidates = [at for at in hinted if at < start] or hinted[:1]
    else:
        candidates = [at for at in wide if at < start]

    def merit(at: int) -> tuple[int, ...]:
        names = set(top[at]) - {""}
        blank_lines_above = lines[at] - at
        return (
            len(names),
            -sum(is_value(name) or name.endswith(":") for name in names),
            blank_lines_above,
            -at,
        )

    return max(candidates, key=merit, default=None)


def _counts_up(values: list[str]) -> bool:
    if len(values) < 3 or not all(value.isdecimal() and len(value) < 10 for value in values):
        return False
    steps = {int(after) - int(before) for before, after in pairwise(values)}
    return len(steps) == 1 and (len(values) >= 6 or (steps == {1} and values[0] == "0"))


def is_value(cell: str) -> bool:
    return _VALUE.fullmatch(cell) is not None


def _is_gap(cell: str) -> bool:
    return cell.lower() in _GAP_WORDS


def _filled(row: Row) -> int:
    return len(row) - row.count("")

"""Turn the target's cells into classes, and tell a target that is not one of classes."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from foldwise.arrays import Array
from foldwise.data import limits
from foldwise.data.columns.rule import case_matters, category_keys
from foldwise.data.features import GAP
from foldwise.data.finding import Finding
from foldwise.data.options import Reading
from foldwise.data.reading.cells import GAP_WORDS, GAPS, distinct, is_text, strings, tidy
from foldwise.data.reading.containers import as_text
from foldwise.data.reading.table import Cells
from foldwise.errors import InputError
from foldwise.wording import counted, listed

SMALL_CLASS = 5
_MANY_CLASSES = 20
_NUMBER = re.compile(r"[-+]?(?:\d{1,18}(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d{1,2})?")
_ANSWERS = {"yes", "no", "y", "n", "true", "false", "t", "f"}
_NO_ANSWER = {"na", "n/a", "null", "-", "."}


class TooManyClasses(InputError):
    """The target has too many different values to be classes. If they are numbers, it is a regression."""


@dataclass(frozen=True)
class Labels:
    name: str
    y: Array  # (rows,) positions in `classes`, or GAP; for a regression, floats or NaN
    classes: Array  # none for a regression
    findings: tuple[Finding, ...] = ()

    @property
    def present(self) -> Array:
        """(rows,) whether each row has a label."""
        return ~np.isnan(self.y) if self.y.dtype.kind == "f" else self.y != GAP

    @cached_property
    def counts(self) -> Array:
        return _tally(self.y, len(self.classes))


def read_labels(name: str, cells: Cells, reading: Reading, *, from_file: bool) -> Labels:
    """Labels from Python stay as they were given; a file's lose their padding, and may become numbers."""
    if not is_text(cells) and cells.dtype.kind in "biuf":
        return _from_numbers(name, cells, reading, from_file)
    return _from_objects(name, cells, reading, from_file)


def blank_labels(name: str, count: int) -> list[Finding]:
    message = f'Left out {counted(count, "row")} with no value for "{name}".'
    return [Finding("blank-target", (name,), message, "Fill in the labels to use those rows.")] if count else []


def check_classes(labels: Labels, *, insisted: bool) -> None:
    name, classes, counts = labels.name, labels.classes, labels.counts
    if len(classes) < 2:
        found = f"one class only, {listed(classes.tolist())}" if len(classes) else "no labels"
        raise InputError(f'The target "{name}" has {found}. Check --target; a classifier needs two classes.')
    if not insisted and _is_continuous(classes, counts):
        raise _too_many(name, len(classes))
    if len(classes) > limits.CLASSES or (not insisted and len(classes) > max(_MANY_CLASSES, counts.sum() / 2)):
        raise _too_many(name, len(classes))


def small_classes(labels: Labels) -> list[Finding]:
    if not len(labels.classes):
        return []
    counts = labels.counts
    if not len(small := np.flatnonzero(counts < SMALL_CLASS)):
        return []
    named = ", ".join(f'"{labels.classes[at]}" ({counted(counts[at], "row")})' for at in small[:10])
    more = f" and {len(small) - 10} more" if len(small) > 10 else ""
    message = (
        f"Too few rows for every fold: class {named}{more}. Every row is kept, such a class is spread over "
        "as many folds as it has rows, and it cannot be predicted where it is absent from training."
    )
    return [Finding("small-class", (labels.name,), message, "Collect more rows, or merge it with another class.")]


def align(labels: Labels, known: Array) -> Labels:
    """Number `labels` by the classes of training, and put new classes after those."""
    given = labels.classes.tolist()
    new: list[Any] = []
    places = []
    for label, position in zip(given, class_numbers(known, given), strict=True):
        if position is None:
            position = len(known) + len(new)
            new.append(label)
        places.append(position)
    findings = labels.findings
    if new:
        message = f"The test rows have labels that training lacks, and no model can predict: {listed(new)}."
        findings += (Finding("unseen-class", (labels.name,), message, "Check their spelling, or train on them."),)
    classes = _as_classes([*known.tolist(), *new]) if new else known
    return Labels(labels.name, np.array([*places, GAP])[labels.y], classes, findings)


def find_class(classes: Array, label: object, option: str) -> int:
    """The number of the class that the user gave to `option`. It goes by value: 1, 1.0, "01" and True are one."""
    if (position := class_numbers(classes, [label])[0]) is None:
        raise InputError(f'There is no class "{label}" for {option}. The classes are {listed(classes.tolist(), 20)}.')
    return position


def class_numbers(classes: Array, labels: list[Any]) -> list[int | None]:
    """Each label's class, or None. The very spelling is tried first, then the value, then the truth value."""
    known, wanted = _spell(classes.tolist()), _spell(labels)
    found: list[int | None] = [None] * len(labels)
    for reading in (str, _meaning, _truth):
        positions = {reading(text): at for at, text in enumerate(known)}
        for at, text in enumerate(wanted):
            if found[at] is None:
                found[at] = positions.get(reading(text))
    return found


def _from_numbers(name: str, numbers: Array, reading: Reading, from_file: bool) -> Labels:
    present = np.isfinite(numbers)
    if reading.gaps:
        present &= ~np.isin(numbers, [_meaning(mark) for mark in reading.gaps if _NUMBER.fullmatch(mark)])
    y = np.full(len(numbers), GAP)
    classes, y[present] = np.unique(numbers[present], return_inverse=True)
    whole = classes.dtype.kind in "iuf" and (classes % 1 == 0).all() and (abs(classes) < 2**53).all()
    return Labels(name, y, classes.astype(np.int64) if from_file and whole else classes)


def _from_objects(name: str, cells: Cells, reading: Reading, from_file: bool) -> Labels:
    given, index = _distinct_labels(name, cells)
    if len(given) > 10 * limits.CLASSES:  # too many even if most are variant spellings
        raise _too_many(name, len(given))
    texts = _spell(given.tolist())
    blank = _blank_marks(texts, reading)
    counts = _tally(index, len(texts))
    present = [at for at, text in enumerate(texts) if text.lower() not in blank]
    present.sort(key=lambda at: (-counts[at], texts[at]))  # the commonest spelling names its class
    numeric = from_file and all(_NUMBER.fullmatch(texts[at]) for at in present)
    keep_case = reading.keep_case or case_matters(strings([texts[at] for at in present]))
    keys = [*map(_meaning, texts)] if numeric else category_keys(strings(texts), keep_case).to_pylist()
    spellings = defaultdict(list)
    for at in present:
        spellings[keys[at]].append(at)

    values = given.tolist()
    if from_file:
        values = keys if numeric else _as_written(values, present)
    ordered = sorted(spellings.values(), key=lambda each: _sort_key(values[each[0]]))
    y = np.full(len(texts) + 1, GAP)  # pandas numbers a missing value -1, which lands on the spare slot
    for number, each in enumerate(ordered):
        y[each] = number
    classes = [values[each[0]] for each in ordered]
    merged = [] if numeric else [sorted({texts[at] for at in each}) for each in ordered]
    return Labels(name, y[index], _as_classes(classes), (*_merged(name, merged), *_doubtful(name, classes)))


def _tally(positions: Array, count: int) -> Array:
    """How often each position occurs, gaps aside."""
    return np.bincount(positions[positions >= 0] if positions.min(initial=0) < 0 else positions, minlength=count)


def _distinct_labels(name: str, cells: Cells) -> tuple[Array, Array]:
    if is_text(cells):
        spellings, index = distinct(cells, few=True)
        return spellings.to_numpy(zero_copy_only=False), index
    try:
        index, given = pd.factorize(cells)
    except TypeError:
        raise InputError(f'The target "{name}" holds lists or the like. Give one label a row.') from None
    return given, index


def _as_written(values: list[Any], present: list[int]) -> list[Any]:
    """A file's labels without stray spaces, and as booleans if that is how they would be written again."""
    texts = [" ".join(as_text(value).split()) for value in values]
    return [text == "True" for text in texts] if {texts[at] for at in present} <= {"True", "False"} else [*texts]


def _blank_marks(texts: list[str], reading: Reading) -> set[str]:
    """NA is a gap beside numbers or yes and no. Beside other words it may be North America."""
    words = {text.lower() for text in texts} - set(GAP_WORDS)
    marks = {*GAPS, *(mark.lower() for mark in reading.gaps)}
    if len(words) > 1 and all(map(_NUMBER.fullmatch, words)):
        return marks | set(GAP_WORDS)
    return marks | _NO_ANSWER if len(words) > 1 and words <= _ANSWERS else marks


def _merged(name: str, spellings: list[list[str]]) -> list[Finding]:
    if not (spellings := [each for each in spellings if len(each) > 1]):
        return []
    examples = "; ".join(map(listed, spellings[:5]))
    message = f"Labels that differ only in case or a final full stop are one class: {examples}."
    return [Finding("merged-labels", (name,), message, "Pass --keep-case if they are different classes.")]


def _doubtful(name: str, classes: list[Any]) -> list[Finding]:
    if not (marks := [label for label in classes if str(label).lower() in _NO_ANSWER]):
        return []
    remedy = f'Pass --gaps "{marks[0]}" if it marks a missing label.'
    return [Finding("doubtful-label", (name,), f"The label {listed(marks)} is read as a class.", remedy)]


def _is_continuous(classes: Array, counts: Array) -> bool:
    if classes.dtype.kind not in "iuf":
        return False
    many = len(classes) > _MANY_CLASSES
    if (classes % 1).any():  # a few recurring fractions, like half stars, are classes
        return many or len(classes) > max(2, counts.sum() / 3)
    numbered = classes[0] in (0, 1) and classes[-1] <= len(classes)
    scattered = bool((counts < SMALL_CLASS).mean() > 1 / 3)
    return many and (scattered or (len(classes) > 2 * _MANY_CLASSES and not numbered))


def _too_many(name: str, count: int) -> TooManyClasses:
    return TooManyClasses(
        f'The target "{name}" has {count:,} different values. Classes need several rows each, and the limit '
        f"is {limits.CLASSES:,} classes. Merge rare ones, or give numbers for a regression."
    )


def _spell(values: list[Any]) -> list[str]:
    return tidy(strings([as_text(value) for value in values])).to_pylist()


def _meaning(text: str) -> int | float | str:
    if not _NUMBER.fullmatch(text):
        return text.lower().rstrip(".")
    if text.lstrip("+-").isdecimal():
        return int(text)
    number = float(text.replace(",", "."))
    return int(number) if number.is_integer() and abs(number) < 2**53 else number


def _truth(text: str) -> int | float | str:
    """As `_meaning`, with true and false as 1 and 0."""
    return {"true": 1, "false": 0}.get(text.lower(), _meaning(text))


def _sort_key(label: Any) -> tuple[bool, Any]:
    return (False, label) if isinstance(label, int | float) else (True, str(label))


def _as_classes(labels: list[Any]) -> Array:
    """Numbers and booleans get their own dtype, which scikit-learn's metrics need. Nothing is converted."""
    kind = pd.api.types.infer_dtype(labels, skipna=False)
    if kind in ("boolean", "integer", "floating", "mixed-integer-float"):
        return np.array(labels)
    return np.fromiter(labels, object, len(labels))

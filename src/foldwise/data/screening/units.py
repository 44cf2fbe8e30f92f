"""Tell a recurring code that names what the rows were measured on, such as a patient, from a category."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Array, Rows, chunks
from foldwise.data.columns.coded import Coded
from foldwise.data.reading.cells import matches
from foldwise.data.screening.groups import FEWEST_GROUPS, LARGEST_SHARE
from foldwise.data.screening.likeness import Sketch, category_names, drawn, numbers_of
from foldwise.data.screening.names import says_identifier, says_serial, says_unit
from foldwise.data.screening.targets import Targets

_SAMPLE_CELLS = 1_000_000
_FEWEST_UNNAMED = 10  # fewer levels that each keep to a class are kinds, not individuals
_FIXED = 0.75  # of the way from the agreement of targets that chance gives to full agreement
_RELATED = 0.3  # the same for a code that most rows have to themselves, such as a family's ticket


@dataclass(frozen=True)
class Unit:
    name: str
    named: bool  # whether the evidence is the column's name
    clumping: float = 1.0  # how much closer its rows lie than others do: 0 is no closer, 1 is equal
    measured: bool = False  # whether it may be a measurement of the unit, such as its weight, and not its label


def find_units(coded: Coded, whole: list[str], names: Sequence[str], targets: Targets) -> list[Unit]:
    """The units among `names`, the best attested first. `whole` names the columns of whole numbers."""
    usable = set(names)
    codes = [name for name in (*category_names(coded), *whole) if name in usable]
    rows = drawn(len(targets), int(np.clip(_SAMPLE_CELLS // max(1, len(codes)), 300, 20_000)))
    if named := [Unit(name, named=True) for name in codes if says_unit(name) and _could_be_people(coded, name)]:
        return named
    units, sampled = [], targets[rows]
    for name in _keeping_to_a_target(coded, codes, rows, sampled):
        values = _levels(coded, [name], rows)[:, 0]
        others = Sketch.of(coded, [other for other in names if other != name], rows)
        if clumping := _clumping(values, others, sampled.strata):
            units.append(Unit(name, False, clumping, _may_be_measured(coded, name)))
    return sorted(units, key=lambda unit: (unit.measured, not says_identifier(unit.name), -unit.clumping))


def _could_be_people(coded: Coded, name: str) -> bool:
    """A few words under a name like "subject" are categories: art, law, music."""
    levels = coded[name].levels
    if name in coded.measured:
        return True
    numbered = len(levels) >= FEWEST_GROUPS and matches(levels[:1000], r".*\d.*").mean() > 0.9
    return bool(numbered) or len(levels) >= 20


def _levels(coded: Coded, names: list[str], rows: Rows) -> Array:
    """(rows, names): numbers as they are and categories as their codes, with NaN for a gap."""
    if names[0] in coded.measured:
        return numbers_of(coded, names, rows)
    codes = np.column_stack([coded[name].values[rows] for name in names])
    return np.where(codes < 0, np.nan, codes)


def _keeping_to_a_target(coded: Coded, names: list[str], rows: Rows, targets: Targets) -> list[str]:
    """The columns of many levels in which two rows of a level agree in their target far more often than by chance."""
    fewest = max(_FEWEST_UNNAMED, 2 * len(np.unique(targets.classes)))
    found = []
    for kind in ([n for n in names if n in coded.measured], [n for n in names if n not in coded.measured]):
        for part in chunks(len(kind), 1000):
            values = _levels(coded, kind[part], rows).T
            order = np.argsort(values, axis=1)
            values = np.take_along_axis(values, order, axis=1)
            paired = values[:, 1:] == values[:, :-1]
            pairs, levels = paired.sum(axis=1), 1 + (values[:, 1:] > values[:, :-1]).sum(axis=1)
            mixed = (paired * targets.differences(order[:, 1:], order[:, :-1])).sum(axis=1)
            expected = pairs * targets.usual_difference
            mostly_alone = (levels > 0.7 * coded.rows) & (kind[0] not in coded.measured)
            allowed = np.where(mostly_alone, 1 - _RELATED, 1 - _FIXED) * expected
            kept = (levels >= fewest) & (mixed <= allowed) & (expected - mixed >= 3 * np.sqrt(expected) + 1)
            found += [kind[part][at] for at in np.flatnonzero(kept)]
    return found


def _clumping(values: Array, others: Sketch, y: Array) -> float:
    """How much closer the rows of a level lie than rows of neighbouring levels in their class; 0 if not clearly.

    A measurement that decides the class draws neighbouring levels together too, and a unit's number does not.
    """
    _, level, sizes = np.unique(values, return_inverse=True, return_counts=True)
    usable = np.flatnonzero(~np.isnan(values) & (sizes[level] <= LARGEST_SHARE * len(y)))
    if len(usable) < len(y) / 2:
        return 0.0
    rows = usable[np.lexsort((level[usable], y[usable]))]
    starts = np.flatnonzero(np.diff(level[rows], prepend=-1, append=-1))
    ahead = np.arange(len(rows)) + np.repeat(np.diff(starts), np.diff(starts))  # the same place in a later level
    shuffled = usable[np.argsort(y[usable], kind="stable")]

    def distances(first: Rows, second: Rows, same_level: bool) -> Array:
        chosen = (y[first] == y[second]) & ((level[first] == level[second]) == same_level)
        return others.distances(first[chosen], second[chosen])

    within = distances(rows[:-1], rows[1:], same_level=True)
    beside = distances(rows, rows[ahead % len(rows)], same_level=False)
    anywhere = distances(shuffled[:-1], shuffled[1:], same_level=False)
    if min(len(within), len(beside), len(anywhere)) < 10 or np.median(within) <= 0.01 * anywhere.mean():
        return 0.0  # rows that are all but equal are copies, and each of their columns would pass
    gap = beside.mean() - within.mean()
    error = np.sqrt(within.var() / len(within) + beside.var() / len(beside))
    clear = gap > max(4 * error, 0.05 * anywhere.mean(), 2 * (anywhere.mean() - beside.mean()))
    return float(gap / beside.mean()) if clear else 0.0


def _may_be_measured(coded: Coded, name: str) -> bool:
    """Numbers that were issued are named so, or are long, or fill their range."""
    if name not in coded.measured or says_identifier(name) or says_serial(name):
        return False
    values = np.unique(coded[name].values)
    values = values[np.isfinite(values)]
    return bool(values[0] < 10_000 and len(values) < 0.8 * (np.ptp(values) + 1))

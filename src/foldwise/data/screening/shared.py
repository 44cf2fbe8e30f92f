"""Find the test rows that a model has in effect been trained on."""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from foldwise.arrays import Array
from foldwise.data.dataset import Dataset
from foldwise.data.features import Features
from foldwise.data.finding import Finding
from foldwise.data.reading.cells import flags
from foldwise.data.screening.copies import comparable, find_shared_copies
from foldwise.data.screening.groups import Grouping
from foldwise.data.screening.near_copies import find_near_copies
from foldwise.data.screening.runs import find_members
from foldwise.data.screening.space import Space
from foldwise.data.screening.synthetic import find_synthetic
from foldwise.data.screening.targets import Targets
from foldwise.errors import InputError

_FEWEST_LEFT = 20


def mark_shared(train: Dataset, test: Dataset, grouping: Grouping | None) -> Dataset:
    """`test` with its `shared` rows and their findings. `grouping` is its rows', by the column of `train`'s groups."""
    pooled = Space.of(comparable(Features.stacked([train.features, test.features])))
    targets = Targets.of(np.append(train.y, test.y))
    column = str(train.groups_column)
    causes = [
        ("shared-groups", (column,), f'have a "{column}" that training rows have too', _same_name(train, grouping)),
        ("shared-groups", (), "are as like a run of training rows as its own rows are", _same_run(train, test, pooled)),
        ("shared-rows", (), "are copies or near copies of training rows", _copies(pooled, targets, len(train.y))),
        ("synthetic-rows", (), "were made up between other rows", _synthetic(train, pooled, targets)),
    ]
    shared, findings, facts = np.zeros(len(test.y), bool), [], []
    for kind, columns, cause, rows in causes:
        if rows is not None and (rows & ~shared).any():
            shared |= rows
            facts.append(f"Of the {len(rows):,} test rows, {rows.sum():,} {cause}.")
            findings.append(_finding(kind, columns, facts[-1], scored=train.keep_shared))
    if train.keep_shared or not findings:
        return replace(test, findings=(*test.findings, *findings))
    if _too_few(test.y[~shared], test.y):
        raise InputError(
            f"{' '.join(facts)} That leaves {(~shared).sum():,}, too few to say how a model does on new cases. "
            "Keep each subject and its copies in one of the two tables, or pass --keep-shared to score every row."
        )
    return replace(test, shared=shared, findings=(*test.findings, *findings))


def _finding(kind: str, columns: tuple[str, ...], fact: str, *, scored: bool) -> Finding:
    remedy = "Keep each subject and its copies in one of the two tables"
    if scored:
        return Finding(kind, columns, f"{fact} They are scored too, so the score may be too high.", f"{remedy}.")
    message = f"{fact} The test score is that of the other rows."
    return Finding(kind, columns, message, f"{remedy}, or pass --keep-shared to score every row.")


def _too_few(left: Array, y: Array) -> bool:
    return len(left) < min(_FEWEST_LEFT, len(y) / 2) or len(np.unique(left)) < min(2, len(np.unique(y)))


def _same_name(train: Dataset, grouping: Grouping | None) -> Array | None:
    if grouping is None:
        return None
    known = flags(pc.is_in(grouping.names, train.group_names))
    return np.append(known, False)[grouping.levels]  # a blank cell is at -1


def _same_run(train: Dataset, test: Dataset, pooled: Space) -> Array | None:
    if train.groups is None or all(finding.kind != "adjacent-rows" for finding in train.findings):
        return None
    return find_members(pooled, train.groups)


def _copies(pooled: Space, targets: Targets, trained: int) -> Array:
    copied = find_shared_copies(pooled.features, targets, trained)
    if (sets := find_near_copies(pooled, targets)) is not None:
        copied |= np.isin(sets[trained:], sets[:trained])
    return copied


def _synthetic(train: Dataset, pooled: Space, targets: Targets) -> Array | None:
    if train.keep_synthetic or (synthetic := find_synthetic(pooled, targets)) is None:
        return None
    return synthetic[len(train.y) :]

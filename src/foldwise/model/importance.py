"""Permutation importance: how far a model's score on held-out rows falls when a column is shuffled."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from foldwise.arrays import Array, Prediction, Rows
from foldwise.data.dataset import Dataset
from foldwise.data.encoding.choice import between_classes
from foldwise.data.features import swap_columns
from foldwise.model.trained import Delivered
from foldwise.problem.target import Target, Truth
from foldwise.sklearn_private import _safe_indexing
from foldwise.stats.intervals import HeldOut, Scored, difference
from foldwise.workers import Workers

MOST_COLUMNS = 60
PATCHES = 7  # along each side of an image
MOST_ROUNDS, ROUND_CELLS = 5, 20_000  # small tables are shuffled again while rows x columns x rounds stays below this


@dataclass(frozen=True)
class Importance:
    names: list[str]
    falls: Array  # (names, 3): the fall in score, and the ends of its interval
    rows: int
    rounds: int
    patches: tuple[int, int] | None  # for images: the names are patches, in a grid of this shape


@dataclass(frozen=True)
class Probe:
    """A fitted model, and rows that it has not seen."""

    model: Delivered
    rows: Rows


def importance(data: Dataset, probes: Sequence[Probe], target: Target, seed: int, workers: Workers) -> Importance:
    sets, patches = _column_sets(data)
    rows = sum(len(probe.rows) for probe in probes)
    rounds = int(np.clip(ROUND_CELLS // (rows * len(sets)), 1, MOST_ROUNDS))
    rng = np.random.default_rng(seed)
    shufflers = [_Shuffler(data, probe, rounds, rng) for probe in probes]
    entries = _entries(data, probes, rounds)

    def scored(columns: list[int]) -> Scored:
        answers = Prediction.join([each.predict(columns, workers) for each in shufflers])
        return Scored(entries, target.metric, target.carry_over(answers))

    def fall(columns: list[int]) -> list[float]:
        gap = difference(intact, scored(columns))
        return [gap.value, gap.low, gap.high]

    intact = scored([])
    # The user's own estimator may not be safe to call from two threads at once.
    falls = (Workers() if probes[0].model.reads_raw else workers).map(fall, sets.values())
    return Importance(list(sets), np.array(falls), rows, rounds, patches)


def _entries(data: Dataset, probes: Sequence[Probe], rounds: int) -> HeldOut:
    """Each round of shuffling is a repeat."""
    rows = np.concatenate([np.tile(probe.rows, rounds) for probe in probes])
    repeats = np.concatenate([np.repeat(range(rounds), len(probe.rows)) for probe in probes])
    splits = np.repeat(range(len(probes)), [rounds * len(probe.rows) for probe in probes])
    units = rows if data.groups is None else data.groups[rows]
    return HeldOut(
        rows, data.y[rows], splits, repeats, units, "folds" if probes[1:] else "single", Truth.of(data, rows).weights
    )


def _column_sets(data: Dataset) -> tuple[dict[str, list[int]], tuple[int, int] | None]:
    """The columns to shuffle together, as positions in the schema's names, and the shape of an image's patches."""
    names = data.schema.names
    if data.image is not None:
        down, across = (np.array_split(range(side), min(side, PATCHES)) for side in data.image)
        pixels = np.arange(len(names)).reshape(data.image)
        patches = [pixels[np.ix_(*patch)].ravel().tolist() for patch in product(down, across)]
        return {names[patch[0]]: patch for patch in patches}, (len(down), len(across))
    tried = range(len(names)) if len(names) <= MOST_COLUMNS else _most_related(data)
    return {names[column]: [column] for column in tried}, None


def _most_related(data: Dataset) -> list[int]:
    """The columns with the largest share of their variance between the classes. No model learns from this."""
    sample = slice(None, None, 1 + len(data.y) // 5000)
    features, y, schema = data.features[sample], data.y[sample], data.schema
    shares = np.concatenate([between_classes(part, y) for part in (features.numbers, features.codes)])
    names, positions = [*schema.measured, *schema.categories], {name: at for at, name in enumerate(schema.names)}
    ranked = [*schema.texts, *(names[column] for column in np.argsort(-shares, kind="stable"))]
    return [positions[name] for name in ranked[:MOST_COLUMNS]]


class _Shuffler:
    """A probe's rows, once for each round, beside the rows that lend them a column's values."""

    def __init__(self, data: Dataset, probe: Probe, rounds: int, rng: np.random.Generator) -> None:
        self.probe, self.schema = probe, data.schema
        orders = np.tile(probe.rows, rounds), np.concatenate([rng.permutation(probe.rows) for _ in range(rounds)])
        self.own, self.lent = (data.features[rows] for rows in orders)
        self.raw = [_safe_indexing(data.raw, rows) for rows in orders] if probe.model.reads_raw else None

    def predict(self, columns: list[int], workers: Workers) -> Prediction:
        workers.check()
        features = self.schema.swapped(self.own, self.lent, {self.schema.names[column] for column in columns})
        raw = None
        if self.raw is not None:
            raw = _mixed(self.raw[0], self.raw[1], np.isin(np.arange(len(self.schema.names)), columns))
        return self.probe.model.predict(features, raw, workers)


def _mixed(own: Any, lent: Any, taken: Array) -> Any:
    """`own` with the `taken` columns of `lent`, in the same kind of container."""
    if isinstance(own, np.ndarray) or sp.issparse(own):
        return swap_columns(own, lent, taken)
    columns = np.flatnonzero(taken).tolist()
    if not isinstance(own, pd.DataFrame):
        return own.with_columns(lent.to_series(column) for column in columns)
    mixed = own.copy()
    for column in columns:
        mixed.isetitem(column, lent.iloc[:, column].array)
    return mixed

"""Permutation importance: how far a model's R² falls when a column takes its values from other rows.

For classes that is the R² of the probabilities. Squared error moves smoothly, where a count of right answers would
need many more rows to put the columns in order. It also has a form that needs no labels: if the model's answers
were the truth, its fall would be the mean squared change in them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from foldwise.arrays import Array, Rows
from foldwise.data.dataset import Dataset
from foldwise.model.column_sets import ColumnSets, column_values
from foldwise.model.probe import Probe, evenly, shown_output
from foldwise.stats.bounds import ALPHA, student_quantile
from foldwise.stats.held_out import numbered, positions_by, weights_or_ones
from foldwise.workers import Workers

ROUNDS = (2, 8)  # the fewest and the most shuffles
ONE_WAY = 0.6  # the share of its movement by which a column's effect must lean one way, to have a direction
PRIOR_ROWS = 5  # that pull a level's mean effect towards none
NO_FALL = 1e-12  # below this, it is rounding error
GAP_LEVEL = "(missing)"


@dataclass(frozen=True)
class Importance:
    names: list[str]
    falls: Array  # (names, 3): the fall in score, and the ends of its interval
    rows: int
    rounds: int
    patches: tuple[int, int] | None  # for images: the names are patches, in a grid of this shape
    measure: str | None = None  # "r2", or None for the study's metric
    held_out: bool = True  # if not, no label was read, and a fall is no score but how far the answers move
    together: list[list[str]] = field(default_factory=list)  # the sets of several columns that were shuffled as one
    directions: list[str] = field(default_factory=list)  # by name: "up", "down", "mixed", "highest at ..." or ""
    classes: list[int] = field(default_factory=list)  # by name: whose probability the direction is about

    def ranked(self) -> list[tuple[int, list[str]]]:
        """Each set once, strongest first: the position of its first name, and all its names."""
        sets = {name: each for each in self.together for name in each}
        ranked = ((int(at), self.names[at]) for at in np.argsort(-self.falls[:, 0], kind="stable"))
        return [(at, sets.get(name, [name])) for at, name in ranked if sets.get(name, [name])[0] == name]

    def frame(self, labels: Sequence[object]) -> pd.DataFrame:
        """Strongest first. `labels` are the classes, if any."""
        sets = {name: each for each in self.together for name in each}
        frame = pd.DataFrame(self.falls, columns=["importance", "low", "high"])
        frame.insert(0, "column", self.names)
        frame["direction"] = self.directions or ""
        if labels:
            frame["label"] = [labels[each] for each in self.classes] or None
        frame["together_with"] = [tuple(each for each in sets.get(name, ()) if each != name) for name in self.names]
        frame = frame.sort_values("importance", ascending=False, kind="stable", ignore_index=True)
        frame.attrs = {"held_out": self.held_out, "rows": self.rows, "measure": self.measure}
        return frame


@dataclass(frozen=True)
class Design:
    """How to shuffle."""

    columns: ColumnSets
    answers: int  # that may be asked for each set
    held_out: bool  # whether the probes' models have not seen their rows
    strata: Array  # of every row of the probes' data
    positive: int
    seed: int


@dataclass(frozen=True)
class _Shuffled:
    rows: Rows
    weights: Array  # (rows,) of the probes' rows that each stands for
    lenders: Array  # (rounds, rows)
    answers: Array  # (sets, rounds, rows, outputs)
    intact: Array  # (rows, outputs), or no rows where labels are not read


def importance(probes: Sequence[Probe], design: Design, workers: Workers) -> Importance:
    data, sets = probes[0].data, design.columns.sets
    wanted = design.answers // (ROUNDS[0] if design.held_out else 2 * ROUNDS[0]) // len(probes)
    samples = [_sample(probe, design.strata, wanted) for probe in probes]
    rounds = int(np.clip(design.answers // sum(len(rows) for rows, _ in samples), *ROUNDS))
    parts = [_shuffle(probe, *sample, rounds, design, workers) for probe, sample in zip(probes, samples, strict=True)]
    shuffled = _joined(parts)
    falls, rows = _falls(data, shuffled, design.held_out), len(shuffled.rows)
    names = [[data.schema.names[column] for column in each] for each in sets]
    if design.columns.patches:
        return Importance(
            [each[0] for each in names], falls, rows, rounds, design.columns.patches, "r2", design.held_out
        )

    moves = shuffled.answers - shuffled.answers.mean(axis=1, keepdims=True)
    columns = [(name, number) for number, each in enumerate(names) for name in each]
    directions = [_direction(data, name, shuffled, moves[at], design.positive) for name, at in columns]
    return Importance(
        [name for name, _ in columns],
        falls[[number for _, number in columns]],
        rows,
        rounds,
        None,
        "r2",
        design.held_out,
        together=[each for each in names if each[1:]],
        directions=[direction for direction, _ in directions],
        classes=[output for _, output in directions] if len(data.classes) else [],
    )


def level_name(data: Dataset, name: str, code: int) -> str:
    return GAP_LEVEL if code < 0 else data.schema.rules[name].levels[code]


def _sample(probe: Probe, strata: Array, wanted: int) -> tuple[Rows, Array]:
    """Rows, and the weight that each stands for. Strata get equal numbers as far as they can, so rare ones count."""
    rng, chosen, weights = np.random.default_rng(0), list[Rows](), list[Array]()
    members, all_weights = sorted(positions_by(strata[probe.rows]), key=len), probe.weights
    for done, stratum in enumerate(members):
        share = max(1, (wanted - sum(map(len, chosen))) // (len(members) - done))
        chosen.append(rng.choice(stratum, min(len(stratum), share), replace=False))
        weights.append(all_weights[chosen[-1]] * len(stratum) / len(chosen[-1]))
    return probe.rows[np.concatenate(chosen)], np.concatenate(weights)


def _shuffle(probe: Probe, rows: Rows, weights: Array, rounds: int, design: Design, workers: Workers) -> _Shuffled:
    sets, count = design.columns.sets, rounds * len(rows)
    lenders = np.random.default_rng(design.seed).permutation(evenly(probe.rows, probe.weights, count))
    intact = rows if design.held_out else rows[:0]  # they lend to themselves
    own, lent = (np.concatenate([np.tile(each, len(sets)), intact]) for each in (np.tile(rows, rounds), lenders))
    answers = probe.answers(own, lent, sets, np.arange(len(own)) // count, workers)
    changed, same = np.split(answers, [count * len(sets)])
    return _Shuffled(
        rows, weights, lenders.reshape(rounds, -1), changed.reshape(len(sets), rounds, len(rows), -1), same
    )


def _joined(parts: Sequence[_Shuffled]) -> _Shuffled:
    return _Shuffled(
        np.concatenate([each.rows for each in parts]),
        np.concatenate([each.weights for each in parts]),
        np.concatenate([each.lenders for each in parts], axis=1),
        np.concatenate([each.answers for each in parts], axis=2),
        np.concatenate([each.intact for each in parts]),
    )


def _falls(data: Dataset, shuffled: _Shuffled, held_out: bool) -> Array:
    """(sets, 3), with an interval for the choice of rows, or of groups of rows."""
    y = data.y[shuffled.rows]
    if held_out:
        truth = np.eye(len(data.classes))[y] if len(data.classes) else y[:, np.newaxis]
        intact = np.square(shuffled.intact - truth).sum(axis=1)
        losses = np.square(shuffled.answers - truth).sum(axis=3).mean(axis=1) - intact
    else:  # between two shuffles, since the intact row is one that the model may have memorised
        losses = 2 * shuffled.answers.var(axis=1, ddof=1).sum(axis=2)
    losses, shares = losses / (_variance(data) or 1.0), shuffled.weights / shuffled.weights.sum()
    falls = losses @ shares
    units = numbered(shuffled.rows if data.groups is None else data.groups[shuffled.rows])
    deviations = np.array([np.bincount(units, shares * each) for each in losses - falls[:, np.newaxis]])
    count = deviations.shape[1]
    reach = student_quantile(count, ALPHA / 2) * np.sqrt(np.square(deviations).sum(axis=1) * count / max(1, count - 1))
    found = np.column_stack([falls, falls - reach if held_out else np.maximum(falls - reach, 0), falls + reach])
    return np.where(np.abs(found) < NO_FALL, 0, found)


def _variance(data: Dataset) -> float:
    """The squared error of the best constant answer."""
    weights = weights_or_ones(data.weights, len(data.y))
    if len(data.classes):
        return float(1 - np.square(np.bincount(data.y, weights) / weights.sum()).sum())
    return float(np.average(np.square(data.y - np.average(data.y, weights=weights)), weights=weights))


def _direction(data: Dataset, name: str, shuffled: _Shuffled, moves: Array, positive: int) -> tuple[str, int]:
    """With the output that it is about. `moves` (rounds, rows, outputs) are each row's answers, less their mean.

    Of several classes, that is the one which follows the column most. A middle class may move more, but both ways.
    """
    rounds, moves = len(moves), moves.reshape(-1, moves.shape[2])
    if name in data.schema.texts or np.abs(moves).max() <= 1e-9 * np.abs(shuffled.answers).max():
        return "", shown_output(moves, positive)
    values = column_values(data.schema, data.features, name)[shuffled.lenders.ravel()]
    weights = np.tile(shuffled.weights / shuffled.weights.mean(), rounds)
    if name in data.schema.categories:
        codes, levels = np.unique(values, return_inverse=True)
        sums = np.column_stack([np.bincount(levels, weights * each) for each in moves.T])
        means = sums / (np.bincount(levels, weights) + PRIOR_ROWS)[:, np.newaxis]
        output = shown_output(means[levels], positive)
        return f"highest at {level_name(data, name, int(codes[means[:, output].argmax()]))}", output
    ranks = pd.DataFrame(pd.Series(values).rank().to_numpy().reshape(rounds, -1))
    leanings = (weights * np.nan_to_num((ranks - ranks.mean()).to_numpy()).ravel())[:, np.newaxis] * moves
    output = shown_output(leanings.sum(axis=0, keepdims=True), positive)
    net, total = leanings[:, output].sum(), np.abs(leanings[:, output]).sum()
    return "mixed" if abs(net) <= ONE_WAY * total else "up" if net > 0 else "down", output

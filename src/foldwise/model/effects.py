"""Partial dependence: a model's mean answer when a column is set to one value after another."""

from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Array, Rows
from foldwise.data.features import UNSEEN
from foldwise.model.column_sets import column_values
from foldwise.model.importance import Importance, level_name
from foldwise.model.probe import Probe, evenly, shown_output
from foldwise.stats.held_out import positions_by
from foldwise.workers import Workers

MOST_EFFECTS, MOST_POINTS = 6, 10
SAMPLE_ROWS = 10_000  # from which the points are found


@dataclass(frozen=True)
class Effect:
    column: str
    kind: str  # "number", "date" or "category"
    values: Array  # (points,) ascending numbers, or days since 1970; none for a category
    levels: list[str]  # a category's, commonest first
    answers: Array  # (points, classes) mean probabilities, or (points, 1) mean numbers
    shares: Array  # (points,) of the rows
    shown: int  # the column of `answers` that speaks for them
    together: list[str]  # the columns that carry the same information, and moved with it


def effects(probe: Probe, found: Importance, count: int, positive: int, workers: Workers) -> list[Effect]:
    """Of the strongest columns, on `count` rows. The rows that have a point's value lend it to them."""
    data, schema = probe.data, probe.data.schema
    ranked = [names for at, names in found.ranked() if found.falls[at, 0] > 0 and names[0] not in schema.texts]
    by_target = np.argsort(data.y[probe.rows], kind="stable")
    own, pool = (evenly(probe.rows[by_target], probe.weights[by_target], n) for n in (count, SAMPLE_ROWS))
    values = {names[0]: column_values(schema, data.features, names[0]) for names in ranked[:MOST_EFFECTS]}
    points = {name: _points(each, pool, name in schema.categories) for name, each in values.items()}
    if not (tried := [names for names in ranked[:MOST_EFFECTS] if points[names[0]][1:]]):
        return []

    rng, sizes = np.random.default_rng(0), [len(points[names[0]]) for names in tried]
    lent = [rng.permutation(evenly(rows, np.ones(len(rows)), count)) for names in tried for rows in points[names[0]]]
    sets = [[schema.names.index(name) for name in names] for names in tried]
    which = np.repeat(np.arange(len(tried)), sizes).repeat(count)
    answers = probe.answers(np.tile(own, len(lent)), np.concatenate(lent), sets, which, workers)
    curves = np.split(answers.reshape(len(lent), count, -1).mean(axis=1), np.cumsum(sizes)[:-1])

    def effect(name: str, together: list[str], curve: Array) -> Effect:
        kind, shares = schema.rule(name).kind, np.array([len(rows) for rows in points[name]]) / len(pool)
        middles = np.array([values[name][rows[len(rows) // 2]] for rows in points[name]], float)
        shown = shown_output(curve - curve.mean(axis=0), positive)
        if kind != "category":
            return Effect(name, kind, middles, [], curve, shares, shown, together)
        levels = [level_name(data, name, int(code)) for code in middles]
        return Effect(name, kind, np.zeros(0), levels, curve, shares, shown, together)

    return [effect(name, together, curve) for (name, *together), curve in zip(tried, curves, strict=True)]


def _points(values: Array, pool: Rows, is_category: bool) -> list[Rows]:
    """The rows of each point, by value: a category's commonest levels, or even slices of a number's known values."""
    if is_category:
        counts = np.bincount(values[pool] - UNSEEN)
        codes = np.argsort(-counts, kind="stable")[: min(MOST_POINTS, np.count_nonzero(counts))] + UNSEEN
        return [pool[values[pool] == code] for code in codes]
    known = pool[np.isfinite(values[pool])]
    known = known[np.argsort(values[known], kind="stable")]
    distinct, starts, places = np.unique(values[known], return_index=True, return_inverse=True)
    slices = places if len(distinct) <= MOST_POINTS else starts[places] * MOST_POINTS // len(known)
    return [known[each] for each in positions_by(slices)]

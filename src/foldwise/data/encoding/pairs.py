"""Find the pairs of columns whose joint levels say what neither says alone, as a month and a day name a date."""

from collections.abc import Container, Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from foldwise.arrays import Array
from foldwise.data.encoding.outcomes import Outcomes
from foldwise.data.encoding.weighted import mean_squares, some, weigh

SAMPLE = 40_000  # rows
FEWEST_CELLS = 100  # a smaller pair is found by any model that can use it
SURE = 4  # standard errors
SLIGHT = 0.1  # of the strongest pair's gain
STRONG = 0.05  # a gain; trees find weaker pairs of plain columns for less than the columns would cost


def telling_pairs(
    positions: Mapping[int, Array], coded: Container[int], effects: Array, outcomes: Outcomes
) -> list[tuple[int, int]]:
    """Pairs of keys of `positions`, which number each column's levels. The strongest come first.

    `coded` are the columns that get statistics anyway, and `effects` the cross-fitted means of them all.
    """
    rows = slice(None, None, 1 + len(effects) // SAMPLE)
    residuals = weigh(_residuals(effects[rows], outcomes.deviations[rows]), some(outcomes.weights, rows))
    columns = {at: each[rows].astype(np.int64) for at, each in positions.items()}
    levels = {at: int(each.max()) + 1 for at, each in columns.items()}
    gains = {
        (first, second): _gain(pd.factorize(columns[first] * levels[second] + columns[second])[0], residuals)
        for first, second in combinations(sorted(columns), 2)
        if levels[first] * levels[second] >= FEWEST_CELLS
    }
    least = SLIGHT * max(gains.values(), default=0)
    pairs = [pair for pair, gain in gains.items() if gain > least]
    pairs = [pair for pair in pairs if gains[pair] > STRONG or all(at in coded for at in pair)]
    return sorted(pairs, key=lambda pair: -gains[pair])


def _residuals(effects: Array, deviations: Array) -> Array:
    """What the columns leave unexplained when their effects are added up."""
    X = effects - effects.mean(axis=0, dtype=float)
    return deviations - X @ np.linalg.lstsq(X.T @ X, X.T @ deviations, rcond=1e-10)[0]


def _gain(cells: Array, residuals: Array) -> float:
    """How far the residuals of different rows in one cell agree, as a share of their variance. 0 for chance."""
    counts, variances = np.bincount(cells), mean_squares(residuals, None)
    products = sum(np.square(np.bincount(cells, each)) - np.bincount(cells, np.square(each)) for each in residuals.T)
    agreement = np.sum(products / counts)
    error = np.sqrt(2 * np.sum(1 - 1 / counts) * np.square(variances).sum())
    return float(agreement / variances.sum() / len(cells)) if agreement > SURE * error else 0.0

"""Make a trained model's `Background` from its training rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from foldwise.arrays import Array, Rows, dense, scipy_sparse
from foldwise.data.dataset import Dataset
from foldwise.data.encoding.choice import is_wide_sparse
from foldwise.data.reading.containers import cut, given_column
from foldwise.model.background import QUANTILES, Background, linear_inputs, sample_of
from foldwise.model.trained import Trained
from foldwise.solvers.boosting.model import BoostedTrees, _add_trees
from foldwise.solvers.linear import Linear
from foldwise.stats.held_out import weights_or_ones


def summarised(members: Sequence[Trained], data: Dataset, positive: int = 1) -> list[Trained]:
    """The members, each with its background."""
    rows = sample_of(data.features)
    features, weights = data.features[rows], weights_or_ones(data.weights, len(data.y))[rows]
    code_picks = _quantile_rows(features.codes, weights)
    codes = np.take_along_axis(features.codes, code_picks, axis=0)
    if is_wide_sparse(features.numbers):  # its usual cell is a zero
        picks = np.zeros((QUANTILES, 0), np.intp)
        numbers = scipy_sparse().csr_array((QUANTILES, features.numbers.shape[1]), dtype=features.numbers.dtype)
    else:
        picks = _quantile_rows(dense(features.numbers), weights)
        numbers = np.take_along_axis(dense(features.numbers), picks, axis=0)
    shared = Background(numbers, codes, positive)

    def background(member: Trained) -> Background:
        if member.encoder is None:
            return shared if data.schema.sparse else replace(shared, cells=_cells(data, rows, picks, code_picks))
        if isinstance(member.model, Linear):
            return replace(
                shared, means=linear_inputs(member.model, member.encoder(features)).T @ weights / weights.sum()
            )
        if isinstance(member.model, BoostedTrees):
            return replace(shared, leaf_rows=leaf_rows(member.model, member.encoder(features), weights))
        return shared

    return [replace(member, background=background(member)) for member in members]


def leaf_rows(model: BoostedTrees, X: Array, weights: Array) -> Array:
    """The booster's own compiled walk leaves each row's last node behind, so nothing more is compiled for this."""
    table, (rounds, outputs, leaves) = model.table(X), model.values.shape
    nodes, scores = np.empty(len(X), np.uint32), np.zeros((outputs, len(X)), np.float32)
    counts = np.empty((rounds, leaves), np.float32)
    for at in range(rounds):
        tree = slice(at, at + 1)
        _add_trees(table, model.columns[tree], model.thresholds[tree], model.values[tree], nodes, scores)
        counts[at] = np.bincount(nodes, weights, 2 * leaves)[leaves:]
    return counts


def _quantile_rows(X: Array, weights: Array) -> Array:
    """(quantiles, columns): the row that holds each. Gaps sort last, and so get their share of the places."""
    order = np.argsort(X, axis=0, kind="stable")
    reached = weights[order].cumsum(axis=0) / weights.sum()
    places = [(reached < (at + 0.5) / QUANTILES).sum(axis=0) for at in range(QUANTILES)]
    return np.take_along_axis(order, np.array(places), axis=0)


def _cells(data: Dataset, rows: Rows, number_picks: Array, code_picks: Array) -> list[list[Any]]:
    """Text is not kept: its reference is an empty cell."""
    schema, raw = data.schema, cut(data.raw, rows)
    picks = dict(zip([*schema.measured, *schema.categories], [*number_picks.T, *code_picks.T], strict=True))
    return [
        [_plain(cell) for cell in pd.Series(given_column(raw, at)[picks[name]])] if name in picks else [""] * QUANTILES
        for at, name in enumerate(schema.names)
    ]


def _plain(cell: Any) -> Any:
    if pd.isna(cell):
        return None
    cell = cell.item() if isinstance(cell, np.generic) else cell
    return cell if isinstance(cell, bool | int | float) else str(cell)

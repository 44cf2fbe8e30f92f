"""The made-up rows that a real one is compared with, where a model must be sampled."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from foldwise.arrays import Array, Matrix, dense, is_sparse, scipy_sparse
from foldwise.data.columns.schema import Schema
from foldwise.data.columns.text import read_text
from foldwise.data.encoding.numbers import Numbers, SparseNumbers
from foldwise.data.features import Features, stack
from foldwise.data.reading.cells import strings
from foldwise.errors import InputError
from foldwise.model.background import QUANTILES, Background, linear_inputs
from foldwise.model.splicing import Batch
from foldwise.model.trained import Trained
from foldwise.solvers.linear import Linear


def dealt(count: int, columns: int) -> Array:
    """(count, columns): evenly spaced quantiles, in another order for each column, as in a Latin hypercube."""
    places = (2 * np.arange(count) + 1) * QUANTILES // (2 * count)
    return np.random.default_rng(0).permuted(np.tile(places[:, np.newaxis], columns), axis=0)


def with_references(batch: Batch, background: Background, places: Array) -> Batch:
    """The batch, followed by a row for each line of `places`, which names a quantile of each column."""
    references = _features(batch, background, places)
    raw = None if batch.raw is None else _with_raw(batch.raw, background, references, places)
    return Batch(batch.schema, Features.stacked([batch.features, references]), raw)


def _features(batch: Batch, background: Background, places: Array) -> Features:
    schema, count = batch.schema, len(places)
    if is_sparse(background.numbers):
        numbers = background.numbers[:count]
    else:
        numbers = np.take_along_axis(background.numbers, places[:, batch.positions(schema.measured)], axis=0)
    codes = np.take_along_axis(background.codes, places[:, batch.positions(schema.categories)], axis=0)
    texts = tuple(read_text(strings([""] * count), letters=schema.rules[name].letters) for name in schema.texts)
    return Features(scipy_sparse().csr_array(numbers) if schema.sparse else numbers, codes, batch.features.dates, texts)


def _with_raw(raw: Any, background: Background, references: Features, places: Array) -> Any:
    if background.cells is None:
        lent = references.numbers
    else:
        cells = [[np.nan if cell is None else cell for cell in column] for column in background.cells]
        lent = np.take_along_axis(np.array(cells, object).T, places, axis=0)
    if is_sparse(raw):
        return stack([raw, type(raw)(lent.astype(float))])
    if isinstance(raw, np.ndarray):
        return np.vstack(
            [raw, dense(lent).astype(np.result_type(raw, np.float32) if raw.dtype.kind in "biuf" else object)]
        )
    frame = raw if isinstance(raw, pd.DataFrame) else raw.to_pandas()
    columns = [_extended(column, more) for (_, column), more in zip(frame.items(), dense(lent).T, strict=True)]
    return type(raw)(pd.concat(columns, axis=1).set_axis(frame.columns, axis=1))


def _extended(column: pd.Series, cells: Array) -> pd.Series:
    """In the column's own type, as far as that can hold the cells."""
    more = pd.Series(cells).infer_objects()
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.cat.add_categories(more[~more.isin(column.cat.categories)].dropna().unique())
    if isinstance(column.dtype, pd.CategoricalDtype) or column.dtype.kind in "Mm":
        more = more.astype(column.dtype)
    return pd.concat([column, more], ignore_index=True)


def background_of(trained: Trained, schema: Schema) -> Background:
    """A run of format 1 stored none. Its encoder knows each number's median, and each category's levels."""
    if trained.background is not None:
        return trained.background
    if trained.encoder is None:
        raise InputError(
            "This run was stored without a summary of its rows, which explaining your own estimator needs. "
            "Run the study again."
        )
    block = trained.encoder.blocks[0]
    assert isinstance(block, Numbers | SparseNumbers)
    shape = (QUANTILES, len(schema.measured))
    numbers: Matrix = scipy_sparse().csr_array(shape)
    if isinstance(block, Numbers):
        numbers = np.zeros(shape)
        numbers[:, slice(None) if block.kept is None else block.kept] = block.median
    levels = np.array([len(schema.rules[name].levels) for name in schema.categories], np.int32)
    background = Background(numbers, np.arange(QUANTILES, dtype=np.int32)[:, np.newaxis] * levels // QUANTILES)
    if not isinstance(trained.model, Linear):
        return background
    rows = Features(scipy_sparse().csr_array(numbers) if schema.sparse else numbers, background.codes)
    return replace(background, means=np.ravel(linear_inputs(trained.model, trained.encoder(rows)).mean(axis=0)))

"""Run a file against its model before it is written. A stored run holds no table, so the rows are made up."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldwise.arrays import Array, Prediction
from foldwise.data.columns.dates import as_days, as_moments
from foldwise.data.columns.schema import Schema
from foldwise.data.encoding.numbers import Numbers, SparseNumbers
from foldwise.data.encoding.statistics import Statistics
from foldwise.model.export.graph import Unexportable
from foldwise.model.export.inputs import input_names
from foldwise.model.trained import Delivered
from foldwise.workers import open_workers

TOLERANCE = 1e-4  # on a probability, or as a share of the predicted numbers' standard deviation
MOST_MOVED = 0.005  # of the rows, which rounding may move across a cut or a tie
ROWS, CELLS = (200, 1000), 2_000_000
ODD = 0.3  # the share of rows that get gaps, unseen categories and infinities


@dataclass(frozen=True)
class Checked:
    """How ONNX Runtime's answers compared with the model's."""

    rows: int
    moved: int  # rows with another label, or a difference beyond the tolerance
    difference: float  # the greatest among the other rows


def check(content: bytes, schema: Schema, labels: Array, delivered: Delivered) -> Checked:
    """`labels` are the classes as the file gives them."""
    import onnxruntime

    rows = made_up_rows(schema, delivered)
    with open_workers(1) as workers:
        expected = delivered.predict(schema.code(rows), None, workers)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
    checked = compared(expected, labels, session.run(None, as_inputs(schema, rows)))
    if checked.moved > MOST_MOVED * checked.rows:
        raise Unexportable(
            f"ONNX Runtime's answers differ from the model's on {checked.moved:,} of {checked.rows:,} made-up rows"
        )
    return checked


def compared(expected: Prediction, labels: Array, outputs: list[Array]) -> Checked:
    if len(labels):
        differences = np.abs(outputs[1] - expected.probabilities).max(axis=1)
        agree = (differences <= TOLERANCE) & (outputs[0] == labels[expected.labels])
    else:
        spread = max(expected.labels.std(), 1e-6 * np.abs(expected.labels).max())  # a constant has rounding too
        differences = np.abs(outputs[0] - expected.labels) / (spread or 1)
        agree = differences <= TOLERANCE
    return Checked(len(agree), int((~agree).sum()), float(differences[agree].max(initial=0)))


def as_inputs(schema: Schema, rows: pd.DataFrame) -> dict[str, Array]:
    """A frame of numbers, timestamps and strings, as the file takes it."""

    def passed(column: str) -> Array:
        if (kind := schema.rule(column).kind) == "category":
            return rows[column].fillna("").to_numpy(object)
        return as_days(rows[column].to_numpy()) if kind == "date" else rows[column].to_numpy(float)

    return {name: passed(column) for column, name in input_names(schema).items()}


def made_up_rows(schema: Schema, delivered: Delivered) -> pd.DataFrame:
    """Values over the range that the encoders know, in every level, and some that they never saw."""
    random, count = np.random.default_rng(0), int(np.clip(CELLS // len(schema.names), *ROWS))
    odd = random.random(count) < ODD

    def spoiled(values: Array, others: list[object]) -> Array:
        hit = odd & (random.random(count) < min(0.3, 20 / len(schema.names)))
        return np.where(hit, random.choice(np.array(others, values.dtype), count), values)

    columns = {}
    for name, values in zip(schema.measured, _numbers(schema, delivered, count, random).T, strict=True):
        is_date = schema.rule(name).kind == "date"
        columns[name] = as_moments(spoiled(values, [np.nan])) if is_date else spoiled(values, [np.nan, np.inf, -np.inf])
    for name in schema.categories:
        levels = np.array(schema.rule(name).levels or [""], object)
        columns[name] = spoiled(random.choice(levels, count), ["", "a level that training lacked"])
    return pd.DataFrame(columns)[list(schema.names)]


def _numbers(schema: Schema, delivered: Delivered, count: int, random: np.random.Generator) -> Array:
    X = np.zeros((count, len(schema.measured)))
    blocks = [block for each in delivered.members if each.encoder for block in each.encoder.blocks]
    for block in blocks:
        if isinstance(block, Numbers | SparseNumbers) and block.width:
            X[:, slice(None) if block.kept is None else block.kept] = _in_range(block, count, random)
    for block in blocks:
        if isinstance(block, Statistics):
            for column, levels in zip(block.numbers, block.levels[len(block.categories) :], strict=False):
                X[::2, column] = random.choice(levels[np.isfinite(levels)], len(X[::2]))
    return X


def _in_range(block: Numbers | SparseNumbers, count: int, random: np.random.Generator) -> Array:
    """Mostly near the median, as real rows are, and now and then out to either end."""
    shape = count, len(block.high)
    if isinstance(block, SparseNumbers):
        return block.high * random.random(shape) * (random.random(shape) < 20 / shape[1])
    ends = np.where(random.random(shape) < 0.5, block.low, block.high)
    return block.median + (ends - block.median) * random.random(shape) ** random.uniform(1, 8, (count, 1))

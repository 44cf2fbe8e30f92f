"""From a file or a Python object to a `Dataset`."""

import gzip
import io
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from foldwise.data.columns import infer
from foldwise.data.containers import as_column, cut, from_array, from_frame, from_python
from foldwise.data.dataset import Dataset, Features
from foldwise.data.options import Reading, Selection
from foldwise.data.schema import Schema
from foldwise.data.table import Table
from foldwise.errors import InputError


@dataclass(frozen=True)
class NewRows:
    features: Features
    raw: Any
    identifiers: pd.DataFrame


def load(
    source: Any,
    y: Any = None,
    selection: Selection = Selection(),
    reading: Reading = Reading(),
    seed: int = 0,
) -> Dataset:
    table = _read(source)
    target = table.find(selection.target, "--target") if selection.target else None
    y = table.labels if y is None else y
    if target:
        rule, values = infer(table[target])
        y = np.array(rule.levels, object)[values] if rule.levels else values.astype(int)
    if y is None:
        raise InputError("Name the column to predict with --target.")
    classes, y = np.unique(as_column(y, len(table), "y"), return_inverse=True)
    names = tuple(n for n in selection.features or table.names if n != target and n not in selection.drop)
    schema = Schema(names, {n: infer(table[n])[0] for n in names} if table.matrix is None else {})
    rows = np.sort(np.random.default_rng(seed).permutation(len(y))[: selection.rows])
    features = schema.code_table(table.take(rows))
    raw = cut(schema.select(table.given), rows)
    return Dataset(features, schema, raw, y[rows], classes, target or "target", rows, image=table.image)


def load_rows(source: Any, schema: Schema, reading: Reading = Reading()) -> NewRows:
    table = _read(source)
    return NewRows(
        schema.code_table(table), schema.select(table.given), pd.DataFrame(index=range(len(table)))
    )


def load_test(source: Any, y: Any, train: Dataset, reading: Reading = Reading()) -> Dataset:
    test = load(source, y, Selection(target=train.target if y is None and train.target != "target" else None))
    y = np.searchsorted(train.classes, test.classes)[test.y]
    features = load_rows(source, train.schema).features
    return replace(test, features=features, schema=train.schema, y=y, classes=train.classes)


def _read(source: Any) -> Table:
    if not isinstance(source, str | Path):
        return from_python(source)
    if source in ("iris", "wine", "breast-cancer", "digits"):
        from sklearn import datasets

        bunch = getattr(datasets, "load_" + str(source).replace("-", "_"))(as_frame=True)
        image = (8, 8) if source == "digits" else None
        return replace(from_python(bunch.data), labels=bunch.target_names[bunch.target], image=image)
    content = _bytes(Path(source))
    if content[:4] == b"\0\0\x08\x03":
        images = np.frombuffer(content, np.uint8, offset=16).reshape(np.frombuffer(content, ">i4", 3, 4))
        labels = np.frombuffer(
            _bytes(Path(str(source).replace("images-idx3", "labels-idx1"))), np.uint8, offset=8
        )
        table = from_array(images)
        return replace(table, labels=labels, given=table.matrix)
    frame = pd.read_csv(io.BytesIO(content), sep=";" if b";" in content[:100] else ",")
    return replace(from_frame(frame), given=frame)


def _bytes(path: Path) -> bytes:
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()

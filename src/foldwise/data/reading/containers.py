"""Python's containers: arrays, sparse matrices, lists, dicts, and pandas and polars frames."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from foldwise.arrays import Array, Rows, dense, is_sparse, scipy_sparse
from foldwise.data import limits
from foldwise.data.reading.table import Cells, Table, distinct_names, positional_names
from foldwise.errors import InputError


def from_python(X: Any) -> Table:
    if is_sparse(X):
        limits.check_shape(*X.shape, sparse=True)
        given = X.tocsr()
        return replace(from_matrix(scipy_sparse().csr_array(given)), given=given)
    if isinstance(X, Mapping):
        X = _dict_frame(X)
    elif isinstance(X, list | tuple) and X and all(isinstance(row, Mapping) for row in X):
        X = records_frame(X)
    if isinstance(X, pd.DataFrame):
        return replace(from_frame(X), given=X)
    if _is_polars(X, "DataFrame"):
        return replace(from_frame(X.to_pandas()), given=X)
    array = as_array(X)
    table = from_array(array)
    return replace(table, given=array if table.image is None else table.matrix)


def records_frame(records: Sequence[Mapping[Any, Any]]) -> pd.DataFrame:
    """A row for each dict. An absent key is a gap, and a nested one is the column "outer.inner"."""
    return pd.json_normalize([dict(record) for record in records])


def _dict_frame(given: Mapping[Any, Any]) -> pd.DataFrame:
    """From a dict of columns, or from one row, as a JSON request gives it."""
    if not all(map(pd.api.types.is_list_like, given.values())):
        if lists := [name for name, value in given.items() if np.ndim(value)]:
            raise InputError(f'"{lists[0]}" holds several values, and other keys one. Give one row, or whole columns.')
        return records_frame([given])
    if len(lengths := {len(column) for column in given.values()}) > 1:
        raise InputError(f"The columns have from {min(lengths):,} to {max(lengths):,} values. Give each one a row.")
    return pd.DataFrame(dict(given))


def from_array(array: Array) -> Table:
    """A table of rows, or a stack of images, which become one row each."""
    if array.ndim == 4 and 1 in (array.shape[1], array.shape[3]):  # images with one channel
        array = array.squeeze(3 if array.shape[3] == 1 else 1)
    if array.ndim not in (2, 3) or (array.ndim == 3 and array.dtype.kind not in "biuf"):
        raise InputError(
            f"The data has shape {array.shape}. Give (rows, columns) with rows of equal length, "
            "or (rows, height, width) for images."
        )
    if array.ndim == 3:
        rows, height, width = array.shape
        return replace(from_matrix(array.reshape(rows, height * width)), image=(height, width))
    if array.dtype.kind in "biuf":
        return from_matrix(array)
    return replace(from_frame(pd.DataFrame(array)), names=positional_names(array.shape[1]))


def from_matrix(matrix: Any) -> Table:
    limits.check_shape(*matrix.shape, sparse=is_sparse(matrix))
    return Table(positional_names(matrix.shape[1]), matrix=matrix, named=False)


def from_frame(frame: pd.DataFrame) -> Table:
    limits.check_shape(*frame.shape)
    names = distinct_names(frame.columns)
    named = list(frame.columns) != list(range(len(names)))
    dtype, *others = set(frame.dtypes) or [None]
    if not others and isinstance(dtype, np.dtype) and dtype.kind in "iuf":
        return Table(names, matrix=frame.to_numpy(), named=named)
    columns = [column for _, column in frame.items()]
    categories = frozenset(name for name, column in zip(names, columns, strict=True) if column.dtype == "category")
    return Table(names, [as_cells(column) for column in columns], named=named, categories=categories)


def as_cells(values: Any) -> Cells:
    column = pd.Series(values, copy=False).infer_objects()
    match column.dtype.kind:
        case "i" | "u" | "f" if isinstance(column.dtype, np.dtype):
            return column.to_numpy()
        case "i" | "u" | "f":
            return column.to_numpy(np.float64, na_value=np.nan)
        case "M":
            return pd.to_datetime(column, utc=True).dt.tz_localize(None).to_numpy()
        case "m":
            return column.dt.total_seconds().to_numpy(np.float64, na_value=np.nan)
        case "c":
            raise InputError("Complex numbers cannot be used; split them into two real columns.")
        case "b" if isinstance(column.dtype, np.dtype):
            column = column.astype("category")  # so that only two values are spelled out
    if not isinstance(column.dtype, pd.StringDtype):
        column = spelled(column)
    return pa.chunked_array(pa.array(column)).combine_chunks().cast(pa.string()).fill_null("")


def spelled(column: pd.Series) -> pd.Series:
    if column.dtype == "category":  # each level is spelled once
        levels = pd.array([as_text(level) for level in column.cat.categories], dtype="string")
        return pd.Series(levels.take(column.cat.codes.to_numpy(), allow_fill=True))
    return column.astype(object).map(as_text, na_action="ignore").astype("string")


def as_text(value: object) -> str:
    """A cell as a file would spell it. Gaps turn a frame's 1 into 1.0, which must not change its category."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if not isinstance(value, float | np.floating):
        return str(value)
    text = str(value).removesuffix(".0")
    return text + "0" if text[-4:-3] == "." else text  # beside decimal commas, 1.234 would be thousands


def as_pandas_text(text: Cells) -> Any:
    """A column in pandas' usual type for text."""
    return text.to_pandas().array


def as_array(values: Any) -> Array:
    """An array that holds the values as they are, where NumPy would turn [1, "a"] into text."""
    if np.ma.isMaskedArray(values):
        return np.where(values.mask, np.nan, values.data)
    # NumPy would turn whole numbers with gaps into floats.
    if _is_polars(values, "Series") and values.null_count():
        return np.array(values.to_list(), object)
    if isinstance(values, pd.Series) and not isinstance(values.dtype, np.dtype) and values.hasnans:
        return values.astype(object).to_numpy()
    if hasattr(values, "__array__"):
        return np.asarray(values)
    objects = np.array(values, dtype=object)
    kind = pd.api.types.infer_dtype(objects.ravel(), skipna=False)
    return np.array(values) if kind in ("boolean", "integer", "floating", "mixed-integer-float") else objects


def as_column(values: Any, rows: int, role: str) -> Array:
    """One value for each of the table's rows."""
    array = as_array(values)
    if array.shape not in ((rows,), (rows, 1)):
        raise InputError(f"The table has {rows:,} rows, but {role} has shape {array.shape}; give one value a row.")
    return array.ravel()


def check_aligned(X: Any, values: Any, role: str) -> None:
    """Refuse pandas `values` that have the frame `X`'s index in another order: rows could pair up in two ways."""
    if not isinstance(X, pd.DataFrame) or not isinstance(values, pd.Series | pd.DataFrame):
        return
    ours, theirs = X.index, values.index
    if len(ours) == len(theirs) and not ours.equals(theirs) and set(ours) == set(theirs):
        raise InputError(
            f"X and {role} have the same index in different orders, so it is unclear which rows belong together. "
            f"Give {role}.loc[X.index] to pair them by index, or {role}.to_numpy() to pair them by position."
        )


def cut(given: Any, rows: Rows | None = None, columns: Sequence[int] | None = None) -> Any:
    """Part of a caller's container, as a container of the same sort. `rows` are in order."""
    index = given.iloc if isinstance(given, pd.DataFrame) else given
    if columns is not None and list(columns) != list(range(given.shape[1])):
        return cut(index[:, list(columns)], rows)
    return given if rows is None or len(rows) == given.shape[0] else index[rows]


def given_column(given: Any, position: int) -> Array:
    """One column of a caller's container, with its values as they are."""
    if _is_polars(given, "DataFrame"):
        return as_array(given.to_series(position))
    return as_array(given.iloc[:, position]) if isinstance(given, pd.DataFrame) else dense(given[:, [position]]).ravel()


def _is_polars(X: object, kind: str) -> bool:
    """Asks without importing polars, which is optional."""
    return type(X).__module__.startswith("polars.") and type(X).__name__ == kind

"""Give the frames that are parts of one file the columns and types that the whole file would have."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from foldwise.data.reading.containers import from_frame, spelled
from foldwise.data.reading.table import Table, distinct_names

_BLANK = "blank"  # in place of a type, where a part has no value in a column


def from_frames(frames: Callable[[], Iterator[pd.DataFrame]]) -> Iterator[Table]:
    """`frames` is gone through twice, since one gap in the last row makes a column of whole numbers floats."""
    types = _types_seen(map(_named, frames()))
    for frame in map(_named, frames()):
        whole = frame.reindex(columns=list(types))
        yield from_frame(pd.DataFrame({name: _as_in_whole(whole[name], seen) for name, seen in types.items()}))


def _named(frame: pd.DataFrame) -> pd.DataFrame:
    return frame if frame.columns.is_unique else frame.set_axis(distinct_names(frame.columns), axis=1)


def _types_seen(frames: Iterator[pd.DataFrame]) -> dict[str, set[str]]:
    types: dict[str, set[str]] = {}
    for earlier, frame in enumerate(frames):
        for name in dict.fromkeys([*types, *frame]):
            types.setdefault(name, {_BLANK} if earlier else set()).add(_type(frame.get(name)))
    return types


def _type(column: pd.Series | None) -> str:
    if column is None or (column.dtype == object and column.isna().all()):
        return _BLANK
    return column.dtype.name if column.dtype.kind in "iuf" else "other"


def _as_in_whole(column: pd.Series, seen: set[str]) -> pd.Series:
    if len(seen) == 1:
        return column
    if "other" in seen:
        return spelled(column)
    return column.astype(np.result_type(*(float if name == _BLANK else name for name in seen)))

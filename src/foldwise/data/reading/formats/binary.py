"""Formats that carry their own types: Parquet, Feather, Stata, NumPy's npz, and idx."""

import base64
import io
import math
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from foldwise.arrays import Array, chunks
from foldwise.data import limits
from foldwise.data.reading.containers import as_column, from_array, from_frame
from foldwise.data.reading.frames import from_frames
from foldwise.data.reading.table import Table
from foldwise.errors import InputError
from foldwise.wording import listed

IDX_SIGNATURE = re.compile(rb"\0\0[\x08\x09\x0b-\x0e][\x01-\x04]")
STATA_SIGNATURE = re.compile(rb"<stata_dta>|[\x66-\x73][\x00-\x02]\x01\0")  # before Stata 13: version, byte order, 1
ARROW_FILE = b"ARROW1\0\0"
FEATHER_SIGNATURE = re.compile(ARROW_FILE + rb"|FEA1\0")  # versions 2 and 1

_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_NPZ_PAIRS = (
    *(("x", "y"), ("data", "target"), ("data", "labels"), ("features", "labels"), ("images", "labels")),
    *(("x_train", "y_train"), ("train_images", "train_labels"), ("arr_0", "arr_1")),
)


def read_parquet(content: bytes) -> Table:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(pa.BufferReader(content))
    limits.check_shape(file.metadata.num_rows, file.metadata.num_columns)
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    limits.check_unpacked(sum(group.total_byte_size for group in groups), len(content))
    return from_frame(_frame(file.read(), _declared_categories(file))).noting({"format": "Parquet"})


def read_parquet_parts(path: Path) -> Iterator[Table]:
    from pyarrow.parquet import ParquetFile

    def frames() -> Iterator[pd.DataFrame]:
        # Without these options, Arrow holds a whole group of rows, and keeps those that it has read.
        with ParquetFile(path, buffer_size=1 << 16, pre_buffer=False) as file:
            categories = _declared_categories(file)
            for batch in file.iter_batches(_part_rows(file.metadata.num_columns), use_threads=False):
                yield _frame(batch, categories)

    return _parts(frames, "Parquet")


def _parts(frames: Callable[[], Iterator[pd.DataFrame]], format: str) -> Iterator[Table]:
    return (part.noting({"format": format}) for part in from_frames(frames))


def _part_rows(columns: int) -> int:
    return max(limits.PART_ROWS, limits.PART_BYTES // (8 * max(1, columns)))


def _frame(rows: pa.Table | pa.RecordBatch, categories: Collection[str] = ()) -> pd.DataFrame:
    frame = rows.to_pandas(ignore_metadata=True)
    return frame.astype({name: "category" for name in categories if name in frame})


def _declared_categories(file: Any) -> set[str]:
    """Arrow restores only categories of text by itself. The writer's schema, kept in the file, has them all."""
    metadata = file.metadata.metadata or {}
    if b"ARROW:schema" not in metadata:
        return set()
    schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(metadata[b"ARROW:schema"])))
    return {field.name for field in schema if pa.types.is_dictionary(field.type)}


def read_feather(content: bytes) -> Table:
    from pyarrow import feather

    return from_frame(_frame(feather.read_table(pa.BufferReader(content)))).noting({"format": "Feather"})


def read_feather_parts(path: Path) -> Iterator[Table]:
    def frames() -> Iterator[pd.DataFrame]:
        with pa.OSFile(str(path)) as file, pa.ipc.open_file(file) as reader:
            for batch in map(reader.get_batch, range(reader.num_record_batches)):
                yield from (_frame(batch[rows]) for rows in chunks(len(batch), _part_rows(batch.num_columns)))

    return _parts(frames, "Feather")


def read_stata(content: bytes) -> Table:
    frame = pd.read_stata(io.BytesIO(content))
    # Labels on a few values, such as 99 for "refused", do not make an age a category.
    partly_labelled = [
        name
        for name, column in frame.select_dtypes("category").items()
        if not all(isinstance(level, str) for level in column.cat.categories)
    ]
    return from_frame(frame.astype(dict.fromkeys(partly_labelled, object))).noting({"format": "Stata"})


def read_npz(content: bytes) -> Table:
    with np.load(io.BytesIO(content), allow_pickle=False) as archive:
        keys = {key.lower(): key for key in archive.files}
        pairs = [(keys[X], keys.get(y)) for X, y in _NPZ_PAIRS if X in keys]
        if not pairs:
            raise InputError(f"The archive holds {listed(archive.files)}. Save it as numpy.savez(FILE, X=X, y=y).")
        X, y = max(pairs, key=lambda pair: pair[1] is not None)
        table = from_array(archive[X])
        labels = as_column(archive[y], len(table), f'"{y}"') if y else None
    return replace(table, labels=labels, reading={"format": "npz", "arrays": f"{X}, {y}" if y else X})


def read_idx(images: bytes, labels: bytes | None) -> Table:
    array = _idx_array(images)
    if array.ndim == 1:
        raise InputError("This idx file holds labels. Give the images file, and keep the labels beside it.")
    table = from_array(array).noting({"format": "idx"})
    if labels is None:
        return table
    return replace(table, labels=as_column(_idx_array(labels), len(table), "the labels file"))


def labels_name(images_name: str) -> str:
    return re.sub(r"idx\d", "idx1", images_name.replace("images", "labels"))


def _idx_array(content: bytes) -> Array:
    dtype, dimensions = np.dtype(_IDX_TYPES[content[2]]), content[3]
    shape = np.frombuffer(content, ">u4", dimensions, 4).tolist()
    start = 4 + 4 * dimensions
    if (size := start + math.prod(shape) * dtype.itemsize) != len(content):
        raise InputError(f"The idx file has {len(content):,} bytes where its header promises {size:,}. Fetch it again.")
    return np.frombuffer(content, dtype, offset=start).reshape(shape).astype(dtype.newbyteorder("="), copy=False)

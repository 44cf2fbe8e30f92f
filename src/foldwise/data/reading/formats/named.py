"""Data sets that go by a name: those that come with scikit-learn, and OpenML's."""

from dataclasses import replace

import numpy as np

from foldwise.data.reading.containers import from_frame, from_python
from foldwise.data.reading.table import Table
from foldwise.errors import InputError

BUNDLED = ("iris", "wine", "breast-cancer", "digits")


def read_bundled(name: str) -> Table:
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name.replace('-', '_')}")(as_frame=True)
    labels = bunch.target_names[bunch.target]
    return replace(from_frame(bunch.data), labels=labels, reading={"format": "bundled"})


def read_openml(name: str) -> Table:
    """`name` is a data set's name, for its oldest active version, or its number."""
    from sklearn import datasets

    try:
        bunch = datasets.fetch_openml(data_id=int(name)) if name.isdecimal() else datasets.fetch_openml(name)
    except (OSError, ValueError) as error:
        raise InputError(f'Cannot fetch "{name}" from OpenML: {error}. Check the name and the network.') from error
    if bunch.frame is None:  # sparse
        table = replace(from_python(bunch.data), given=None, labels=np.asarray(bunch.target))
    else:
        target = bunch.target_names[0] if len(bunch.target_names) == 1 else None
        table = replace(from_frame(bunch.frame), target=target)
    return table.noting({"format": "OpenML"})

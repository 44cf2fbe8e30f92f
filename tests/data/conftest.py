import numpy as np
import pandas as pd
import pytest

from foldwise.data.load import load
from foldwise.data.options import Reading, Selection


@pytest.fixture(scope="session")
def save(tmp_path_factory):
    """Write text or bytes to a new file, and return its path."""

    def save(content, name="table.csv"):
        path = tmp_path_factory.mktemp("data") / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture(scope="session")
def read(save):
    """Load a file with the given content."""

    def read(content, target="label", **reading):
        return load(save(content), selection=Selection(target=target), reading=Reading(**reading))

    return read


@pytest.fixture(scope="session")
def column(read):
    """Load cells as the column "x" of a file, and return the data set."""

    def column(cells, **reading):
        rows = (f"{cell}\t{at % 3}\t{'a' if at else 'b'}" for at, cell in enumerate(cells))
        return read("\n".join(["x\tother\tlabel", *rows]), **reading)

    return column


@pytest.fixture
def noise():
    """200 rows of noise, sorted by class."""
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 4)), columns=list("abcd"))
    return table.assign(label=np.repeat(["no", "yes"], 100))


@pytest.fixture(scope="session")
def screened():
    """Load a frame whose target is "label"."""
    return lambda table, **selection: load(table, selection=Selection(target="label", **selection))


@pytest.fixture(scope="session")
def found():
    """A data set's findings, as a dict from kind to columns."""
    return lambda dataset: {finding.kind: finding.columns for finding in dataset.findings}

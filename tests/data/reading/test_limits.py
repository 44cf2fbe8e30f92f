import gzip

import numpy as np
import pytest
import scipy.sparse as sp

from foldwise.data import limits
from foldwise.data.load import load
from foldwise.errors import InputError


def test_unpacking_stops_at_the_limit(read, monkeypatch):
    monkeypatch.setattr(limits, "BYTES", 10_000)
    with pytest.raises(InputError, match="unpacks to over 10,000 bytes"):
        read(gzip.compress(b"1,a\n" * 100_000))


def test_too_many_columns(read):
    with pytest.raises(InputError, match="100,001 columns"):
        read("1," * limits.COLUMNS + "label\n")
    with pytest.raises(InputError, match="1,000,000,000 columns"):
        load(sp.csr_array((2, 10**9)), [0, 1])


def test_too_many_classes():
    with pytest.raises(InputError, match="limit is 1,000 classes"):
        load(np.zeros((5005, 1)), [f"c{at % 1001}" for at in range(5005)])


def test_too_many_libsvm_columns(save, monkeypatch):
    monkeypatch.setattr(limits, "SPARSE_COLUMNS", 2)
    with pytest.raises(InputError, match="3 columns"):
        load(save("1 1:1 5:2\n2 3:1\n"))

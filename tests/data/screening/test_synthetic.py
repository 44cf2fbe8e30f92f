import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from foldwise.data.features import Features
from foldwise.data.screening import synthetic
from foldwise.data.screening.space import Space
from foldwise.data.screening.targets import Targets


def test_synthetic_rows_are_noticed_in_a_long_table(monkeypatch):
    """Each line holds three rows, so a small sample of the table would show none."""
    random = np.random.default_rng(0)
    ends = random.normal(size=(60_000, 8))
    others = ends + 0.2 * random.normal(size=ends.shape)
    X = np.vstack([ends, others, ends + random.random((60_000, 1)) * (others - ends)])
    monkeypatch.setattr(synthetic, "_originals", lambda space, rows: rows[:120_000])  # the search is slow
    space = Space.of(Features(X, np.empty((len(X), 0), np.int32)))
    assert synthetic.find_synthetic(space, Targets.of(np.zeros(len(X), int))) is not None


def test_they_are_noticed_among_many_columns_too(monkeypatch):
    """Here a random sample that could be searched would hardly ever hold a row and both its ends."""
    random = np.random.default_rng(0)
    ends = random.normal(size=(150_000, 40)).astype(np.float32)
    others = ends + 0.1 * random.standard_normal(ends.shape, np.float32)
    X = np.vstack([ends, others, ends + random.random((len(ends), 1), np.float32) * (others - ends)])
    monkeypatch.setattr(synthetic, "_originals", lambda space, rows: rows[:300_000])
    space = Space.of(Features(X, np.empty((len(X), 0), np.int32)))
    assert synthetic.find_synthetic(space, Targets.of(np.zeros(len(X), int))) is not None


@given(st.integers(20, 9000), st.integers(1, 20))
def test_the_smallest_values_are_those_of_a_sort(width, count):
    values = np.random.default_rng(width).random((3, width))
    np.testing.assert_array_equal(synthetic._smallest(values, count), values.argsort()[:, :count])

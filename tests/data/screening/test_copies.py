import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from foldwise.data.load import load, load_test
from foldwise.data.options import Selection

SEEDS = st.integers(0, 10_000)
TABLES = {
    "continuous": lambda random: random.normal(size=(300, 2)),
    "ratings": lambda random: random.integers(5, size=(300, 10)),
    "binary": lambda random: random.integers(2, size=(300, 25)),
    "sparse": lambda random: sp.random_array((300, 500), density=0.03, format="csr", rng=random),
}


@pytest.mark.parametrize("kind", TABLES)
@given(SEEDS, st.integers(1, 5))
def test_oversampled_rows_stay_with_their_original(kind, seed, copies):
    random = np.random.default_rng(seed)
    origin = random.permutation(np.concatenate([np.arange(300), np.tile(np.arange(40), copies)]))
    groups = load(TABLES[kind](random)[origin], origin < 40).groups
    assert pd.Series(groups).groupby(origin).nunique().max() == 1
    assert groups.max() >= 295


def test_a_table_that_was_appended_to_itself(noise, screened, found):
    dataset = screened(pd.concat([noise, noise]).assign(id=range(400)))
    assert dataset.groups.tolist() == [*range(200)] * 2
    assert "copied-rows" in found(dataset)
    assert screened(pd.concat([noise, noise]), groups="none").groups is None


@given(SEEDS, st.integers(1, 12), st.integers(2, 6), st.sampled_from([100, 2000]), st.booleans())
def test_chance_repeats_are_not_grouped(seed, columns, levels, rows, one_hot):
    X = np.random.default_rng(seed).integers(levels, size=(rows, columns))
    y = X[:, 0] % 2 ^ (np.arange(rows) % 10 == 0)
    assert load(np.eye(levels)[X].reshape(rows, -1) if one_hot else X, y).groups is None


def test_a_large_block_of_default_values_is_not_one_group(noise, screened):
    noise.iloc[:60, :4] = 0
    assert screened(noise).groups is None


def test_copies_are_grouped_though_a_twin_has_another_label(noise, screened):
    twin = noise[:1].assign(label="yes")
    groups = screened(pd.concat([twin, noise, noise[:40]])).groups
    assert groups[0] == groups[1] == groups[201]


@pytest.mark.parametrize("kind", TABLES)
@given(SEEDS, st.sampled_from([0, 20, 100]))
def test_training_rows_among_the_test_rows_are_named(kind, seed, shared):
    X, y = TABLES[kind](np.random.default_rng(seed)), np.arange(300) % 2
    rows = np.arange(200 - shared, 300 - shared)
    findings = load_test(X[rows], y[rows], load(X[:200], y[:200], Selection(keep_shared=True))).findings
    expected = [("shared-rows", True)] if shared else []
    assert [(each.kind, f"Of the 100 test rows, {shared} " in each.message) for each in findings] == expected


@given(SEEDS, st.integers(1, 12), st.integers(2, 6))
def test_rows_shared_by_chance_are_not_named(seed, columns, levels):
    X = np.random.default_rng(seed).integers(levels, size=(1000, columns))
    y = X[:, 0] % 2 ^ (np.arange(1000) % 10 == 0)
    assert load_test(X[700:], y[700:], load(X[:700], y[:700])).findings == ()

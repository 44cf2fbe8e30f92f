import numpy as np
import pytest
import scipy.sparse as sp

from foldwise.data.load import load

ROW = np.arange(200)
YES = ROW >= 100


@pytest.mark.parametrize(
    "cells",
    [
        YES,
        np.where(YES, -2.5, 7),
        np.where(YES, "lived", "died"),
        np.where(ROW % 5 == 0, np.nan, YES),
        np.where(YES, np.sin(ROW), np.nan),
    ],
)
def test_a_restated_target_is_left_out_unless_kept(noise, screened, found, cells):
    table = noise.assign(after=cells)
    assert found(screened(table)) == {"leak": ("after",)}
    assert found(screened(table, keep=["after"])) == {"strong-column": ("after",)}


@pytest.mark.parametrize("cells", [YES * 9 + np.sin(ROW), YES ^ (ROW % 50 == 0)])
def test_a_strong_column_is_kept_and_named(noise, screened, found, cells):
    dataset = screened(noise.assign(strong=cells))
    assert (found(dataset), dataset.left_out) == ({"strong-column": ("strong",)}, {})


def test_a_rare_class_and_a_sparse_matrix_hide_no_leak():
    y = np.arange(5000) % 250 == 0
    X = np.column_stack([np.random.default_rng(0).normal(size=5000), y])
    assert load(X, y).left_out == load(sp.csr_array(X), y).left_out == {"column_2": "leak"}


def test_a_chance_match_among_many_columns_is_no_leak():
    X, y = np.random.default_rng(0).integers(2, size=(12, 5000)), np.repeat([0, 1], 6)
    assert (y == X.T).all(axis=1).any()
    assert load(X, y).findings == ()


def test_a_constant_is_not_strong_in_a_file_sorted_by_class(noise, screened):
    assert screened(noise.assign(same=1)).findings == ()

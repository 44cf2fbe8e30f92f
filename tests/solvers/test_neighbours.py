import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from foldwise.solvers.kdtree import Tree
from foldwise.solvers.neighbours import Index, index_for
from foldwise.workers import Workers


@given(
    st.integers(0, 1000),
    st.sampled_from([2, 100]),
    st.sampled_from([1, 1e3, 1e7]),
    st.integers(1, 60),
    st.sampled_from([60, 1000]),
)
def test_neighbours_are_exact_however_the_columns_are_scaled(seed, columns, scale, k, rows):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows + 20, columns))
    X[:, 0] = scale * rng.integers(0, 3, len(X))
    known, queries = X[:rows], X[rows - 10 :]  # ten queries are at distance 0 from a known row

    found, distances = Index.over(known).search(queries, k, Workers())

    exact = cdist(queries, known, "sqeuclidean")
    np.testing.assert_allclose(np.take_along_axis(exact, found, 1), np.sort(exact)[:, :k], rtol=1e-12)
    np.testing.assert_allclose(distances, np.sort(exact)[:, :k], rtol=1e-3)


@given(st.integers(0, 1000), st.integers(1, 700), st.integers(1, 9), st.integers(1, 80), st.sampled_from([0, 1, 9]))
def test_a_tree_finds_the_same_neighbours_even_among_ties(seed, rows, columns, k, digits):
    X, k = np.random.default_rng(seed).normal(size=(rows + 30, columns)).round(digits), min(k, rows)
    by_tree, by_all = (kind.over(X[:rows]).search(X[-40:], k, Workers()) for kind in (Tree, Index))
    np.testing.assert_array_equal(by_tree[0], by_all[0])
    np.testing.assert_allclose(by_tree[1], by_all[1], rtol=1e-3)


def test_a_tree_is_chosen_where_it_passes_over_most_rows():
    X = np.random.default_rng(0).normal(size=(5000, 15))
    flat = X[:, :2] @ X[:2]  # as many columns, on a plane
    assert [type(index_for(each)) for each in (X[:, :2], flat, X, X[:200, :2])] == [Tree, Tree, Index, Index]

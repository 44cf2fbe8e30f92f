import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from foldwise.solvers.neighbours import Index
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

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from foldwise.solvers.pairwise import Space
from foldwise.solvers.svm.kernels import Kernel, space_for
from foldwise.workers import Workers


@given(st.integers(0, 1000), st.integers(1, 70), st.sampled_from([0, 30, 1e6]), st.sampled_from([0.01, 1]))
def test_a_kernel_is_exact_however_far_apart_the_clusters_lie(seed, columns, gap, gamma):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(600, columns)) / np.sqrt(columns) + 1e3
    X[::2, 0] += gap / 100
    X[::3, 0] += min(gap, 30)
    points, exact = space_for(X, [Kernel(gamma)])(X), np.exp(-gamma * cdist(X, X, "sqeuclidean"))
    np.testing.assert_allclose(Kernel(gamma)(points[:9].against(points)), exact[:9], atol=3e-5)
    among = points.among(Workers())
    np.testing.assert_allclose(Kernel(gamma)(among, among), exact, atol=3e-5)


@given(st.integers(0, 1000), st.integers(0, 80), st.booleans())
def test_new_rows_may_differ_where_the_known_ones_were_constant(seed, varying, distances):
    known, new = np.random.default_rng(seed).normal(size=(2, 20, 150))
    known[:, varying:] = 3 * distances
    space = Space.around(known, distances=distances)
    assert space(new).rows.shape == (20, varying + 1)
    exact = cdist(new, known, "sqeuclidean") if distances else new @ known.T
    np.testing.assert_allclose(space(new).against(space(known)), exact, rtol=1e-5, atol=1e-4)


@given(st.integers(0, 1000), st.sampled_from([1, 63, 64, 65, 256, 300, 577]), st.integers(1, 64))
def test_a_distance_is_the_same_wherever_its_rows_stand(seed, rows, columns):
    X = np.random.default_rng(seed).normal(size=(rows, columns)).astype(np.float32)
    points = Space(True, None, np.float32)(X)
    among = points.among(Workers())
    np.testing.assert_allclose(among, cdist(X, X, "sqeuclidean"), rtol=2e-6)
    np.testing.assert_array_equal(among, among.T)
    np.testing.assert_array_equal(points[-3:].against(points[::-1]), among[-3:, ::-1])

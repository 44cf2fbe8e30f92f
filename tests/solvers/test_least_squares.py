import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from foldwise.solvers.least_squares import shifted_solves


@given(st.integers(0, 1000), st.sampled_from([1, 3, 20, 400]), st.permutations([0.0, 0.1, 1, 30]))
def test_each_penalty_is_solved_as_it_is_alone_though_one_is_singular(seed, columns, penalties):
    Z = np.random.default_rng(seed).normal(size=(2 * columns, columns))
    Z[:, -1] = 0
    gram, right = Z.T @ Z, Z.T @ np.ones((len(Z), 2))
    for penalty, solution in zip(penalties, shifted_solves(gram, right, penalties), strict=True):
        np.testing.assert_allclose((gram + penalty * np.eye(columns)) @ solution, right, atol=1e-8)
        np.testing.assert_array_equal(solution, next(shifted_solves(gram, right, [penalty])))

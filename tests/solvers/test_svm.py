from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_blobs, make_classification
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from foldwise import SVMClassifier
from foldwise.engine.sweep import EncodedSplit, Job
from foldwise.families import svm
from foldwise.solvers.pairwise import Points
from foldwise.solvers.svm import on_demand, training
from foldwise.solvers.svm.block import BLOCK
from foldwise.solvers.svm.kernels import Kernel, space_for
from foldwise.solvers.svm.path import Path
from foldwise.solvers.svm.training import train
from foldwise.workers import Workers


@given(st.integers(0, 1000), st.sampled_from([12, 200, 900]), st.sampled_from([0.01, 0.5, 20]), st.floats(0.2, 5))
def test_every_cost_on_a_path_meets_the_optimality_conditions(seed, rows, gamma, weight):
    rng = np.random.default_rng(seed)
    y = (np.arange(rows) >= rng.integers(1, rows)).astype(int)
    X, kernel = (rng.normal(size=(rows, 3)) + y[:, np.newaxis]).round(1), Kernel(gamma)
    path = Path.start(kernel, y, np.arange(rows), np.outer([0.01, 1, 100], [1, weight]), 1e-3, -1)

    train(space_for(X, [kernel])(X), y, [path], Workers())

    sign = 1 - 2 * y
    for alpha, costs in zip(path.weights[:, 0].T, path.costs, strict=True):
        lower, upper = np.sort([0 * y, sign * costs[y]], axis=0)
        slope = sign - rbf_kernel(X, gamma=gamma) @ alpha
        assert (lower <= alpha).all() and (alpha <= upper).all() and abs(alpha.sum()) < 1e-8
        rounding = 6e-8 * np.linalg.norm(alpha) * 4  # of the float32 kernel
        assert slope[alpha < upper].max() - slope[alpha > lower].min() < 1e-3 + rounding


@given(st.integers(0, 1000), st.sampled_from([40, 300, 700]), st.sampled_from([0.02, 0.3]), st.sampled_from([0, 0.1]))
def test_coasting_keeps_a_regression_within_its_bounds_and_ends_at_the_optimum(seed, rows, gamma, epsilon):
    rng, kernel, costs = np.random.default_rng(seed), Kernel(gamma), np.array([[30.0], [300.0]])
    X, weights = rng.normal(size=(rows, 4)).round(), rng.integers(1, 4, rows) / 2  # many rows are copies
    y = np.sin(X).sum(axis=1) + rng.normal(size=rows) / 4
    path = replace(Path.start(kernel, y, np.arange(rows), costs, 1e-3, -1), row_weights=weights, epsilon=epsilon)

    train(space_for(X, [kernel])(X), y, [path], Workers())

    for alpha, bound in zip(path.weights[:, 0].T, costs * weights, strict=True):
        error = y - rbf_kernel(X, gamma=gamma) @ alpha
        rising, falling = error - np.where(alpha < 0, -epsilon, epsilon), error - np.where(alpha > 0, epsilon, -epsilon)
        assert (np.abs(alpha) <= bound).all() and abs(alpha.sum()) < 1e-8
        assert rising[alpha < bound].max() - falling[alpha > -bound].min() < 1e-3 + 24e-8 * np.linalg.norm(alpha)


def test_a_high_cost_takes_under_half_of_libsvms_steps():
    X, y = make_classification(1000, 8, flip_y=0.4, random_state=0)
    ours, theirs = (kind(C=300, gamma=0.05).fit(X, y) for kind in (SVMClassifier, SVC))
    assert 2 * ours.n_iter_[0] < theirs.n_iter_[0]


def test_more_free_multipliers_than_a_block_holds():
    X, y = make_classification(BLOCK + 300, 10, flip_y=0.5, random_state=0)
    ours, theirs = (kind(C=10, gamma=2).fit(X, y) for kind in (SVMClassifier, SVC))
    assert np.sum(np.abs(theirs.dual_coef_) < 10) > BLOCK
    np.testing.assert_allclose(ours.decision_function(X + 0.1), theirs.decision_function(X + 0.1), atol=3e-3)


@pytest.mark.parametrize(("classes", "limit"), [(4, 400), (4, 100), (2, 100)])
def test_past_the_memory_limit_the_answers_stay_the_same(monkeypatch, classes, limit):
    X, y = make_classification(600, 8, n_informative=5, n_classes=classes, random_state=0)
    lacking_a_class = np.flatnonzero(y != 1)[50:] if classes > 2 else np.arange(100, 600)
    splits = [
        EncodedSplit(X, y, rows, np.setdiff1d(np.arange(600), rows)) for rows in (np.arange(500), lacking_a_class)
    ]
    job = Job(SVMClassifier(tol=1e-6), splits, [{"C": C, "gamma": gamma} for C in (0.5, 30) for gamma in (0.05, 0.3)])
    whole = list(svm.sweep(job))

    monkeypatch.setattr(training, "MAX_ROWS", limit)
    monkeypatch.setattr(on_demand, "PART", 64)

    for ours, theirs in zip(svm.sweep(job), whole, strict=True):
        assert ours.note is None
        np.testing.assert_allclose(ours.prediction.decisions, theirs.prediction.decisions, atol=1e-3)


def matrices_made(monkeypatch):
    sizes, real = [], Points.among
    monkeypatch.setattr(Points, "among", lambda self, workers: sizes.append(len(self)) or real(self, workers))
    return sizes


@pytest.mark.parametrize("sizes", [(2000, 2000), (3970, 30), (2000, 2000, 2000)])
def test_few_support_rows_need_no_matrix(monkeypatch, sizes):
    X, y = make_blobs(sizes, centers=[[0, 0], [7, 0], [0, 9]][: len(sizes)], random_state=0)
    made = matrices_made(monkeypatch)
    ours, theirs = (kind(tol=1e-5).fit(X, y) for kind in (SVMClassifier, SVC))
    assert max(made) < 400
    np.testing.assert_allclose(ours.decision_function(X[:99]), theirs.decision_function(X[:99]), atol=1e-3)


def test_many_support_rows_get_one_after_a_single_small_round(monkeypatch):
    made = matrices_made(monkeypatch)
    SVMClassifier().fit(*make_classification(2500, flip_y=0.5, random_state=0))
    assert made == [on_demand.FIRST, 2500]


def test_wide_rows_far_from_the_origin_keep_their_precision():
    X, y = make_classification(200, 100, random_state=0)
    X[:, 0] = 1e7 + 1e4 * (np.arange(200) % 2)
    ours, theirs = (kind(gamma=0.01, tol=1e-6).fit(X - offset, y) for kind, offset in ((SVMClassifier, 0), (SVC, X[0])))
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X - X[0]), atol=1e-4)


@given(st.integers(0, 1000), st.integers(2, 5), st.sampled_from([np.asarray, sp.csr_matrix]))
def test_a_linear_machine_decides_as_libsvms_does(seed, classes, form):
    X, y = make_classification(120, 6, n_informative=4, n_classes=classes, random_state=seed)
    ours, theirs = (kind(kernel="linear", tol=1e-6).fit(form(X), y) for kind in (SVMClassifier, SVC))
    new = form(X[:20] + 0.3)
    np.testing.assert_allclose(ours.decision_function(new), theirs.decision_function(new), atol=2e-3)


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_large_multipliers_do_not_magnify_a_predictions_rounding(kernel):
    X, y = make_classification(300, 6, flip_y=0.4, random_state=0)
    fitted = SVMClassifier(kernel=kernel, C=300 if kernel == "rbf" else 1, gamma=0.01, coef0=1).fit(X, y)
    model = fitted.model_
    K = rbf_kernel(X, model.support, 0.01) if kernel == "rbf" else (0.01 * X @ model.support.T + 1) ** 3
    np.testing.assert_allclose(
        -fitted.decision_function(X), K @ model.weights[:, 0] + model.intercepts[0, 1], atol=1e-9
    )


def test_the_gaussian_is_exact_to_float32():
    distances = np.linspace(0, 100, 100_001, dtype=np.float32)[np.newaxis]
    np.testing.assert_allclose(Kernel(1.0)(distances), np.exp(-distances.astype(float)), rtol=2e-7, atol=1e-26)


def test_an_overflowing_kernel_is_an_error():
    with pytest.raises(OverflowError, match="scale the columns"):
        SVMClassifier(kernel="poly", gamma=1, degree=6).fit([[1e5], [2e5]], [0, 1])

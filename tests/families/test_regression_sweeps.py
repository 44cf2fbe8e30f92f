"""The linear and tree families for a continuous target, against the plain loop over scikit-learn's estimators."""

from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.datasets import make_regression
from sklearn.model_selection import KFold, LeaveOneOut, ParameterGrid

from foldwise import stored
from foldwise.engine import dispatch
from foldwise.engine.family import Shape
from foldwise.engine.plain import configured, plain_sweep
from foldwise.engine.sweep import CAPPED, EncodedSplit, Job
from foldwise.families import built_in
from foldwise.solvers import least_squares
from foldwise.workers import Workers, open_workers

pytestmark = pytest.mark.filterwarnings("ignore::scipy.linalg.LinAlgWarning")

LINEAR, TREES = ["baseline", "ridge", "lasso", "elastic-net"], ["tree", "forest", "extra-trees"]
TO_TOLERANCE = ["lasso", "elastic-net"]
TREE_GRID = {"n_estimators": [1, 4], "max_depth": [2, None], "min_samples_split": [2, 0.1]}
KINDS = ["plain", "duplicated", "badly scaled", "wide", "weighted", "constant"]


@pytest.fixture(autouse=True)
def one_blas_thread():
    with open_workers(1):
        yield


@cache
def table(kind):
    X, y = make_regression(90, 110 if kind == "wide" else 8, n_informative=5, noise=30, random_state=1)
    y = (y - y.mean()) / y.std()
    if kind == "duplicated":
        X, y = np.vstack([X[:60], X[:30]]), np.concatenate([y[:60], y[:30]])
        X[:, 1] = X[:, 0]
    if kind == "badly scaled":
        X, y = X * np.logspace(-4, 1, 8) + 5, y + 100
    weights = np.random.default_rng(0).lognormal(size=90) if kind == "weighted" else None
    return X, np.full(90, 2.0) if kind == "constant" else y, weights


def job_for(name, kind, folds=KFold(3), **more):  # noqa: B008
    family, (X, y, weights) = built_in("regression")[name], table(kind)
    grid = {**TREE_GRID, "random_state": [0]} if name in TREES else family.grid(Shape(*X.shape, 0))
    converged = {"alpha": [1.0, 0.1, 0.01], "tol": [1e-10], "max_iter": [100_000]} if name in TO_TOLERANCE else {}
    settings = list(ParameterGrid({**grid, **converged, **more}))
    splits = [EncodedSplit(X, y, *rows, weights=weights) for rows in folds.split(X)]
    return family, Job(clone(family.estimator), splits, settings)


def with_rows(job, X):
    return replace(job, splits=[replace(split, X=X) for split in job.splits])


def answers(records):
    records = sorted(records, key=lambda record: (record.setting, record.split))
    assert [record.failure or record.note for record in records if record.failure or record.note] == []
    return np.concatenate([record.prediction.labels for record in records])


def tolerance(name):
    return 1e-4 if name in TO_TOLERANCE else 1e-6


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", LINEAR + TREES)
def test_the_fast_sweep_agrees_with_the_plain_one(name, kind):
    """Binned trees differ from scikit-learn's draw by draw, so test_trees.py compares them with those."""
    has_choice = name in LINEAR[1:] and (name, kind) not in product(TO_TOLERANCE, ["badly scaled"])
    family, job = job_for(name, kind, **({"fit_intercept": [True, False]} if has_choice else {}))
    assert not any(dispatch.why_plain(family, params) for params in job.params)
    np.testing.assert_allclose(answers(family.solver.sweep(job)), answers(plain_sweep(job)), atol=tolerance(name))


@pytest.mark.parametrize("kind", ["plain", "wide"])
@pytest.mark.parametrize("name", TO_TOLERANCE)
def test_at_the_default_tolerance_each_settings_score_is_that_of_a_converged_fit(name, kind):
    family, job = job_for(name, kind, tol=[built_in("regression")[name].estimator.tol])
    ours, theirs = (
        np.square(answers(records).reshape(len(job.settings), -1) - job.splits[0].y).mean(axis=1)
        for records in (family.solver.sweep(job), plain_sweep(job_for(name, kind)[1]))
    )
    np.testing.assert_allclose(ours, theirs, atol=0.002)


def test_a_lasso_that_stops_at_its_cap_says_so():
    family, job = job_for("lasso", "wide", alpha=[0.003], max_iter=[2])
    assert {record.note for record in family.solver.sweep(job)} == {CAPPED}


@pytest.mark.parametrize("kind", ["plain", "wide", "weighted"])
def test_ridge_leaves_one_out_as_the_plain_loop_does(kind):
    family, job = job_for("ridge", kind, LeaveOneOut(), alpha=[0.01, 10.0])
    np.testing.assert_allclose(answers(family.solver.sweep(job)), answers(plain_sweep(job)), atol=1e-6)


@pytest.mark.parametrize("kind", ["plain", "wide", "weighted", "constant"])
@pytest.mark.parametrize("name", LINEAR)
def test_sparse_rows_give_the_answers_of_dense_ones(name, kind):
    family, job = job_for(name, kind)
    X = np.maximum(job.splits[0].X, 0)
    dense, sparse = (answers(family.solver.sweep(with_rows(job, form))) for form in (X, sp.csr_matrix(X)))
    np.testing.assert_allclose(sparse, dense, atol=tolerance(name))


@pytest.mark.parametrize("name", LINEAR + TREES)
def test_the_fitted_model_is_the_swept_one_and_survives_storing(name):
    family, job = job_for(name, "weighted")
    split, setting = job.splits[0], job.settings[-1]
    swept = answers(family.solver.sweep(replace(job, splits=[split], settings=[setting])))
    model = stored.loads(stored.dumps(dispatch.fit(family, configured(family.estimator, setting), split, Workers())))
    np.testing.assert_allclose(model.predict(split.X_test, Workers()).labels, swept, atol=1e-12)
    np.testing.assert_allclose(model.predict(split.X_test[3:4], Workers()).labels, swept[3:4], atol=1e-12)


@pytest.mark.parametrize("name", LINEAR + TREES)
def test_neither_threads_nor_held_out_targets_change_anything(name):
    family, job = job_for(name, "plain")
    split = job.splits[0]
    y = split.y.copy()
    y[split.test] = 1e6
    with open_workers(3) as three:
        changed = answers(family.solver.sweep(replace(job, splits=[replace(split, y=y)], workers=three)))
    np.testing.assert_array_equal(changed, answers(family.solver.sweep(replace(job, splits=[split]))))


def test_the_lasso_converges_on_many_columns_with_a_common_factor():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 600)) + rng.normal(size=(300, 1))
    split = EncodedSplit(X, X[:, :10].mean(axis=1) + rng.normal(size=300) / 2, np.arange(290), np.arange(290, 300))
    family = built_in("regression")["lasso"]
    [record] = family.solver.sweep(Job(family.estimator, [split], [{"alpha": 0.01, "max_iter": 1000}]))
    assert record.note is None


def test_sparse_ridge_fails_only_the_penalty_that_does_not_converge(monkeypatch):
    monkeypatch.setattr(least_squares, "MOST_STEPS", 3)
    family, job = job_for("ridge", "wide", alpha=[1e5, 0.01])
    for record in dispatch.sweep(family, with_rows(job, sp.csr_matrix(job.splits[0].X))):
        assert ("did not converge" in (record.failure or "")) == (record.setting == 1)

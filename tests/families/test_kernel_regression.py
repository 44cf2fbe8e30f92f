"""The SVM and kNN on numbers, and the SVMs on weighted rows, against scikit-learn's own estimators."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import make_classification, make_friedman1
from sklearn.model_selection import KFold, ParameterGrid
from sklearn.svm import SVC, SVR
from sklearn.utils.estimator_checks import parametrize_with_checks

from foldwise import stored
from foldwise.engine.family import Shape
from foldwise.engine.plain import configured, plain_sweep
from foldwise.engine.sweep import EncodedSplit, Job
from foldwise.families import built_in
from foldwise.families.svm import SVMClassifier, SVMRegressor
from foldwise.solvers.svm import on_demand, training
from foldwise.workers import Workers, open_workers

FORMS = [np.asarray, sp.csr_matrix]
each_family = pytest.mark.parametrize("name", ["svm", "knn"])


def numbers(rows=120, seed=0):
    X, y = make_friedman1(rows, 6, noise=1, random_state=seed)
    return 3 * X, (y - y.mean()) / y.std()


def job_for(name, form=np.asarray, weights=None):
    family, (X, y) = built_in("regression")[name], numbers()
    estimator = configured(family.estimator, {"tol": 1e-6} if name == "svm" else {})
    rows = form(X)  # shared, though each split has a target of its own, as in a study
    splits = [
        EncodedSplit(rows, (y - y[train].mean()) / y[train].std(), train, test, weights=weights)
        for train, test in KFold(3).split(X)
    ]
    return family, Job(estimator, splits, list(ParameterGrid(family.grid(Shape(*X.shape, 0)))))


def values(records):
    found = {(record.split, record.setting): record.prediction.labels for record in records}
    return np.array([found[key] for key in sorted(found)])


@each_family
@pytest.mark.parametrize("form", FORMS)
def test_the_sweep_agrees_with_scikit_learn(name, form):
    family, job = job_for(name, form)
    plain = plain_sweep(replace(job, estimator=family.solver.sklearn_equivalent(job.estimator)))
    np.testing.assert_allclose(values(family.solver.sweep(job)), values(plain), atol=1e-3 if name == "svm" else 1e-6)


@each_family
def test_the_fitted_model_is_the_swept_one_and_survives_storing(name):
    family, job = job_for(name)
    split, setting = job.splits[0], job.settings[-1]
    model = stored.loads(stored.dumps(family.solver.fit(configured(job.estimator, setting), split, Workers())))
    [swept] = values(family.solver.sweep(replace(job, splits=[split], settings=[setting])))
    np.testing.assert_allclose(model.predict(split.X_test, Workers()).labels, swept, atol=1e-5)


@each_family
def test_neither_held_out_targets_nor_threads_change_anything(name):
    family, job = job_for(name)
    hidden = [replace(s, y=np.where(np.isin(np.arange(len(s.y)), s.test), np.nan, s.y)) for s in job.splits]
    with open_workers(3) as workers:
        expected = values(family.solver.sweep(job))
        assert np.array_equal(values(family.solver.sweep(replace(job, splits=hidden, workers=workers))), expected)


@settings(max_examples=15)
@given(
    seed=st.integers(0, 999),
    rows=st.sampled_from([5, 60, 400]),
    kernel=st.sampled_from(["rbf", "linear", "poly"]),
    epsilon=st.sampled_from([0, 0.1, 0.8]),
    unit=st.sampled_from([1e-6, 1, 1e9]),
    level=st.sampled_from([0, 1e4]),
)
def test_a_regressor_predicts_as_libsvms_does_in_any_unit(seed, rows, kernel, epsilon, unit, level):
    X, y = numbers(rows, seed)
    X = X - 1.5
    theirs = SVR(kernel=kernel, epsilon=epsilon, C=2, tol=1e-6).fit(X, y)
    ours = SVMRegressor(kernel=kernel, epsilon=epsilon * unit, C=2 * unit, tol=1e-6 * unit).fit(X, (y + level) * unit)
    np.testing.assert_allclose(ours.predict(X + 0.1) / unit - level, theirs.predict(X + 0.1), atol=2e-3)


@pytest.mark.parametrize("form", FORMS)
def test_targets_within_epsilon_need_no_support_rows(form):
    X, y = numbers()
    wide = SVMRegressor(epsilon=50)
    middle = (y.min() + y.max()) / 2
    np.testing.assert_allclose(wide.fit(form(X), y).predict(form(X[:2])), middle)
    split = EncodedSplit(form(X), y, np.arange(len(y)), np.arange(2))
    np.testing.assert_allclose(values(built_in("regression")["svm"].solver.sweep(Job(wide, [split], [{}]))), middle)


def test_a_weighted_sweep_agrees_with_scikit_learn():
    family, job = job_for("svm", weights=np.random.default_rng(0).uniform(0.1, 4, 120))
    plain = plain_sweep(replace(job, estimator=SVR(tol=1e-6)))
    np.testing.assert_allclose(values(family.solver.sweep(job)), values(plain), atol=1e-3)


@settings(max_examples=10)
@given(st.integers(0, 999), st.integers(1, 3), st.sampled_from(FORMS), st.sampled_from([None, "balanced"]))
def test_a_row_of_weight_two_counts_as_two_rows(seed, classes, form, class_weight):
    if classes == 1:
        (X, y), model, method = numbers(90, seed), SVMRegressor(tol=1e-7), "predict"
    else:
        X, y = make_classification(90, 6, n_informative=4, n_classes=classes, random_state=seed)
        model, method = SVMClassifier(tol=1e-7, class_weight=class_weight), "decision_function"
    X, counts = np.maximum(X, 0), np.random.default_rng(seed).integers(0, 4, len(y))
    weighted = getattr(model.fit(form(X), y, counts), method)(form(X))
    repeated = getattr(model.fit(form(X.repeat(counts, axis=0)), y.repeat(counts)), method)(form(X))
    np.testing.assert_allclose(weighted, repeated, atol=1e-4)


@pytest.mark.parametrize(("classes", "limit"), [(1, 100), (3, 250), (3, 100), (3, 10_000)])
def test_weights_and_targets_hold_past_the_memory_limit(monkeypatch, classes, limit):
    monkeypatch.setattr(training, "MAX_ROWS", limit)
    monkeypatch.setattr(on_demand, "PART", 64)
    weights = np.random.default_rng(0).uniform(0.1, 4, 300)
    if classes == 1:
        (X, y), kinds, method = numbers(300), (SVMRegressor, SVR), "predict"
    else:
        X, y = make_classification(300, 6, n_informative=4, n_classes=classes, random_state=0)
        kinds, method = (SVMClassifier, SVC), "decision_function"
    ours, theirs = (getattr(kind(gamma=0.2, tol=1e-6).fit(X, y, weights), method)(X + 0.1) for kind in kinds)
    np.testing.assert_allclose(ours, theirs, atol=1e-3)


def test_neighbours_take_no_weights():
    assert not built_in()["knn"].can.weights and not built_in("regression")["knn"].can.weights


def within_the_solvers_tolerance(estimator):
    """As for scikit-learn's own SVMs. The test of weight two, above, holds them to a tighter `tol`."""
    names = (f"check_sample_weight_equivalence_on_{form}_data" for form in ("dense", "sparse"))
    return dict.fromkeys(names, "it asks for 1e-7, and the solver stops at its tol of 1e-3")


@parametrize_with_checks([SVMClassifier(), SVMRegressor()], expected_failed_checks=within_the_solvers_tolerance)
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)

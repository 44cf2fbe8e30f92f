"""Every family's fast sweep against the plain loop over scikit-learn's own estimator."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.datasets import make_classification
from sklearn.model_selection import ParameterGrid, StratifiedKFold

from foldwise import stored
from foldwise.engine import dispatch
from foldwise.engine.family import Shape
from foldwise.engine.plain import configured, plain_sweep
from foldwise.engine.sweep import EncodedSplit, Job
from foldwise.families import built_in
from foldwise.model.resolve import families_for
from foldwise.workers import Workers, open_workers

pytestmark = pytest.mark.filterwarnings("ignore::scipy.linalg.LinAlgWarning", "ignore:.*within_class_std_dev")


@pytest.fixture(autouse=True)
def one_blas_thread():
    with open_workers(1):
        yield


# A network has no counterpart in scikit-learn; test_networks.py holds its sweep to its plain one.
FAMILIES = [name for name, family in built_in().items() if name not in ("mlp", "cnn") and not family.extra]
KINDS = ["binary", "multiclass", "imbalanced", "duplicated", "badly scaled", "wide", "uneven"]
TO_TOLERANCE = ["svm", "poly-svm", "linear-svm", "logistic"]
OWN_TREES = ["tree", "forest", "extra-trees", "adaboost"]
TREE_GRID = {"n_estimators": [3, 8], "max_depth": [2, None], "min_samples_split": [2, 0.1], "max_features": [2, 0.5]}
GRIDS = {
    "svm": {"C": [1e-4, 0.1, 10, 1e4], "gamma": [0.01, "scale", 3.0], "class_weight": [None, "balanced"]},
    "poly-svm": {"C": [1e-4, 0.1, 100], "degree": [2, 3], "gamma": ["scale"]},
    "linear-svm": {"C": [1e-6, 1e-3, 1]},
    "logistic": {"C": [1e-6, 0.01, 1, 1e4], "class_weight": [None, "balanced"], "fit_intercept": [True, False]},
    "ridge": {"alpha": [1e-4, 1.0, 1e6], "class_weight": [None, "balanced"], "fit_intercept": [True, False]},
    "knn": {"n_neighbors": [1, 2, 5, 30], "weights": ["uniform", "distance"]},
    "boosting": {"n_estimators": [3, 12], "num_leaves": [3, 8], "min_child_samples": [3, 10]},
    "pair-boosting": {"n_estimators": [3, 12], "max_depth": [2, 4]},
    "adaboost": {"n_estimators": [2, 7], "max_depth": [2, 3]},
    "sgd": {"alpha": [1.0, 0.001], "shuffle": [True, False], "class_weight": [None, "balanced"]},
    "tree": {**TREE_GRID, "n_estimators": [1]},
    "forest": TREE_GRID,
    "extra-trees": TREE_GRID,
}


@cache
def table(kind):
    classes, columns = 4 if kind in ("multiclass", "wide") else 2, 110 if kind == "wide" else 8
    weights = [0.9] if kind == "imbalanced" else None
    X, y = make_classification(
        150, columns, n_informative=5, n_redundant=0, n_classes=classes, weights=weights, flip_y=0.05, random_state=1
    )
    if kind == "duplicated":
        X, y = np.vstack([X[:90], X[:30], X[:30]]), np.concatenate([y[:90], y[:30], y[:30]])
    if kind == "uneven":  # one class has more training rows than there are columns, and the other has fewer
        X, y = (each[(y == 0) | (y.cumsum() <= 9)] for each in (X, y))
    if kind == "wide":  # else the narrowest kernel underflows to 0, and classes of one size tie exactly
        X /= np.sqrt(columns)
    return X * np.logspace(-4, 1, columns) + 5 if kind == "badly scaled" else X, y


def job_for(name, kind):
    family, (X, y) = families_for(name, seed=0, rows=150)[0], table(kind)
    X = np.maximum(X, 0) if name in ("multinomial-nb", "bernoulli-nb") else X
    settings = list(ParameterGrid(GRIDS.get(name) or family.grid(Shape(*X.shape, y.max() + 1))))
    splits = [EncodedSplit(X, y, *rows) for rows in StratifiedKFold(3, shuffle=True, random_state=0).split(X, y)]
    return family, Job(family.estimator, splits, settings, scores=True)


def predictions(records):
    records = list(records)
    assert [record.failure for record in records if record.failure] == []
    found = {(record.split, record.setting): record.prediction for record in records}
    assert len(found) == len(records)
    return found


def for_the_oracle(family, job):
    if family.solver.sklearn_equivalent(family.estimator) is None:  # its own tests hold it to a plain version
        return job
    if family.name in OWN_TREES:  # binned trees differ from scikit-learn's draw by draw; see test_trees.py
        return job
    twin = family.solver.sklearn_equivalent(family.estimator)
    if family.name != "logistic":
        return replace(job, estimator=twin)
    twins = [family.solver.sklearn_equivalent(configured(job.estimator, each)) for each in job.settings]
    settings = [each.get_params() | {"solver": "newton-cg", "tol": 1e-12} for each in twins]
    return replace(job, estimator=twin, settings=settings)


def hits(job, found):
    """Rows labelled rightly by each setting, over all the splits."""
    right = np.zeros(len(job.settings))
    for (split, setting), prediction in found.items():
        right[setting] += np.sum(prediction.labels == job.splits[split].y[job.splits[split].test])
    return right


def assert_same(ours, theirs):
    np.testing.assert_array_equal(ours.labels, theirs.labels)
    if ours.probabilities is not None:
        np.testing.assert_allclose(ours.probabilities, theirs.probabilities, atol=1e-6)


@pytest.mark.filterwarnings("ignore:.*[lL]ine [sS]earch")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", FAMILIES)
def test_the_fast_sweep_agrees_with_the_plain_one(name, kind):
    family, job = job_for(name, kind)
    assert not any(dispatch.why_plain(family, params) for params in job.params)
    records = list(family.solver.sweep(job))
    fast, plain = predictions(records), predictions(plain_sweep(for_the_oracle(family, job)))
    if unsettled := [(record.split, record.setting) for record in records if record.unsettled]:
        # Where many intercepts are optimal libsvm's is arbitrary, so only the rest of its solution must agree.
        assert all(job.params[s]["class_weight"] and job.params[s]["C"] < 1e4 for _, s in unsettled)
        own = predictions(plain_sweep(job))
        for key in unsettled:
            assert fast[key].decisions.ndim == 2 or np.ptp(fast[key].decisions - plain[key].decisions) < 2e-3
            plain[key] = own[key]

    assert fast.keys() == plain.keys()
    if name in TO_TOLERANCE:
        assert np.abs(hits(job, fast) - hits(job, plain)).max() <= 1
        return
    for key, ours in fast.items():
        assert_same(ours, plain[key])
        if name in ("ridge", "lda", "sgd"):
            np.testing.assert_allclose(ours.decisions, plain[key].decisions, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("name", FAMILIES)
def test_the_fitted_model_is_the_swept_one_and_survives_storing(name):
    family, job = job_for(name, "multiclass")
    split, setting = job.splits[0], job.settings[-1]
    [swept] = predictions(family.solver.sweep(replace(job, splits=[split], settings=[setting]))).values()

    model = stored.loads(stored.dumps(dispatch.fit(family, configured(family.estimator, setting), split, Workers())))

    assert_same(model.predict(split.X_test, Workers()), swept)
    assert_same(model.predict(split.X_test[3:4], Workers()), swept[3:4])


@pytest.mark.parametrize("name", FAMILIES)
def test_threads_change_nothing(name):
    family, job = job_for(name, "multiclass")
    with open_workers(1) as one, open_workers(3) as three:
        alone, together = (predictions(family.solver.sweep(replace(job, workers=each))) for each in (one, three))
    for key, prediction in alone.items():
        np.testing.assert_equal(vars(prediction), vars(together[key]))


@pytest.mark.parametrize("name", FAMILIES)
def test_held_out_labels_are_never_read(name):
    family, job = job_for(name, "binary")
    split = job.splits[0]
    flipped = np.where(np.isin(np.arange(len(split.y)), split.test), 1 - split.y, split.y)
    before, after = (
        predictions(family.solver.sweep(replace(job, splits=[replace(split, y=y)]))) for y in (split.y, flipped)
    )
    for key, prediction in before.items():
        np.testing.assert_equal(vars(prediction), vars(after[key]))


@pytest.mark.parametrize("name", [name for name in FAMILIES if built_in()[name].view.sparse and name != "sgd"])
def test_sparse_rows_score_as_dense_ones(name):
    family, job = job_for(name, "multiclass")
    X = np.maximum(job.splits[0].X, 0)
    dense, sparse = (
        hits(
            job, predictions(family.solver.sweep(replace(job, splits=[replace(split, X=form) for split in job.splits])))
        )
        for form in (X, sp.csr_matrix(X))
    )
    assert np.abs(dense - sparse).max() <= 1

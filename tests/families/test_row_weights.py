"""A row of weight 2 counts as two rows."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import ParameterGrid

from foldwise import ForestClassifier
from foldwise.engine.plain import configured
from foldwise.engine.sweep import EncodedSplit, Job
from foldwise.families import built_in
from foldwise.families.trees import ForestRegressor
from foldwise.solvers.trees.binning import bin_columns
from foldwise.workers import Workers

BALANCED = {"class_weight": [None, "balanced"]}
LIMITS = {"min_samples_split": [2, 12, 0.1], "min_samples_leaf": [1, 5], "random_state": [0]}
CONVERGED = {"alpha": [0.1, 0.01], "tol": [1e-12]}
GRIDS = {
    ("classification", "baseline"): {},
    ("classification", "logistic"): {"C": [0.01, 1], "tol": [1e-10], **BALANCED},
    ("classification", "ridge"): {"alpha": [1.0, 100.0], **BALANCED},
    ("classification", "lda"): {"shrinkage": [0.1, 0.9]},
    ("classification", "qda"): {"shrinkage": [0.1, 0.9]},
    ("classification", "naive-bayes"): {"var_smoothing": [0.1, 1e-9]},
    ("classification", "centroid"): {},
    ("classification", "multinomial-nb"): {},
    ("classification", "bernoulli-nb"): {},
    ("classification", "tree"): {**LIMITS, **BALANCED},
    ("classification", "extra-trees"): {**LIMITS, "n_estimators": [3]},
    ("classification", "adaboost"): {"n_estimators": [4], "random_state": [0]},
    ("regression", "baseline"): {},
    ("regression", "ridge"): {"alpha": [1.0, 100.0]},
    ("regression", "lasso"): CONVERGED,
    ("regression", "elastic-net"): CONVERGED,
    ("regression", "tree"): LIMITS,
    ("regression", "extra-trees"): {**LIMITS, "n_estimators": [3]},
}


def weighted_split(task, seed, rows):
    """Past 256 rows, a column has more values than bins."""
    rng = np.random.default_rng(seed)
    X = np.maximum(rng.normal(1, size=(rows + 50, 4)), 0)
    y = X @ rng.normal(size=4) + rng.normal(size=len(X))
    if task == "classification":
        y = y.argsort().argsort() * (2 + seed % 2) // len(y)
    return EncodedSplit(X, y, np.arange(50, len(y)), np.arange(50), weights=rng.integers(1, 5, len(y)).astype(float))


def scores(prediction):
    return next(
        part for part in (prediction.probabilities, prediction.decisions, prediction.labels) if part is not None
    )


@pytest.mark.parametrize(("task", "name"), GRIDS)
@settings(max_examples=8)
@given(seed=st.integers(0, 1000), rows=st.sampled_from([60, 400]))
def test_whole_weights_give_the_answers_of_repeated_rows(task, name, seed, rows):
    family, split = built_in(task)[name], weighted_split(task, seed, rows)
    repeated = replace(split, train=split.train.repeat(split.weights_train.astype(int)), weights=None)
    job = Job(family.estimator, [split, repeated], list(ParameterGrid(GRIDS[task, name])), scores=True)
    found = {(record.split, record.setting): scores(record.prediction) for record in family.solver.sweep(job)}

    assert family.can.weights
    for at in range(len(job.settings)):
        np.testing.assert_allclose(found[0, at], found[1, at], atol=1e-5)
    model = family.solver.fit(configured(family.estimator, job.settings[-1]), split, Workers())
    np.testing.assert_allclose(scores(model.predict(split.X_test, Workers())), found[1, at], atol=1e-5)


@given(st.integers(0, 1000))
def test_whole_weights_give_the_bins_of_repeated_rows(seed):
    rng = np.random.default_rng(seed)
    X, counts = rng.lognormal(size=(900, 2)).round(2), rng.geometric(0.2, 900)
    weighted, repeated = bin_columns(X, Workers(), counts.astype(float)), bin_columns(X.repeat(counts, 0), Workers())
    np.testing.assert_array_equal(weighted.low, repeated.low)


@pytest.mark.parametrize("kind", [ForestClassifier, ForestRegressor])
@pytest.mark.parametrize(("bootstrap", "weight"), [(False, 2.0**-100), (True, 2.0**-100), (True, 2.0**100)])
def test_light_rows_stay_rows_and_so_do_heavy_ones_in_the_bootstrap(kind, bootstrap, weight):
    split = weighted_split("classification", 0, 100)
    forest = kind(5, min_samples_split=10, min_samples_leaf=2, bootstrap=bootstrap, random_state=0)
    weighted = forest.fit(split.X, split.y, np.full(150, weight)).predict(split.X)
    np.testing.assert_array_equal(weighted, forest.fit(split.X, split.y).predict(split.X))


def test_a_forests_leaves_weigh_their_rows():
    X, y = np.zeros((2000, 1)), np.arange(2000) % 2
    assert ForestClassifier(random_state=0).fit(X, y, 1 + 2 * y).predict_proba(X[:1])[0, 1] == pytest.approx(0.75, 0.01)
    assert ForestRegressor(random_state=0).fit(X, y, 1 + 2 * y).predict(X[:1])[0] == pytest.approx(0.75, 0.01)

"""foldwise's own booster, against scikit-learn's and against what its trees should find."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits, make_friedman1
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingClassifier, HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

from foldwise.families.pair_boosting import PairBoosterClassifier, PairBoosterRegressor

seeded = settings(max_examples=15, deadline=None, derandomize=True)


@pytest.fixture(autouse=True)
def one_thread():
    with threadpool_limits(1):
        yield


def whole_numbers(seed, rows=200):
    rng = np.random.default_rng(seed)
    X = rng.integers(20, size=(rows, 3)).astype(float)
    return X, np.sin(X[:, 0] / 3) + X[:, 1] / 10 + rng.normal(0, 0.3, rows), rng.integers(1, 4, rows)


@seeded
@given(st.integers(0, 1000))
def test_stumps_are_scikit_learns(seed):
    X, y, weights = whole_numbers(seed)
    shared = {"n_estimators": 5, "max_depth": 1, "learning_rate": 0.5}
    ours = PairBoosterRegressor(**shared, max_features=3, reg_lambda=1e-6, pair_searches=0, random_state=seed)
    weights = weights * 1e6  # so that the penalty on a split is as nothing
    theirs = GradientBoostingRegressor(**shared).fit(X, y, weights)
    np.testing.assert_allclose(ours.fit(X, y, weights).predict(X), theirs.predict(X), atol=1e-4)


@seeded
@given(st.integers(0, 1000), st.sampled_from([0, 2, 4]))
def test_a_weight_counts_as_so_many_rows(seed, classes):
    X, y, weights = whole_numbers(seed)
    y = np.argsort(np.argsort(y)) * classes // len(y) if classes else y
    model = (PairBoosterClassifier if classes else PairBoosterRegressor)(
        8, max_depth=2, pair_searches=0, random_state=0
    )
    answers = model.predict_proba if classes else model.predict
    model.fit(X, y, weights)
    weighted = answers(X)
    model.fit(X.repeat(weights, axis=0), y.repeat(weights))
    np.testing.assert_allclose(weighted, answers(X), atol=1e-4)


@pytest.mark.parametrize("scale", [1e-30, 1e40])
def test_the_targets_units_change_nothing(scale):
    X, y, _ = whole_numbers(0)
    model = PairBoosterRegressor(10, random_state=0)
    expected = model.fit(X, y).predict(X)
    np.testing.assert_allclose(model.fit(X, scale * (y + 1e6)).predict(X) / scale - 1e6, expected, atol=1e-4)


def test_it_is_as_accurate_as_scikit_learns_booster():
    for (X, y), ours, theirs in [
        (load_digits(return_X_y=True), PairBoosterClassifier, HistGradientBoostingClassifier(max_iter=20)),
        (make_friedman1(1500, noise=1, random_state=0), PairBoosterRegressor, HistGradientBoostingRegressor()),
    ]:
        found = [each.fit(X[::3], y[::3]).score(X[1::3], y[1::3]) for each in (ours(random_state=0), theirs)]
        assert found[0] >= found[1]


def test_pairs_find_a_ratio():
    X = np.random.default_rng(0).lognormal(0, 2, size=(2000, 6))
    y = X[:, 1] / X[:, 4] > 1.5
    models = (PairBoosterClassifier(60, pair_searches=searches, random_state=0) for searches in (0, 1))
    without, paired = (1 - model.fit(X[:500], y[:500]).score(X[500:], y[500:]) for model in models)
    assert paired < without / 3


def test_a_mostly_constant_column_joins_no_pair():
    rng = np.random.default_rng(0)
    X = rng.lognormal(size=(400, 4))
    X[rng.random(400) < 0.7, 2] = 0
    [step] = PairBoosterRegressor(1, pair_searches=1, random_state=0).fit(X, X[:, 2] * X[:, 0]).model_.derived
    assert set(step.pairs[:, 1:].ravel()) <= {0, 1, 3}


def test_gaps_extremes_and_constant_columns_are_taken():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=300), rng.normal(size=300) * 1e300, np.zeros(300), np.full(300, np.nan)])
    y = rng.random(300) < 0.5
    X[y, 0] = np.nan
    assert PairBoosterClassifier(30, random_state=0).fit(X[:200], y[:200]).score(X[200:], y[200:]) == 1
    constant = PairBoosterClassifier(5).fit(X[:, 2:], y).predict_proba(X[:, 2:])
    np.testing.assert_allclose(constant[:, 1], y.mean(), atol=1e-4)

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from foldwise import ForestClassifier
from foldwise.data.encoding.encoder import fit_encoder
from foldwise.data.encoding.view import View
from foldwise.data.load import load
from foldwise.data.options import Selection
from foldwise.families import built_in
from foldwise.families.trees import ForestRegressor
from foldwise.solvers.trees.binning import BINS, bin_columns
from foldwise.workers import Workers
from tests.real_tables import TARGETS


def one_tree(**params):
    return ForestClassifier(1, max_features=None, bootstrap=False, random_state=0, **params)


@given(st.integers(0, 1000), st.integers(2, 5), st.integers(1, 8), st.sampled_from([None, "balanced"]))
def test_a_stump_is_as_pure_as_scikit_learns(seed, classes, leaf, class_weight):
    rng = np.random.default_rng(seed)
    X, y = rng.poisson(rng.uniform(0.2, 30, 4), (120, 4)), rng.integers(0, classes, 120)
    params = {"max_depth": 1, "min_samples_leaf": leaf, "class_weight": class_weight}
    weights = 1 / np.bincount(y)[y] if class_weight else np.ones(120)
    ours, theirs = (
        weights @ tree.fit(X, y).predict_proba(X)[np.arange(120), y]
        for tree in (one_tree(**params), DecisionTreeClassifier(**params))
    )
    assert ours == pytest.approx(theirs, rel=1e-6)


@given(st.integers(0, 1000), st.sampled_from(["best", "random"]), st.sampled_from([1e-30, 1, 1e30]))
def test_a_full_tree_fits_distinct_rows_exactly(seed, splitter, scale):
    rng = np.random.default_rng(seed)
    X, y = scale * rng.normal(size=(200, 3)), rng.integers(0, 3, 200)
    assert one_tree(splitter=splitter).fit(X, y).score(X, y) == 1


@given(st.integers(0, 1000), st.integers(1, 3), st.integers(1, 8), st.sampled_from([0, 0.1]), st.booleans())
def test_a_regression_tree_is_scikit_learns(seed, depth, leaf, fraction, weighted):
    rng = np.random.default_rng(seed)
    X = rng.poisson(rng.uniform(0.2, 30, 4), (120, 4))
    y, weights = 1e6 + X[:, 0] + rng.standard_t(3, 120), rng.lognormal(size=120) if weighted else None
    params = {"max_depth": depth, "min_samples_leaf": 1 if weighted else leaf, "min_weight_fraction_leaf": fraction}
    ours, theirs = (
        tree.fit(X, y, sample_weight=weights).score(X, y, sample_weight=weights)
        for tree in (ForestRegressor(1, bootstrap=False, random_state=0, **params), DecisionTreeRegressor(**params))
    )
    assert ours == pytest.approx(theirs, abs=1e-4)


@given(st.integers(0, 1000), st.sampled_from(["best", "random"]), st.sampled_from([1e-30, 1, 1e30]))
def test_a_full_regression_tree_gives_back_its_targets_beside_a_wild_one(seed, splitter, scale):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(200, 3)), scale * np.append(rng.normal(size=199), 1e5)
    tree = ForestRegressor(1, bootstrap=False, splitter=splitter, random_state=seed).fit(X, y)
    np.testing.assert_allclose(tree.predict(X), y, rtol=0, atol=1e-9 * np.ptp(y))


@given(st.integers(0, 1000), st.integers(2, 4), st.sampled_from([0.5, 1.0]))
def test_adaboost_on_stumps_is_scikit_learns(seed, classes, rate):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 8, (400, 3))
    y = (X @ rng.normal(size=3) + rng.normal(size=400)).argsort().argsort() * classes // 400
    family = built_in()["adaboost"]
    ours = clone(family.estimator).set_params(n_estimators=8, learning_rate=rate, random_state=0)
    np.testing.assert_allclose(
        ours.fit(X, y).predict_proba(X), family.solver.sklearn_equivalent(ours).fit(X, y).predict_proba(X), atol=1e-6
    )


@given(st.integers(0, 1000), st.sampled_from(["best", "random"]), st.booleans())
def test_one_useful_column_is_found_among_constant_ones(seed, splitter, bootstrap):
    rng = np.random.default_rng(seed)
    X, y = np.zeros((60, 40)), np.arange(60) % 2
    X[:, rng.integers(40)] = y
    forest = ForestClassifier(3, max_features=1, splitter=splitter, bootstrap=bootstrap, random_state=seed)
    np.testing.assert_array_equal(forest.fit(X, y).predict_proba(X)[:, 1], y)


def test_a_cut_lies_midway_between_the_values_in_its_node():
    assert one_tree().fit([[0], [1], [9], [10]], [0, 0, 1, 1]).predict([[4.9], [5.1]]).tolist() == [0, 1]


@given(st.integers(0, 1000), st.integers(1, 3000))
def test_every_value_lies_in_its_bin(seed, rows):
    X = np.random.default_rng(seed).lognormal(size=(rows, 2)).round(3).astype(np.float32)
    binned = bin_columns(X, Workers())
    assert binned.counts.max() <= BINS
    by_column, by_row = binned.codes.reshape(2, -1)
    codes = by_column.reshape(2, rows)
    assert (np.take_along_axis(binned.low, codes, 1) <= X.T).all()
    assert (np.take_along_axis(binned.high, codes, 1) >= X.T).all()
    np.testing.assert_array_equal(by_row.reshape(rows, 2), codes.T)


def test_common_values_keep_their_own_bins_beside_a_long_tail():
    column = np.concatenate([np.repeat([0, 1, 2], 3000), np.arange(3, 3003)])
    assert bin_columns(column[:, np.newaxis], Workers()).codes[[0, 3000, 6000, 9000]].tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("file", TARGETS)
def test_accuracy_equals_scikit_learns_on_real_tables(real_data, file):
    data = load(real_data / "tables" / file, selection=Selection(target=TARGETS[file], rows=2000, groups="none"))
    X = fit_encoder(data.features, data.y, View("unscaled"))[1]
    for name in ("tree", "forest", "extra-trees", "adaboost"):
        family, gaps = built_in()[name], []
        for seed in range(6):
            train, test, y_train, y_test = train_test_split(X, data.y, test_size=0.5, random_state=seed)
            ours = clone(family.estimator).set_params(random_state=seed)
            ours.set_params(n_estimators=min(ours.n_estimators, 25))
            scores = [
                model.fit(train, y_train).score(test, y_test)
                for model in (ours, family.solver.sklearn_equivalent(ours))
            ]
            gaps.append(scores[0] - scores[1])
        assert abs(np.mean(gaps)) <= 0.002 + 4 * np.std(gaps, ddof=1) / np.sqrt(len(gaps)), name


@pytest.mark.parametrize("table", ["bike_sharing", "concrete", "diamonds"])
def test_error_equals_scikit_learns_on_real_tables(real_data, table):
    X = pd.read_csv(real_data / "suite" / f"{table}.csv.gz", nrows=1000)
    y, X = X.pop("target").to_numpy(float), pd.get_dummies(X).to_numpy(float)
    for name in ("tree", "forest", "extra-trees"):
        family, gaps = built_in("regression")[name], []
        for seed in range(6):
            train, test, y_train, y_test = train_test_split(X, y, test_size=0.5, random_state=seed)
            ours = clone(family.estimator).set_params(random_state=seed)
            ours.set_params(n_estimators=min(ours.n_estimators, 15))
            models = ours, family.solver.sklearn_equivalent(ours)
            gaps.append(np.subtract(*(model.fit(train, y_train).score(test, y_test) for model in models)))
        assert abs(np.mean(gaps)) <= 0.002 + 4 * np.std(gaps, ddof=1) / np.sqrt(len(gaps)), name

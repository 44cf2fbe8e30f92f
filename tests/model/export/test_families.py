"""Every built-in family's file gives its model's answers, on rows that it has not seen."""

import numpy as np
import pytest

from foldwise.engine.family import Shape
from foldwise.families import built_in
from foldwise.model.estimators import TableClassifier, TableRegressor

pytestmark = pytest.mark.filterwarnings("ignore:.*categor")

REFUSED = {"tabicl"}
BRIEF = {"n_estimators": 8, "max_iter": 3}


def fitted(name, X, y, **settings):
    is_regression = y.dtype.kind == "f"
    family = built_in("regression" if is_regression else "classification")[name]
    if why := family.can.why_unsuitable(Shape(len(y), X.shape[1], 2, non_negative=True)):
        pytest.skip(why)
    brief = {} if "svm" in name else {key: BRIEF[key] for key in BRIEF.keys() & family.estimator.get_params()}
    return (TableRegressor if is_regression else TableClassifier)(name, brief | settings, n_jobs=1).fit(X, y)


def labelled(score, classes):
    return np.array(list("abc"))[np.searchsorted(np.quantile(score, np.arange(1, classes) / classes), score)]


def new_rows(X):
    X = X[400:].copy()
    X.loc[X.index[::7], ["colour", "town"]] = "never seen"
    X.loc[X.index[::9], ["size", "store"]] = np.nan
    return X


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", sorted(built_in().keys() - REFUSED))
def test_every_family_of_classes(name, classes, shop, assert_agrees):
    X, score = shop
    assert_agrees(fitted(name, X[:400], labelled(score, classes)[:400]), new_rows(X))


@pytest.mark.parametrize("name", sorted(built_in("regression").keys() - REFUSED))
def test_every_family_of_numbers(name, shop, assert_agrees):
    X, score = shop
    assert_agrees(fitted(name, X[:400], 500 + 30 * score[:400]), new_rows(X))


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("catboost", {"n_estimators": 200, "depth": 3, "one_hot_max_size": 4, "max_ctr_complexity": 3}),
        ("xgboost", {"n_estimators": 30, "max_cat_to_onehot": 1, "gamma": 0.5}),
        ("boosting", {"n_estimators": 30, "max_cat_to_onehot": 1, "min_child_samples": 2}),
        ("pair-boosting", {"n_estimators": 100}),
        ("knn", {"weights": "distance"}),
        ("svm", {"decision_function_shape": "ovr"}),
        ("mlp", {"batch_norm": True, "dropout": 0.2}),
    ],
)
def test_settings_that_change_a_models_form(name, settings, shop, assert_agrees):
    X, score = shop
    assert_agrees(fitted(name, X[:400], labelled(score, 3)[:400], **settings), new_rows(X))


def test_a_machine_whose_large_terms_cancel(shop, assert_agrees):
    X, score = shop
    assert_agrees(fitted("svm", X[:400], score[:400], C=1000, gamma=0.001), new_rows(X))

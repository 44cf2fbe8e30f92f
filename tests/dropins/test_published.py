"""Figures from two tutorials, as scikit-learn gives them."""

import numpy as np
from sklearn import model_selection
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from examples import cross_validation as iris
from foldwise import GridSearchCV


def test_logistic_regression_on_iris_under_each_scheme():
    scores = iris.schemes()
    assert scores["hold-out"].round(4).tolist() == [0.8684]
    assert scores["five stratified folds"].round(4).tolist() == [1, 0.9667, 0.9333, 0.9, 1]
    assert scores["three plain folds"].tolist() == [0, 0, 0]
    assert scores["leave-one-out"].mean().round(4) == 0.9533


def test_every_scheme_gives_scikit_learns_scores(monkeypatch):
    """The published shuffles were unseeded, so they have no figure to repeat."""
    ours = iris.schemes()
    monkeypatch.setattr(iris, "cross_val_score", model_selection.cross_val_score)
    np.testing.assert_equal(ours, iris.schemes())


def test_the_grid_search_on_iris():
    search, test = iris.search(5)
    assert (round(test, 4), round(search.best_score_, 4)) == (0.9737, 0.9731)
    assert search.best_params_ == {"C": 10, "gamma": 0.1}
    assert search.route[0].path == "svm sweep"


def test_the_nested_search_on_iris():
    assert iris.nested().round(4).tolist() == [0.9667, 1, 0.9667, 0.9667, 1]


def test_the_svm_table_on_breast_cancer():
    X, y = load_breast_cancer(return_X_y=True)
    search = GridSearchCV(SVC(), {"C": [0.01, 1, 100, 10000], "gamma": [0.0001, 0.01, 1]}, cv=3).fit(scale(X), y)
    pairs = zip(search.cv_results_["mean_test_score"], search.cv_results_["std_test_score"], strict=True)
    assert [f"{mean:.3f} ({2 * std:.3f})" for mean, std in pairs] == [
        *("0.627 (0.003)", "0.627 (0.003)", "0.627 (0.003)"),
        *("0.745 (0.046)", "0.965 (0.020)", "0.631 (0.007)"),
        *("0.967 (0.022)", "0.968 (0.009)", "0.631 (0.007)"),
        *("0.967 (0.010)", "0.956 (0.013)", "0.631 (0.007)"),
    ]
    assert str(search.route) == "36 fits by svm sweep"

"""The families that score each class on its own: the discrete naive Bayes pair and the nearest mean."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_digits
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.naive_bayes import BernoulliNB, MultinomialNB

import foldwise
from foldwise.engine.sweep import EncodedSplit
from foldwise.families import built_in
from foldwise.workers import Workers

BAYES = {"multinomial-nb": MultinomialNB, "bernoulli-nb": BernoulliNB}


@pytest.mark.parametrize("name", BAYES)
def test_test_rows_are_ranked_by_their_odds_and_not_by_their_length(name):
    rng, y = np.random.default_rng(0), np.arange(600) % 2
    X = rng.poisson(rng.lognormal(size=(600, 1)) * np.where(np.arange(20) % 2 == y[:, np.newaxis], 1.3, 0.8))
    models, test = {name: (name, {"alpha": [1.0]})}, (X[300:], y[300:])
    result = foldwise.compare(X[:300], y[:300], models=models, test=test, metric="roc-auc", jobs=1)
    expected = roc_auc_score(y[300:], BAYES[name]().fit(X[:300], y[:300]).predict_proba(X[300:])[:, 1])
    assert result.leaderboard.score[0] == pytest.approx(expected, abs=1e-3)


def test_the_delivered_model_is_calibrated_as_the_study_says():
    X, y = load_digits(return_X_y=True)
    result = foldwise.compare(X[::2], y[::2], models="multinomial-nb", metric="log-loss", cv=3, repeats=1, jobs=1)
    delivered = log_loss(y[1::2], result.best_estimator_.predict_proba(X[1::2]))
    assert delivered == pytest.approx(-result.leaderboard.score[0], abs=0.1)


@pytest.mark.parametrize("name", BAYES)
def test_naive_bayes_keeps_the_contract(name):
    foldwise.check_family(built_in()[name])


@given(st.integers(0, 1000), st.integers(2, 4))
def test_a_centroids_score_is_how_much_nearer_it_is_than_the_others(seed, classes):
    X, y, rows = np.random.default_rng(seed).normal(5, size=(40, 3)), np.arange(40) % classes, np.arange(40)
    family = built_in()["centroid"]
    scores = family.solver.fit(family.estimator, EncodedSplit(X, y, rows, rows), Workers()).predict(X, Workers())
    distances = np.column_stack([np.square(X - X[y == c].mean(axis=0)).sum(axis=1) for c in range(classes)])
    np.testing.assert_allclose(scores.decisions, (distances.mean(axis=1, keepdims=True) - distances) / 2, atol=1e-9)

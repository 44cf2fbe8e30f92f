import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.datasets import load_wine, make_friedman1
from sklearn.metrics import log_loss, mean_squared_error, r2_score
from sklearn.model_selection import ParameterGrid
from sklearn.utils.estimator_checks import parametrize_with_checks

from foldwise import stored
from foldwise.engine.family import Shape
from foldwise.engine.plain import plain_sweep
from foldwise.engine.sweep import EncodedSplit, Job
from foldwise.families import network
from foldwise.families.network import TableNetworkClassifier, TableNetworkRegressor
from foldwise.workers import Workers

X, y = load_wine(return_X_y=True)
SPLIT = EncodedSplit(X, y, np.arange(0, len(y), 2), np.arange(1, len(y), 2))


WEIGHTS = np.random.default_rng(0).integers(1, 5, len(y))
SMALL = {"hidden_layer_sizes": (16, 16, 16), "dropout": 0.1, "batch_size": 32, "max_iter": 20, "random_state": 0}
ESTIMATORS = [TableNetworkClassifier(**SMALL), TableNetworkRegressor(**SMALL)]
each_estimator = pytest.mark.parametrize("estimator", ESTIMATORS, ids=["classes", "numbers"])


def answers(fitted, X):
    return getattr(fitted, "predict_proba", fitted.predict)(X)


def drawn_by_row(estimator):
    reason = "batches and dropout are drawn by row; a test below has neither"
    return {f"check_sample_weight_equivalence_on_{form}_data": reason for form in ("dense", "sparse")}


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=drawn_by_row)
def test_estimator_checks(estimator, check):
    check(estimator)


@each_estimator
def test_without_batches_or_dropout_a_weight_counts_as_copies_of_its_row(estimator):
    estimator = clone(estimator).set_params(dropout=0, batch_size=1000, max_iter=10)
    weighted = answers(estimator.fit(X, y, WEIGHTS), X)
    np.testing.assert_allclose(weighted, answers(estimator.fit(X.repeat(WEIGHTS, 0), y.repeat(WEIGHTS)), X), atol=1e-4)
    assert np.abs(weighted - answers(estimator.fit(X, y), X)).max() > 0.01


@each_estimator
def test_weights_far_apart_give_finite_answers(estimator):
    weights = np.where(y == 0, 1e-300, 1.0)
    weights[-1] = 1e30
    assert np.isfinite(answers(clone(estimator).fit(X, y, weights), X)).all()


@pytest.mark.parametrize("weights", [None, WEIGHTS * 1.0], ids=["plain", "weighted"])
@pytest.mark.parametrize("family", network.FAMILIES, ids=["classes", "numbers"])
def test_the_sweep_the_plain_sweep_and_the_stored_model_agree(family, weights):
    split = EncodedSplit(X, y * 1.0 if family.task == "regression" else y, SPLIT.train, SPLIT.test, weights=weights)
    job = Job(clone(family.estimator).set_params(**SMALL), [split], [{"max_iter": 3}, {}], scores=True)
    model = stored.loads(stored.dumps(family.solver.fit(job.estimator, split, Workers())))
    fast, plain = ([vars(record.prediction) for record in run(job)] for run in (family.solver.sweep, plain_sweep))
    np.testing.assert_equal(fast, plain)
    np.testing.assert_equal(fast[-1], vars(model.predict(split.X_test, Workers())))


@pytest.mark.parametrize("hidden", [(16, 16, 16), ()])
def test_the_targets_units_change_nothing(hidden):
    estimator = clone(ESTIMATORS[1]).set_params(hidden_layer_sizes=hidden)
    small, large = (estimator.fit(X, target).predict(X) for target in (y, 1e12 + 1000 * y))
    np.testing.assert_allclose((large - 1e12) / 1000, small, atol=1e-4)
    np.testing.assert_array_equal(estimator.fit(X, np.full(len(y), 7.0)).predict(X), 7)


@each_estimator
@pytest.mark.parametrize("kind", ["wide", "sparse", "constant columns", "ten rows"])
def test_awkward_tables_are_learned(estimator, kind):
    random, y = np.random.default_rng(0), np.arange(20 if kind == "ten rows" else 200) // 2 % 2
    X = y[:, None] + random.normal(0, 0.2, (len(y), 3))
    if kind == "wide":
        X = y[:, None] * (np.arange(3000) < 300) + random.normal(size=(len(y), 3000))
    elif kind == "sparse":
        X = sp.csr_array(np.hstack([X, random.random((len(y), 100)) < 0.02]))
    elif kind == "constant columns":
        X = np.hstack([X, np.full((len(y), 5), 1e9)])
    assert clone(estimator).set_params(max_iter=48).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.7


def test_with_only_constant_columns_it_answers_as_the_baseline():
    X, y = np.ones((200, 3)), np.arange(200) % 4 == 0
    for estimator in ESTIMATORS:
        assert answers(clone(estimator).fit(X, y), X[:1]).flat[-1] == pytest.approx(0.25, abs=0.03)


def test_a_hundred_classes_are_learned():
    random, y = np.random.default_rng(0), np.arange(2000) // 2 % 100
    X = random.normal(size=(100, 12))[y] + random.normal(0, 0.3, (2000, 12))
    assert TableNetworkClassifier(random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9


def test_curves_learn_a_column_that_waves():
    X = np.random.default_rng(0).random((1600, 6))
    y = np.sin(8 * np.pi * X[:, 0]) > 0
    curved, plain = (
        TableNetworkClassifier(curves=curves, max_iter=16, random_state=0).fit(X[:800], y[:800]) for curves in (2, 0)
    )
    assert curved.score(X[800:], y[800:]) > 0.9 > plain.score(X[800:], y[800:])


def test_a_table_of_flags_alone_is_learned():
    X = np.random.default_rng(0).integers(2, size=(400, 4))
    y = X[:, 0] ^ X[:, 1]
    assert TableNetworkClassifier(random_state=0).fit(X, y).score(X, y) == 1


def test_a_setting_that_diverges_fails_alone():
    settings = [{"learning_rate_init": 1e30, "weight_decay": 0}, {}]
    wild, tame = network.sweep(Job(TableNetworkClassifier(max_iter=5, random_state=0), [SPLIT], settings))
    assert "diverged" in wild.failure
    assert tame.failure is None


def test_the_last_epochs_losses_are_the_fitted_models():
    estimator = TableNetworkClassifier(max_iter=6, random_state=0)
    training, held_out = network.losses_by_epoch(estimator, SPLIT, Workers())
    estimator.fit(SPLIT.X_train, SPLIT.y_train)
    assert len(training) == len(held_out) == 6
    assert training[-1] == pytest.approx(log_loss(y[::2], estimator.predict_proba(X[::2])), rel=1e-4)
    assert held_out[-1] == pytest.approx(log_loss(y[1::2], estimator.predict_proba(X[1::2])), rel=1e-4)


def test_a_regressions_losses_are_weighted_squared_errors():
    estimator, split = clone(ESTIMATORS[1]), EncodedSplit(X, y * 10.0, SPLIT.train, SPLIT.test, weights=WEIGHTS * 1.0)
    held_out = network.losses_by_epoch(estimator, split, Workers())[1]
    predicted = estimator.fit(split.X_train, split.y_train, split.weights_train).predict(split.X_test)
    assert held_out[-1] == pytest.approx(
        mean_squared_error(split.y[1::2], predicted, sample_weight=WEIGHTS[1::2]), 1e-4
    )


@pytest.mark.parametrize(("noise", "dropout", "least"), [(0, 0, 0.97), (5, 0.2, 0.35)])
def test_the_regression_grid_suits_precise_and_noisy_targets(noise, dropout, least):
    X, y = make_friedman1(3000, 20, noise=noise, random_state=0)
    settings = list(ParameterGrid(network.regression_grid(Shape(1000, 20, 0))))
    job = Job(
        TableNetworkRegressor(random_state=0), [EncodedSplit(X, y, np.arange(1000), np.arange(1000, 3000))], settings
    )
    scores = {record.setting: r2_score(y[1000:], record.prediction.labels) for record in network.sweep(job)}
    best = max(scores, key=scores.get)
    assert settings[best]["dropout"] == dropout
    assert scores[best] > least


def test_a_stored_network_predicts_without_numba(tmp_path):
    (tmp_path / "model").write_bytes(stored.dumps(clone(ESTIMATORS[0]).fit(X, y).model_))
    code = (
        "import sys, numpy, foldwise.solvers.table_network.model; from foldwise import stored, workers;"
        "model = stored.loads(open('model', 'rb').read()); model.predict(numpy.ones((1, 13)), workers.Workers());"
        "sys.exit('numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=False).returncode == 0


def test_it_needs_no_pytorch():
    code = (
        "import sys; from foldwise.families.network import TableNetworkClassifier as Network;"
        "Network().fit([[0], [1], [2]], [0, 1, 1]).predict([[3]]); print('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"

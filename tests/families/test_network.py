import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import parametrize_with_checks

from foldwise.engine.sweep import EncodedSplit, Job
from foldwise.families import network
from foldwise.families.network import TableNetworkClassifier
from foldwise.workers import Workers

X, y = load_wine(return_X_y=True)
SPLIT = EncodedSplit(X, y, np.arange(0, len(y), 2), np.arange(1, len(y), 2))


@parametrize_with_checks([TableNetworkClassifier((16, 16, 16), dropout=0.1, batch_size=32, max_iter=20)])
def test_estimator_checks(estimator, check):
    check(estimator)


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


def test_it_needs_no_pytorch():
    code = (
        "import sys; from foldwise.families.network import TableNetworkClassifier as Network;"
        "Network().fit([[0], [1], [2]], [0, 1, 1]).predict([[3]]); print('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "False\n"

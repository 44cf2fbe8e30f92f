import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_moons
from sklearn.metrics import log_loss

import foldwise
from foldwise.cli import run

X, Y = make_moons(300, noise=0.3, random_state=0)
STUDY = {"models": "logistic,knn,svm,ensemble", "metric": "log_loss", "repeats": 1, "jobs": 1}


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return foldwise.compare(X, Y, **STUDY, out=tmp_path_factory.mktemp("run"))


def test_the_ensemble_wins_by_rule_and_its_settings_are_its_weights(result):
    winner = result.summary()["winner"]
    assert winner["model"] == "ensemble" and sum(winner["settings"].values()) == pytest.approx(1, abs=0.01)
    assert all(name in result.verdict for name in [*winner["settings"], winner["lead"]["over"]])


def test_with_named_models_it_runs_only_when_named():
    assert "ensemble" not in set(foldwise.compare(X, Y, models="lda,knn", repeats=1).leaderboard.model)


def test_each_score_is_that_of_the_held_out_probabilities(result):
    for name, own in result.probabilities.groupby("model"):
        expected = -log_loss(Y[own.row], own[[0, 1]])
        assert result.leaderboard.set_index("model").score[name] == pytest.approx(expected)


def test_every_model_is_stored_as_plain_data_and_opens_the_same(result):
    stored = foldwise.load(result.folder)
    for name in result.leaderboard.model:
        np.testing.assert_array_equal(stored.model(name).predict_proba(X), result.model(name).predict_proba(X))
    for path in result.folder.glob("model*.npz"):
        assert all(name.endswith(".npy") for name in zipfile.ZipFile(path).namelist())
        assert dict(np.load(path, allow_pickle=False))
    with pytest.raises(foldwise.InputError, match=r"It holds .*knn"):
        stored.model("forest")


def test_predict_takes_any_model_of_the_run(result, tmp_path):
    pd.DataFrame(X).to_csv(rows := tmp_path / "rows.csv", index=False, header=False)
    assert run(["predict", str(result.folder), str(rows), "--model", "knn", "--out", str(tmp_path / "out.csv")]) == 0
    np.testing.assert_allclose(
        pd.read_csv(tmp_path / "out.csv").probability_1, result.model("knn").predict_proba(X)[:, 1]
    )


def test_a_repeated_run_sweeps_nothing_again(result, monkeypatch):
    monkeypatch.setattr("foldwise.engine.scheduler.perform", None)
    assert foldwise.compare(X, Y, **STUDY, out=result.folder).summary()["winner"] == result.summary()["winner"]


@pytest.mark.parametrize("name", ["svm", "naive-bayes", "knn", "tree", "ridge", "network"])
def test_probabilities_are_calibrated_under_a_ranking_metric(name):
    def rare(rows, seed):
        rng = np.random.default_rng(seed)
        y = rng.random(rows) < 0.07
        return np.exp(rng.normal(size=(rows, 1)) + 0.3 * rng.normal(size=(rows, 8)) + y[:, np.newaxis]), y

    model = foldwise.compare(*rare(1500, 0), models=name, metric="auc", jobs=1).best_estimator_
    new, truth = rare(10_000, 1)
    shares = model.predict_proba(new)[:, 1]
    assert shares.mean() == pytest.approx(truth.mean(), abs=0.015)
    assert log_loss(truth, shares) < log_loss(truth, np.full(len(truth), truth.mean()))

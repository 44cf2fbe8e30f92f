"""Runs that released versions wrote. The files under format-1 came from that release, and must never be rewritten."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import foldwise
from foldwise import cli
from foldwise.runs.estimators import as_estimator
from foldwise.runs.models import open_model
from foldwise.runs.reader import StoredRun

STORED = Path(__file__).parent / "format-1"
EXPECTED = json.loads((STORED / "expected.json").read_text())


def test_a_later_format_is_refused(tmp_path):
    (tmp_path / "summary.json").write_text('{"format": 99}')
    with pytest.raises(foldwise.InputError, match="format 99"):
        foldwise.load(tmp_path)


@pytest.mark.parametrize("name", ["run", "tune", "rebalanced", "log-loss", "curve", "heads", "rank"])
def test_every_study_of_format_1_opens_whole(name, tmp_path):
    result = foldwise.load(STORED / name)
    assert result.summary() == json.loads((STORED / name / "summary.json").read_text())
    assert result.command.startswith("foldwise") and repr(result) and result.to_markdown()
    page = result.report(tmp_path / "report.html").read_text()
    assert "<table" in page and "Not measured" not in page


def test_held_out_answers_of_format_1_are_kept():
    result = foldwise.load(STORED / "run")
    assert np.mean(result.predictions.truth == result.predictions.svm) == result.leaderboard.score[0]
    assert result.summary()["winner"]["model"] in set(result.probabilities.model)
    shares = result.best_estimator_.predict_proba(pd.read_csv(STORED / "rows.csv"))
    np.testing.assert_allclose(shares, EXPECTED["run"], atol=1e-6)


@pytest.mark.parametrize("name", ["tune", "rebalanced", "log-loss"])
def test_a_winner_of_format_1_predicts_the_same(name, tmp_path):
    model, rows = foldwise.load(STORED / name).best_estimator_, pd.read_csv(STORED / "new.csv")
    np.testing.assert_allclose(model.predict_proba(rows), EXPECTED[name], atol=1e-6)
    assert model.predict(rows).tolist() == EXPECTED[f"{name} labels"]
    assert cli.run(["predict", str(STORED / name), str(STORED / "new.csv"), "--out", str(tmp_path / "out.csv")]) == 0
    assert pd.read_csv(tmp_path / "out.csv").prediction.tolist() == EXPECTED[f"{name} labels"]


@pytest.mark.parametrize("path", sorted(STORED.glob("winners/*")), ids=lambda path: path.name)
def test_every_kind_of_winner_of_format_1_still_predicts(path):
    if path.name in ("mlp", "cnn"):
        pytest.importorskip("torch")
    run = StoredRun(path, {"format": 1, "winner": {"model": path.name}}, None)
    shares = as_estimator(open_model(run.read, path.name, ())).predict_proba(pd.read_csv(STORED / "rows.csv"))
    np.testing.assert_allclose(shares, EXPECTED[path.name], atol=1e-5)


def test_format_1_holds_only_its_winner_and_says_so():
    with pytest.raises(foldwise.InputError, match="It holds"):
        foldwise.load(STORED / "rebalanced").model("baseline")

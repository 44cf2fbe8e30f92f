"""Tables that fool an ordinary search, and the promise that held-out rows have no say in any choice."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import TimeSeriesSplit

import foldwise
from benchmarks.noise import scores_on_noise
from foldwise.cli import run
from foldwise.selection.search import grid_search
from foldwise.stats.metrics import METRICS
from foldwise.studies.compare import field as fields
from foldwise.studies.compare import judging
from foldwise.studies.options import Options
from foldwise.studies.run import open_run
from foldwise.studies.setup import lineup_for, read_problem, with_folds

NEAREST = {"knn": ("knn", {"n_neighbors": [1]})}
TUNED = {"ridge": ("ridge", {"alpha": [1000.0, 0.1]}), "lda": ("lda", {"shrinkage": [0.9, 0.1]})}
ROWS = np.arange(60)
SCHEMES = {
    "stratified": {"repeats": 1},
    "kfold": {"cv": "kfold:4", "repeats": 1},
    "holdout": {"cv": "holdout"},
    "train-val-test": {"cv": "train-val-test"},
    "shuffle": {"cv": "shuffle:2,0.6,0.3"},
    "groups": {"cv": 4, "repeats": 1, "groups": ROWS // 5},
    "leave-one-group-out": {"cv": "loo", "groups": ROWS // 15},
    "time": {"cv": 2, "time": ROWS},
    "splitter": {"cv": TimeSeriesSplit(2)},
}


def table(rows=60, gap=1.0, seed=0):
    y = np.arange(rows) % 2
    return np.random.default_rng(seed).normal(size=(rows, 4)) + gap * y[:, np.newaxis], y


def summary_of(X, y=None, models=("lda", "knn", "tree"), **options):
    return foldwise.compare(X, y, models=models, **{"jobs": 1, "repeats": 1} | options).summary()


def columns_of(summary, kind):
    return [finding["columns"] for finding in summary["findings"] if finding["kind"] == kind]


# A constant answer is faultless on recall or specificity, so no model can beat the baseline there.
BEATABLE = [name for name in METRICS if name not in ("recall", "specificity")]


@pytest.mark.parametrize("scheme", [*SCHEMES, "test"])
@pytest.mark.parametrize("metric", BEATABLE)
def test_every_metric_runs_under_every_scheme(metric, scheme):
    options = SCHEMES.get(scheme, {"test": table(gap=1.5, seed=1)})
    summary = summary_of(*table(gap=1.5), {"ridge": TUNED["ridge"]}, metric=metric, **options)
    winner = json.loads(json.dumps(summary, allow_nan=False))["winner"]
    assert winner["low"] <= winner["score"] <= winner["high"]
    assert winner["score"] > summary["baseline"]["score"]


@pytest.mark.parametrize("metric", [name for name in BEATABLE if METRICS[name].reads != "ranking"])
def test_every_metric_of_single_rows_runs_under_leave_one_out(metric):
    summary = summary_of(*table(12, gap=3), ["centroid"], metric=metric, cv="loo")
    assert summary["validation"]["splits"] == 12
    assert summary["winner"]["score"] > summary["baseline"]["score"]


@pytest.mark.parametrize("metric", ["balanced_accuracy", "f1_macro"])
def test_a_moved_threshold_cannot_read_the_held_out_class_from_the_training_shares(metric):
    models = {"baseline": "baseline", "tree": ("tree", {"min_samples_split": [99]}), "centroid": "centroid"}
    summary = summary_of(np.eye(12), np.arange(12) % 2, models, metric=metric, cv="loo", groups="none")
    assert summary["leaderboard"][0]["score"] <= 0.5


def problem_of(X, y=None, **keywords):
    options = Options.from_keywords(keywords)
    return with_folds(read_problem(X, y, options), options)


def contenders(problem):
    options = Options.from_keywords({"jobs": 1})
    with open_run("compare", problem, {}, options) as run:
        lineup = lineup_for(problem, TUNED | {"ensemble": "ensemble"}, options)
        return list(fields.run_lineup(run, problem, lineup, grid_search).contenders.values())


@pytest.mark.parametrize("scheme", SCHEMES)
def test_held_out_rows_have_no_say_in_their_splits_choices_calibration_or_weights(scheme):
    (X, y), options = table(), {"metric": "balanced_accuracy"} | SCHEMES[scheme]
    problem = problem_of(X, y, **options)
    before, test = contenders(problem), problem.folds.outer[0].split.test

    def changed(X, y):
        other = replace(problem_of(X, y, **options), folds=problem.folds, strata=problem.strata)
        return [(old.prediction, new.prediction) for old, new in zip(before, contenders(other), strict=True)]

    inside = np.isin(ROWS, test)
    for old, new in changed(X, y ^ inside):
        np.testing.assert_equal(vars(new[: len(test)]), vars(old[: len(test)]))
    inside[test[0]] = False
    for old, new in changed(np.where(inside[:, np.newaxis], 50 * X + 9, X), y):
        np.testing.assert_equal(vars(new[:1]), vars(old[:1]))
        assert (new.decisions[1] != old.decisions[1]).all()


@pytest.mark.parametrize("models", [TUNED, TUNED | {"ensemble": "ensemble"}], ids=["single", "ensemble"])
def test_a_test_file_is_opened_after_the_winner_is_trained_and_changes_only_scores(models, tmp_path, monkeypatch):
    (X, y), (X_test, y_test), path = table(), table(seed=1), tmp_path / "test.csv"
    results = []
    for labels in (y_test, 1 - y_test):
        path.write_bytes(b"")

        def write_then_judge(*trained, labels=labels):
            pd.DataFrame(X_test, columns=list("abcd")).assign(y=labels).to_csv(path, index=False)
            return judging.judge(*trained)

        monkeypatch.setattr("foldwise.studies.compare.study.judge", write_then_judge)
        train = pd.DataFrame(X, columns=list("abcd")).assign(y=y)
        results.append(foldwise.compare(train, target="y", models=models, test=path, repeats=1, jobs=1))
    right, flipped = (result.summary()["winner"] for result in results)
    assert (right["model"], right["settings"]) == (flipped["model"], flipped["settings"])
    assert right["score"] == pytest.approx(1 - flipped["score"])
    np.testing.assert_array_equal(*(result.best_estimator_.predict_proba(train) for result in results))


def test_the_winner_of_wide_noise_scores_at_chance_though_the_top_score_is_above_it():
    winner, top, _ = scores_on_noise(40, ["naive-bayes", "knn", "centroid"], repeats=1, jobs=1).mean(axis=0)
    assert winner <= 0.52
    assert top > winner + 0.01


def test_oversampled_noise_scores_at_chance():
    X, y = table(300, gap=0)[0], (np.arange(300) < 50).astype(int)
    rows = np.repeat(np.arange(300), np.where(y, 5, 1))
    summary = summary_of(X[rows], y[rows])
    assert columns_of(summary, "copied-rows")
    assert summary["winner"]["score"] == pytest.approx(0.5, abs=0.08)
    assert not summary["baseline"]["beaten"]
    assert summary_of(X[rows], y[rows], groups="none")["winner"]["score"] > 0.8


def test_sorted_noise_with_row_numbers_scores_at_chance():
    frame = pd.DataFrame(table(300, gap=0)[0], columns=list("abcd")).assign(n=range(300), y=np.repeat([0, 1], 150))
    summary = summary_of(frame, target="y")
    assert list(summary["data"]["left_out"]) == ["n"]
    assert summary["winner"]["score"] == pytest.approx(0.5, abs=0.08)
    assert summary_of(frame, target="y", keep="n")["winner"]["score"] > 0.95


def test_natural_repeats_are_not_grouped():
    rng = np.random.default_rng(0)
    answers = rng.random((2000, 3)) < 0.5
    y = (answers.sum(axis=1) > 1) ^ (rng.permutation(2000) < 200)
    summary = summary_of(pd.DataFrame(np.where(answers, "yes", "no"), columns=list("abc")), y)
    assert summary["winner"]["score"] == pytest.approx(0.9, abs=0.005)


def test_titanic_scores_the_same_with_its_target_recoded(real_data):
    frame = pd.read_csv(real_data / "tables" / "titanic.csv")
    leaky = frame.assign(Boat=frame["Survived"].map({0: "no", 1: "yes"}))
    without, with_leak = (summary_of(each, target="Survived") for each in (frame, leaky))
    assert with_leak["winner"] == without["winner"]
    assert columns_of(with_leak, "leak") == [["Boat"]]


def test_parkinsons_subjects_are_apart_at_both_levels(real_data):
    path = real_data / "tables" / "parkinsons.csv"
    subjects = pd.read_csv(path)["name"].str.rsplit("_", n=1).str[0].to_numpy()
    problem = problem_of(path, target="status")
    assert problem.data.summary()["groups"]["count"] == len(set(subjects)) == 32
    assert not any(set(subjects[split.train]) & set(subjects[split.test]) for split in problem.folds.splits)
    scores = [summary_of(path, None, NEAREST, target="status", repeats=None, groups=g) for g in ("none", None)]
    assert [each["winner"]["score"] for each in scores] == pytest.approx([0.94, 0.74], abs=0.03)


@pytest.mark.parametrize(
    ("name", "target"),
    [("adult.csv.gz", "income"), ("telco_churn.csv", "Churn"), ("airline_satisfaction.csv.gz", "satisfaction")],
)
def test_tables_of_independent_rows_get_no_grouping(real_data, capsys, name, target):
    assert run(["inspect", str(real_data / "tables" / name), "--target", target, "--json"]) == 0
    assert "groups" not in json.loads(capsys.readouterr().out)["data"]


def test_mammography_gets_balanced_folds(real_data):
    problem = problem_of(real_data / "tables" / "mammography.csv", target="class")
    counts = [np.bincount(problem.data.y[outer.split.test]) for outer in problem.folds.outer]
    assert np.ptp(counts, axis=0).max() <= 1

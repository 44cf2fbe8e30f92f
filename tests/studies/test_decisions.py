import inspect
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn import metrics
from sklearn.base import clone

import foldwise
from foldwise.data.options import Reading, Selection
from foldwise.problem.goal import read_pairs
from foldwise.stats.thresholds import thresholds
from foldwise.studies.compare.permutation import shuffled
from foldwise.studies.options import Protocol, Running

QUICK = {"models": "lda,naive-bayes,ensemble", "repeats": 1, "jobs": 1}


def customers(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("abc")).assign(sex=rng.choice(["f", "m"], rows))
    return X, np.where(rng.random(rows) < expit(1.5 * X.a - X.b - 1.5), "left", "stayed")


NEW_X, NEW_Y = customers(20_000, seed=1)


@pytest.mark.parametrize("models", ["lda,naive-bayes,ensemble", "linear-svm", "naive-bayes"])
def test_costs_give_a_decision_near_the_best_in_hindsight(models, tmp_path):
    result = foldwise.compare(*customers(1500), **QUICK | {"models": models}, cost={"left": 5}, out=tmp_path)
    model, winner = foldwise.load(tmp_path).best_estimator_, result.summary()["winner"]
    left, wrong = NEW_Y == "left", model.predict(NEW_X) != NEW_Y
    cost = np.sum(wrong * np.where(left, 5, 1))
    table = thresholds(left, model.predict_proba(NEW_X)[:, 0])
    assert cost <= 1.03 * np.min(5 * table.missed + table.false_alarms)
    assert winner["low"] < -cost / len(left) < winner["high"]
    assert winner["threshold"] == pytest.approx(1 / 6)
    counts = winner["per_1000_rows"]
    assert 5 * counts["missed"] + counts["false_alarms"] == pytest.approx(-1000 * winner["score"])
    assert np.mean(clone(model).fit(*customers(1500)).predict(NEW_X) == model.predict(NEW_X)) > 0.999


def test_a_frame_of_costs_is_read_by_its_labels():
    frame = pd.DataFrame({"stayed": [0, 5], "left": [1, 0]}, index=["stayed", "left"])
    by_frame, by_text = (foldwise.compare(*customers(300), **QUICK, cost=each).summary() for each in (frame, "left=5"))
    assert by_frame["costs"] == by_text["costs"] == [[0, 5], [1, 0]]
    assert by_frame["winner"] == by_text["winner"]


@pytest.mark.parametrize(("name", "floor"), [("recall", 0.9), ("precision", 0.7), ("specificity", 0.95)])
def test_a_floor_is_kept_and_no_more(name, floor):
    result = foldwise.compare(*customers(3000), **QUICK, at_least={name: floor})
    flagged, left = result.best_estimator_.predict(NEW_X) == "left", NEW_Y == "left"
    reached = {"recall": flagged[left], "precision": left[flagged], "specificity": ~flagged[~left]}[name].mean()
    assert reached == pytest.approx(floor, abs=0.035)
    assert result.summary()["winner"]["metrics"][name]["high"] > floor


def test_floors_that_cannot_all_be_kept_are_named():
    result = foldwise.compare(*customers(600), **QUICK, at_least="recall=0.99,precision=0.99")
    assert "floor-missed" in [finding["kind"] for finding in result.findings]


def test_several_metrics_come_from_the_same_answers():
    f2 = metrics.make_scorer(metrics.fbeta_score, beta=2, pos_label="left")
    result = foldwise.compare(*customers(400), **QUICK, metric=["auc", "recall", "brier", "kappa", f2])
    held_out, shares = result.predictions, result.probabilities
    for record in result.summary()["leaderboard"]:
        answers, left = held_out[record["model"]], shares[shares.model == record["model"]].left
        scores = [each["score"] for each in record["metrics"].values()]
        assert scores[0] == record["score"]
        assert scores[1:] == pytest.approx(
            [
                metrics.recall_score(held_out.truth, answers, pos_label="left"),
                -metrics.brier_score_loss(held_out.truth == "left", left),
                metrics.cohen_kappa_score(held_out.truth, answers),
                metrics.fbeta_score(held_out.truth, answers, beta=2, pos_label="left"),
            ]
        )


def test_subgroups_and_a_rival_are_scored_on_the_winners_rows():
    X, y = customers(1000)
    X = X.assign(old_score=-X.a)
    result = foldwise.compare(X, y, **QUICK, by="sex", against="old_score")
    summary, held_out = result.summary(), result.predictions
    right = (held_out.truth == held_out.ensemble).groupby(X.sex.to_numpy()[held_out.row]).mean()
    assert {each["name"]: each["score"] for each in summary["subgroups"]["sex"]} == pytest.approx(right.to_dict())
    [rival] = summary["against"]
    assert rival["score"] == pytest.approx(metrics.roc_auc_score(y == "left", X.a), abs=0.005)
    assert rival["real"] and rival["p"] < 0.01 and rival["lead"]["low"] > 0
    assert "old_score" not in summary["data"]["features"]


def test_a_permutation_test_tells_signal_from_noise():
    X, y = customers(120)
    tests = [
        foldwise.compare(X, each, models="lda", metric="auc", repeats=1, jobs=1, permutations=19).summary()
        for each in (y, np.roll(y, 7))
    ]
    assert [each["permutations"]["count"] for each in tests] == [19, 19]
    assert tests[0]["permutations"]["p"] == 1 / 20 < tests[1]["permutations"]["p"]


@given(st.lists(st.integers(1, 4), min_size=2, max_size=20), st.integers(0, 99))
def test_a_shuffle_gives_each_group_the_targets_of_one_other(sizes, seed):
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    data = type("Rows", (), {"y": groups, "groups": groups, "time": None})
    donors = pd.Series(groups[shuffled(data, rng)]).groupby(groups)
    assert (donors.nunique() == 1).all() and donors.first().is_unique


@given(st.lists(st.tuples(st.booleans(), st.integers(1, 9), st.integers(1, 3)), min_size=1, max_size=30))
def test_the_counts_at_a_threshold_are_those_of_the_rows_above_it(rows):
    positive, tenths, weights = map(np.array, zip(*rows, strict=True))
    table = thresholds(positive, tenths / 10, weights)
    for threshold, found, alarms in zip(table.thresholds, table.found, table.false_alarms, strict=True):
        flagged = tenths / 10 > threshold
        assert (found, alarms) == (weights[flagged & positive].sum(), weights[flagged & ~positive].sum())


def test_a_label_may_hold_the_signs_that_separate_pairs():
    assert read_pairs([">=50K=5", "a, b=2", "x=1,y=3"], "--cost", "") == [(">=50K", 5), ("a, b", 2), ("x", 1), ("y", 3)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cost": "5"}, "a name and a number"),
        ({"cost": {"gone": 5}}, "gone"),
        ({"cost": {"left": -1}}, "from 0 up"),
        ({"at_least": {"recall": 90}}, "such as 0.9"),
        ({"at_least": {"auc": 0.9}}, "recall, precision"),
        ({"metric": "cost"}, "--cost"),
    ],
)
def test_a_bad_wish_names_its_remedy(options, message):
    with pytest.raises(foldwise.InputError, match=message):
        foldwise.compare(*customers(100), **options)


@pytest.mark.parametrize("study", [foldwise.compare, foldwise.tune, foldwise.curve, foldwise.heads])
def test_every_option_is_a_real_keyword(study):
    parameters = inspect.signature(study).parameters
    options = {each.name for group in (Protocol, Running, Selection, Reading) for each in fields(group)}
    assert options <= parameters.keys() and "options" not in parameters


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [("scoring", "metric"), ("random_state", "seed"), ("n_jobs", "jobs"), ("sample_weight", "weights")],
)
def test_scikit_learns_words_get_the_right_hint(theirs, ours):
    with pytest.raises(TypeError, match=f'Did you mean "{ours}"'):
        foldwise.compare("iris", **{theirs: 1})


def test_an_interval_allows_for_the_chance_in_a_floors_threshold():
    result = foldwise.compare(*customers(600), **QUICK, at_least={"recall": 0.9})
    reported, held_out = result.summary()["winner"]["metrics"]["specificity"], result.predictions
    cleared = held_out.ensemble[held_out.truth == "stayed"] == "stayed"
    at_a_fixed_threshold = 2 * 1.96 * np.sqrt(1.75 * cleared.var() / len(cleared))
    assert reported["high"] - reported["low"] > 1.5 * at_a_fixed_threshold


def test_a_metric_that_the_test_rows_leave_undefined_is_refused_by_name(tmp_path):
    X = np.random.default_rng(0).normal(size=(120, 3))
    y, test = X.sum(axis=1) > 0.5, (X[:30] + 0.5, np.zeros(30, bool))
    with pytest.raises(foldwise.InputError, match="recall is undefined"):
        foldwise.compare(X, y, models="lda", metric="recall", test=test, out=tmp_path)

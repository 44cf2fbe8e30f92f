import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.datasets import load_wine, make_classification
from sklearn.model_selection import GridSearchCV, KFold, PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import foldwise
from foldwise.engine.family import Abilities
from foldwise.families import built_in
from tests.tables import mixed, without_times

QUICK = {"models": ["lda", "tree"], "repeats": 1}


class Breaks(ClassifierMixin, BaseEstimator):
    """Fails when asked to: always, or once it has more than `rows` rows."""

    def __init__(self, rows=0):
        self.rows = rows

    def fit(self, X, y):
        if len(y) > self.rows:
            raise RuntimeError("asked to fail")
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return np.repeat(self.classes_[0], len(X))


def test_a_pipeline_scores_exactly_as_in_scikit_learns_nested_search():
    X, y = load_wine(return_X_y=True)
    X, y = X[:175, :4], y[:175]  # equal folds, so that pooling hits and averaging folds agree
    pipeline, grid = make_pipeline(StandardScaler(), SVC()), {"svc__C": [0.11, 1.3, 17], "svc__gamma": [0.02, 0.9]}

    result = foldwise.compare(X, y, models={"mine": (pipeline, grid)}, repeats=1, groups="none")

    ours = result.predictions.sort_values("row")
    folds = ours.split.to_numpy()
    for fold in range(5):
        train = folds != fold
        search = GridSearchCV(pipeline, grid, cv=PredefinedSplit(folds[train]), scoring=count_hits)
        np.testing.assert_array_equal(ours.mine[~train], search.fit(X[train], y[train]).predict(X[~train]))
    assert result.leaderboard.score[0] == pytest.approx(np.mean(ours.mine == y))
    final = GridSearchCV(pipeline, grid, cv=PredefinedSplit(folds), scoring=count_hits).fit(X, y)
    np.testing.assert_array_equal(result.best_estimator_.predict(X), final.predict(X))


def count_hits(estimator, X, y):
    return np.sum(estimator.predict(X) == y)


@pytest.fixture(scope="module")
def everything():
    return foldwise.compare(*mixed(160), models="all", repeats=1, jobs=2)


def test_every_family_runs_on_a_mixed_table(everything):
    board = everything.leaderboard.set_index("model")
    assert set(board.index) | set(everything.summary()["skipped"]) == {
        "ensemble",
        *(name for name, each in built_in().items() if not each.extra),
    }
    assert board.failure.isna().all() and board.score.is_monotonic_decreasing
    assert (board.low <= board.score).all() and (board.score <= board.high).all()
    assert (board.fit_seconds > 0).all() and (board.predict_seconds_per_row > 0).all()
    assert board.score.iloc[0] > 0.85 > 0.65 > board.score["baseline"]
    assert json.loads(json.dumps(everything.summary(), allow_nan=False)) == everything.summary()


def test_results_do_not_depend_on_the_number_of_threads(everything):
    alone = foldwise.compare(*mixed(160), models="all", repeats=1, jobs=1)
    assert without_times(alone.summary()) == without_times(everything.summary())
    X, _ = mixed(50, seed=1)
    np.testing.assert_array_equal(alone.best_estimator_.predict_proba(X), everything.best_estimator_.predict_proba(X))


def test_a_familys_score_does_not_depend_on_its_company(everything):
    alone = foldwise.compare(*mixed(160), models=["forest"], repeats=1)
    pd.testing.assert_series_equal(alone.predictions.forest, everything.predictions.forest)


def test_a_failed_family_has_a_cause_and_no_score():
    result = foldwise.compare(*mixed(100), models={"broken": Breaks(), "lda": "lda"}, repeats=1)
    good, broken = result.summary()["leaderboard"]
    assert good["score"] > 0.8 and broken["score"] is None and "asked to fail" in broken["failure"]
    assert "asked to fail" in repr(result)


@pytest.mark.parametrize("rows", [0, 70], ids=["on every split", "on the outer splits only"])
def test_a_failed_setting_leaves_the_others(rows):
    result = foldwise.compare(*mixed(100), models={"some": (Breaks(), {"rows": [rows, 1000]})}, repeats=1)
    assert result.leaderboard.settings[0] == {"rows": 1000}
    assert "asked to fail" in next(each for each in result.findings if each["kind"] == "failed-settings")["message"]


@pytest.mark.parametrize("rows", [0, 90], ids=["in the search", "in the last fit"])
def test_nothing_running_is_an_error(rows):
    with pytest.raises(foldwise.NothingRan, match="broken: RuntimeError: asked to fail"):
        foldwise.compare(*mixed(100), models={"broken": Breaks(rows), "baseline": "baseline"}, repeats=1)


def test_a_quadratic_family_is_capped_and_says_so(monkeypatch):
    sizes, knn = [], built_in()["knn"]

    def sweep(job):
        sizes.extend((len(job.settings) > 2, len(split.train)) for split in job.splits)
        return knn.solver.sweep(job)

    monkeypatch.setitem(
        built_in(), "knn", replace(knn, can=Abilities(max_rows=50), solver=replace(knn.solver, sweep=sweep))
    )
    result = foldwise.compare(*mixed(400), models=["knn"], repeats=1)
    assert set(sizes) == {(True, 50), (False, 200)}
    assert result.leaderboard.note[0] == "tuned on 50 rows, trained on 200"
    assert len(result.predictions) == 400 and len(result.best_estimator_.delivered_.members[0].model.y) == 200


def test_a_capped_family_is_scored_again_on_a_sample_but_tested_on_every_row(monkeypatch):
    held_out, knn = set(), built_in()["knn"]

    def sweep(job):
        held_out.update(len(split.test) for split in job.splits if len(split.train) == 200)
        return knn.solver.sweep(job)

    monkeypatch.setitem(
        built_in(), "knn", replace(knn, can=Abilities(max_rows=50), solver=replace(knn.solver, sweep=sweep))
    )
    monkeypatch.setattr("foldwise.selection.evaluation.RESCORED_ROWS", 30)
    monkeypatch.setattr("foldwise.selection.evaluation.BLEND_ROWS", 30)
    assert len(foldwise.compare(*mixed(400), models=["knn"], repeats=1).predictions) == 400
    assert {size % 80 for size in held_out} == {30, 2 * 30}  # a fit serves one or two inner splits, and any outer ones


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("kind", [SVC, foldwise.SVMClassifier])
def test_a_polynomial_kernel_on_huge_values_ends_with_a_finding(kind):
    X, y = make_classification(60, 4, flip_y=0.3, random_state=0)
    result = foldwise.compare(1e5 + 1e4 * X, y, models={"poly": kind(kernel="poly", gamma=1.0)}, cv="train-val-test")
    assert "iteration-cap" in [finding["kind"] for finding in result.findings]


@pytest.mark.parametrize(
    "form", [np.asarray, sp.csr_matrix, sp.coo_array, pd.DataFrame, pl.DataFrame, np.ndarray.tolist]
)
def test_every_container_gives_the_same_result(form):
    X, y = make_classification(80, 6, random_state=0)
    result, expected = foldwise.compare(form(X), y, **QUICK), foldwise.compare(X, y, **QUICK)
    assert without_times(result.summary()["leaderboard"]) == without_times(expected.summary()["leaderboard"])
    np.testing.assert_allclose(result.best_estimator_.predict_proba(form(X)), expected.best_estimator_.predict_proba(X))


def test_wide_sparse_rows_reach_every_family():
    y = np.arange(120) % 2
    X = sp.hstack(
        [
            sp.random_array((120, 30_000), density=0.0003, rng=0),
            np.outer(y, [1, 2, 3]) * (np.arange(120) < 110)[:, None],
        ]
    )
    board = foldwise.compare(X, y, models="logistic,svm,knn,lda,tree,boosting", cv="holdout").leaderboard
    assert board.failure.isna().all() and board.score.max() > 0.85


def test_the_library_writes_nothing_and_leaves_global_state_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (X, y), state = mixed(100), np.random.get_state()  # noqa: NPY002
    before = X.copy()
    foldwise.compare(X, y, models="forest,boosting,sgd,adaboost", cv="holdout")
    assert list(tmp_path.iterdir()) == []
    np.testing.assert_equal(np.random.get_state(), state)  # noqa: NPY002
    pd.testing.assert_frame_equal(X, before)


def test_the_winner_is_an_ordinary_estimator():
    X, y = mixed(200)
    winner = foldwise.compare(X, y, **QUICK).best_estimator_
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(winner)).predict(X), winner.predict(X))
    np.testing.assert_array_equal(clone(winner).fit(X, y).predict(X), winner.predict(X))
    assert np.mean(cross_val_predict(winner, X, y, cv=3) == y) > 0.8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": ["smv"]}, 'no family "smv"'),
        ({"models": []}, "No model was named"),
        ({"models": {"a": SVC}}, "nor an instance"),
        ({"models": {"a": ("svm", {"c": [1]})}}, 'no parameter "c"'),
        ({"models": {"a": ("svm", {"C": 1})}}, "lists of values"),
        ({"models": {"a": ("svm", {"C": range(1, 1000), "gamma": range(1000)})}}, "999,000 settings"),
        ({"budget": "soon"}, "not a time"),
        ({"jobs": 0}, "--jobs"),
        ({"seed": -1}, "--seed"),
    ],
)
def test_bad_options_name_their_cause(options, message):
    with pytest.raises(foldwise.InputError, match=message):
        foldwise.compare("iris", **options)


def test_a_misspelt_option_gets_a_suggestion():
    with pytest.raises(TypeError, match='Did you mean "metric"'):
        foldwise.compare("iris", metrics="f1")


def test_a_splitter_overrules_inferred_groups_but_not_given_ones():
    X, y = mixed(60)
    X, y, splitter = pd.concat([X, X], ignore_index=True), np.tile(y, 2), KFold(4)
    result = foldwise.compare(X, y, models="lda", cv=splitter)
    assert result.predictions.split.tolist() == np.repeat(range(4), 30).tolist()
    assert {"groups", "split-groups"} & {finding["kind"] for finding in result.findings} == {"split-groups"}
    with pytest.raises(foldwise.InputError, match="on both sides"):
        foldwise.compare(X, y, models="lda", cv=splitter, groups="id")


def test_the_baseline_is_known_by_what_it_is_and_not_by_its_name():
    summary = foldwise.compare("iris", models={"baseline": "lda", "guess": "baseline"}, repeats=1).summary()
    assert summary["baseline"]["model"] == "guess" and summary["baseline"]["beaten"]


def test_test_rows_that_copy_training_rows_are_scored_apart():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 5)), rng.integers(2, size=400)
    models = {"nearest": ("knn", {"n_neighbors": [1]})}
    winner = foldwise.compare(X[:300], y[:300], models=models, test=(X[200:], y[200:]), repeats=1).summary()["winner"]
    assert winner["score"] < 0.62
    assert winner["with_shared_rows"]["score"] == pytest.approx((1 + winner["score"]) / 2)

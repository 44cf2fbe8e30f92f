from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.datasets import load_digits, make_moons

import foldwise
from foldwise.engine import dispatch
from foldwise.engine.family import Abilities
from foldwise.families import built_in
from foldwise.model.refit import Cost, refit
from foldwise.problem.dealing import Dealer
from foldwise.report.trends import curve_verdict, growth
from foldwise.studies.curve.subsets import choose_sizes, nested_subsets
from tests.tables import mixed, without_times

X, y = load_digits(return_X_y=True)
TRAIN, TEST = (X[:1200], y[:1200]), (X[1200:], y[1200:])


@pytest.fixture(scope="module")
def digits():
    return foldwise.curve(*TRAIN, test=TEST, models="svm,lda,forest", sizes=[100, 400], time_sklearn=True)


def test_each_point_is_its_estimators_score_on_the_test_rows(digits):
    assert len(digits.table) == 6
    for point in digits.table.itertuples():
        rows, estimator = digits.training_rows(point.rows), digits.estimator(point.model, point.rows)
        assert len(rows) == point.rows and estimator.settings == point.settings
        assert estimator.score(*TEST) == clone(estimator).fit(X[rows], y[rows]).score(*TEST) == point.score
        assert point.low < point.score < point.high
        assert point.fit_seconds > 0 and point.scikit_learn["predict_seconds_per_row"] > 0


def test_effects_give_the_best_score_for_each_value(digits):
    point = digits.table.query("model == 'svm' and rows == 400").iloc[0]
    assert max(point.effects["C"], key=lambda each: each["score"])["value"] == point.settings["C"]


def test_the_test_labels_change_no_choice(digits):
    blind = foldwise.curve(*TRAIN, test=(TEST[0], TEST[1][::-1]), models="svm,lda,forest", sizes=[100, 400])
    ours, theirs = (each.table.sort_values(["model", "rows"]) for each in (digits, blind))
    assert ours.settings.tolist() == theirs.settings.tolist() and theirs.score.max() < 0.2


def test_a_size_is_not_capped(monkeypatch):
    monkeypatch.setitem(built_in(), "knn", replace(built_in()["knn"], can=Abilities(max_rows=20)))
    assert foldwise.curve(X, y, models="knn", sizes=[1000]).table.score[0] > 0.95


def test_repeats_widen_the_interval_by_the_spread_between_subsets():
    moons = {"models": "knn", "sizes": [20], "test": make_moons(4000, noise=0.3, random_state=1)}
    once, often = (
        foldwise.curve(*make_moons(500, noise=0.3, random_state=0), repeats=r, **moons).table for r in (1, 6)
    )
    assert (often.high - often.low)[0] > 2 * (once.high - once.low)[0]


def test_an_overtaking_is_found_and_told():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(6000, 6))
    labels = rows.sum(axis=1) + 1.5 * (rows[:, 0] ** 2 - 1) > 0
    result = foldwise.curve(
        rows, labels, models={"lda": "lda", "knn": ("knn", {"n_neighbors": [15]})}, sizes=[30, 4000]
    )
    assert result.summary()["overtakings"] == [{"model": "knn", "overtakes": "lda", "after": 30, "by": 4000}]
    words = " ".join(curve_verdict(result.summary()))
    assert "Between 30 and 4,000 rows knn overtakes lda." in words and "More data is still helping" in words


def test_growth_is_the_power_of_the_rows():
    assert growth([{"rows": n, "fit_seconds": 3 * n**2} for n in (10, 30, 100)], "fit_seconds") == pytest.approx(2)


def test_a_stored_curve_grows_by_sizes_and_families(tmp_path, monkeypatch):
    whole = foldwise.curve(*mixed(300), models="lda,tree", sizes=[50, 200]).summary()
    foldwise.curve(*mixed(300), models="lda", sizes=[50], out=tmp_path)
    sweeps, sweep = [], dispatch.sweep
    monkeypatch.setattr(dispatch, "sweep", lambda family, job: sweeps.append(job) or sweep(family, job))
    foldwise.curve(*mixed(300), models="lda,tree", sizes=[50, 200], out=tmp_path)
    assert without_times(foldwise.load(tmp_path).summary()) == without_times(whole) and len(sweeps) == 15


def test_a_family_that_fails_at_one_size_keeps_the_others():
    table = foldwise.curve(X, y, models={"knn": ("knn", {"n_neighbors": [50]})}, sizes=[40, 200]).table
    assert "more than the 32 training rows" in table.failure[0] and table.score.isna().tolist() == [True, False]


@given(st.integers(0, 1000), st.sampled_from(["plain", "groups", "time"]))
def test_subsets_are_nested_and_respect_classes_groups_and_time(seed, kind):
    rng = np.random.default_rng(seed)
    labels, other, pool = rng.choice(3, 400, p=[0.6, 0.3, 0.1]), rng.integers(0, 60, 400), np.arange(50, 400)
    dealer = Dealer(labels, other if kind == "groups" else None, other if kind == "time" else None, rng)
    small, large = nested_subsets(dealer, pool, [40, 200])
    rest = np.setdiff1d(pool, large)
    assert (len(small), len(large)) == (40, 200) and set(small) < set(large) < set(pool)
    if kind == "plain":
        assert np.abs(np.bincount(labels[small], minlength=3) - np.bincount(labels[pool]) * 40 / 350).max() <= 1
    elif kind == "groups":
        assert len(np.intersect1d(other[large], other[rest])) <= 1
    else:
        assert other[rest].max() <= other[large].min()


def test_default_sizes_double_up_to_the_rows():
    assert choose_sizes(None, 60_000, 10) == [1250, 2500, 5000, 10_000, 20_000]
    assert choose_sizes(None, 112, 3) == [28, 56, 112]


@pytest.mark.parametrize("sizes", ["100,many", [5], [5000], [0.5], []])
def test_bad_sizes_are_refused(sizes):
    with pytest.raises(foldwise.InputError, match="--sizes"):
        foldwise.curve(X, y, sizes=sizes)


def test_a_curve_has_the_findings_of_a_comparison():
    models = {"tiny": ("svm", {"C": [1e-6, 1e-5, 1e-4]})}
    X, y = np.random.default_rng(0).normal(size=(200, 3)), np.arange(200) % 4 == 0
    assert "one-class" in [each["kind"] for each in foldwise.curve(X, y, models=models, sizes=[100]).findings]


def test_a_point_that_was_not_measured_is_refused(digits):
    with pytest.raises(foldwise.InputError, match=r"sizes are \[100, 400\]"):
        digits.training_rows(200)
    with pytest.raises(foldwise.InputError, match='no score for "knn" at 100 rows'):
        digits.estimator("knn", 100)


def test_scikit_learns_times_are_medians_as_ours_are(monkeypatch):
    seconds = iter([1, 90, 2, 20, 3, 10])  # ours and theirs in turn

    def refit_in_set_time(*arguments):
        return replace(refit(*arguments), cost=Cost(next(seconds), 1e-6))

    monkeypatch.setattr("foldwise.studies.curve.points.refit", refit_in_set_time)
    [point] = foldwise.curve(X, y, models="lda", sizes=[100], repeats=3, time_sklearn=True).summary()["curve"]
    assert (point["fit_seconds"], point["scikit_learn"]["fit_seconds"]) == (2, 20)


def test_the_methods_name_a_random_search(tmp_path):
    page = foldwise.curve(X, y, models="lda", sizes=[100], trials=2).report(tmp_path / "curve.html").read_text("utf-8")
    assert "random search of up to 2 settings" in page and "grid search" not in page

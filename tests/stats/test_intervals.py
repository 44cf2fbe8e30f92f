from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from foldwise.arrays import Prediction
from foldwise.stats.intervals import HeldOut, Scored, beats, difference, standard_error, tied_with_best, wilson
from foldwise.stats.metrics import METRICS

Y = np.arange(200) % 2


def held_out(y=Y, kind="folds", repeats=1, units=None):
    rows, repeat = np.tile(np.arange(len(y)), repeats), np.repeat(range(repeats), len(y))
    splits = 5 * repeat + (0 if kind == "single" else rows * 5 // len(y))
    return HeldOut(rows, y[rows], splits, repeat, rows if units is None else units[rows], kind)


def wrong_on(entries, rows, metric="accuracy"):
    return Scored(entries, METRICS[metric], Prediction(entries.y ^ np.isin(entries.rows, rows)))


def giving(entries, chances, metric):
    return Scored(entries, METRICS[metric], Prediction.from_probabilities(np.column_stack([1 - chances, chances])))


def width(interval):
    return interval.high - interval.low


@pytest.mark.parametrize("hits", [0, 7, 40])
def test_wilson_is_scipys(hits):
    expected = stats.binomtest(hits, 40).proportion_ci(method="wilson")
    assert wilson(hits / 40, 40, stats.norm.ppf(0.975)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("kind", "repeats", "inflation"),
    [("single", 1, 1), ("folds", 1, 1.75), ("folds", 5, 1.45), ("leave-one-out", 1, 2)],
)
def test_accuracy_is_as_sure_as_its_distinct_rows_allow(kind, repeats, inflation):
    interval = wrong_on(held_out(kind=kind, repeats=repeats), range(40)).interval()
    expected = wilson(0.8, 200 / inflation, stats.t.ppf(0.975, 199))
    assert (interval.value, interval.low, interval.high) == pytest.approx((0.8, *expected), abs=1e-3)


@pytest.mark.parametrize("errors", [0, 4])
def test_groups_that_err_together_count_once(errors):
    grouped = wrong_on(held_out(units=np.arange(200) // 10), range(10 * errors))
    one_row_each = wrong_on(held_out(Y[:20]), range(errors))
    assert vars(grouped.interval()) == pytest.approx(vars(one_row_each.interval()))


def test_a_score_over_unequal_groups_has_the_delete_one_jackknifes_variance():
    groups = np.repeat(range(6), [80, 50, 30, 20, 10, 10])
    scored = wrong_on(held_out(kind="single", units=groups), np.r_[:30, 170:185])
    hits = scored.prediction.labels == Y
    moves = np.array([hits[groups != group].mean() - hits.mean() for group in range(6)])
    assert scored.held_out.variance(scored.influences) == pytest.approx(5 / 6 * moves @ moves)
    assert scored.held_out.effective_units == pytest.approx(200**2 / 10_400)


def test_a_faultless_small_class_is_not_taken_for_certain():
    y = (np.arange(1000) < 10).astype(int)
    interval = wrong_on(held_out(y, "single"), [999], "balanced_accuracy").interval()
    assert interval.low < (1 + 0.85) / 2  # at a recall of 0.85, ten hits in ten come one time in five


def test_log_loss_allows_for_a_certain_mistake_that_has_not_happened_yet():
    entries, certain = held_out(), np.where(np.arange(200) < 100, Y, 0.5)
    bold, careful = (giving(entries, each, "neg_log_loss") for each in (certain, certain.clip(0.02, 0.98)))
    certain[0] = 1
    assert bold.interval().low < giving(entries, certain, "neg_log_loss").score < careful.interval().low


@pytest.mark.parametrize("metric", METRICS)
@given(seed=st.integers(0, 999), rows=st.integers(10, 60), skill=st.sampled_from([-9, 0, 0.3, 9]))
def test_an_interval_holds_its_score_within_the_metrics_range(metric, seed, rows, skill):
    entries = held_out(Y[:rows], repeats=2)
    chances = np.random.default_rng(seed).random(2 * rows) + skill * (entries.y - 0.5)
    interval = giving(entries, chances.clip(0, 1), metric).interval()
    assert METRICS[metric].least <= interval.low <= interval.value <= interval.high <= (metric != "neg_log_loss")
    assert 0 < width(interval) < np.inf


def test_differences_are_paired():
    entries = held_out()
    best, alike, unlike = (wrong_on(entries, rows) for rows in (range(40), range(52), range(100, 152)))
    near, far = difference(best, alike), difference(best, unlike)
    assert near.value == far.value == pytest.approx(0.06)
    assert far.low < 0 < near.low
    assert difference(alike, best).high == pytest.approx(-near.low)
    assert width(difference(best, best)) == 0 < width(difference(best, replace(best)))


def test_an_auc_difference_is_no_surer_than_the_corrected_resampled_t_test():
    entries = held_out()
    first, second = (giving(entries, chances, "roc_auc") for chances in (Y, np.where(entries.splits == 0, 1 - Y, Y)))
    assert standard_error(first, second) == pytest.approx(np.std([1, 0, 0, 0, 0], ddof=1) * np.sqrt(1 / 5 + 1 / 4))


def test_one_test_set_is_judged_by_mcnemars_exact_test():
    entries, p = held_out(kind="single"), stats.binomtest(3, 15, alternative="less").pvalue
    first, second = wrong_on(entries, range(3)), wrong_on(entries, range(3, 15))
    assert beats(first, second, 1.01 * p)
    assert not beats(first, second, 0.99 * p)
    assert not beats(second, first, 0.99)


def test_more_rivals_need_a_clearer_lead():
    entries = held_out()
    errors = {"best": 40, "close": 48, "poor": 90}
    models = {name: wrong_on(entries, range(count)) for name, count in errors.items()}
    assert tied_with_best(models) == {"best"}
    assert tied_with_best(models | dict.fromkeys("abcdefgh", models["poor"])) == {"best", "close"}

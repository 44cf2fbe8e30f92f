from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from foldwise.arrays import Prediction
from foldwise.stats.bounds import wilson
from foldwise.stats.held_out import HeldOut
from foldwise.stats.intervals import Scored, beats, difference, standard_error, tied_with_best
from foldwise.stats.metrics import METRICS, choose_metric, cost_metric

Y = np.arange(200) % 2


def held_out(y=Y, kind="folds", repeats=1, units=None):
    rows, repeat = np.tile(np.arange(len(y)), repeats), np.repeat(range(repeats), len(y))
    splits = 5 * repeat + (0 if kind == "single" else rows * 5 // len(y))
    return HeldOut(rows, y[rows], splits, repeat, rows if units is None else units[rows], kind)


def wrong_on(entries, rows, metric="accuracy"):
    return Scored(entries, METRICS[metric], Prediction(entries.y ^ np.isin(entries.rows, rows)))


def giving(entries, chances, metric):
    return Scored(entries, METRICS[metric], Prediction.from_probabilities(np.column_stack([1 - chances, chances])))


def variance(scored):
    return np.sum(scored.metric.measure(scored.held_out, scored.prediction).deviations ** 2)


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
    assert variance(scored) == pytest.approx(5 / 6 * moves @ moves)
    assert scored.held_out.support(np.zeros(200, int)).units == pytest.approx(200**2 / 10_400)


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
    ranges = {
        "matthews_corrcoef": (-1, 1),
        "cohen_kappa": (-1, 1),
        "neg_log_loss": (-np.inf, 0),
        "neg_brier_score": (-1, 0),
    }
    least, most = ranges.get(metric, (0, 1))
    assert least <= interval.low <= interval.value <= interval.high <= most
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


@pytest.mark.parametrize("name", ["balanced_accuracy", "f1_macro", "roc_auc", "average_precision", "recall_macro"])
@pytest.mark.parametrize("rows_a_unit", [1, 10])
def test_a_lead_that_rests_on_a_tiny_class_is_not_real(name, rows_a_unit):
    units = np.arange(400) // rows_a_unit
    y = np.where(units == 0, 2, np.arange(400) % 2)
    y[80] = 2 if rows_a_unit == 1 else y[80]
    entries, metric = held_out(y, units=units), choose_metric(name, y, np.arange(3))
    finds, misses = (Scored(entries, metric, Prediction.from_probabilities(np.eye(3)[labels])) for labels in (y, y % 2))
    assert finds.score - misses.score > 0.1
    assert difference(finds, misses).low < 0
    assert tied_with_best({"finds": finds, "misses": misses}) == {"finds", "misses"}


def test_a_tiny_class_does_not_hide_a_lead_in_a_metric_that_it_barely_moves():
    y = np.where(np.arange(400) < 2, 2, np.arange(400) % 2)
    metric = choose_metric("mcc", y, np.arange(3))
    good, poor = (Scored(held_out(y), metric, Prediction(np.where(np.arange(400) < n, 0, y))) for n in (20, 80))
    assert beats(good, poor, 0.01)


def test_auc_varies_when_each_fold_has_one_positive():
    y = (np.arange(200) % 40 == 0).astype(int)
    chances, placements = np.arange(200) % 40 / 40, np.array([1, 1, 1, 0, 0])
    chances[y == 1] = placements
    assert variance(giving(held_out(y), chances, "roc_auc")) == pytest.approx(placements.var(ddof=1) / 5, rel=0.3)


@pytest.mark.parametrize(("metric", "rows"), [("recall", 20), ("specificity", 180), ("precision", 26), ("npv", 174)])
def test_a_rate_is_as_sure_as_the_rows_that_it_is_a_share_of(metric, rows):
    scored = wrong_on(held_out((np.arange(200) < 20).astype(int), "single"), range(16, 30), metric)
    interval = scored.interval()
    expected = wilson(scored.score, (rows - 1) ** 2 / rows * 200 / 199, stats.t.ppf(0.975, rows - 1))  # the jackknife's
    assert (interval.low, interval.high) == pytest.approx(expected)


def test_precision_is_unknown_when_nothing_is_flagged_but_can_be_beaten():
    entries = held_out()
    silent, useful = wrong_on(entries, np.flatnonzero(Y), "precision"), wrong_on(entries, range(20), "precision")
    assert vars(silent.interval()) == {"value": 0, "low": 0, "high": 1}
    assert beats(useful, silent, 0.01)


def test_a_cost_allows_for_a_costly_miss_that_has_not_happened_yet():
    y = (np.arange(500) < 10).astype(int)
    interval = Scored(held_out(y, "single"), cost_metric([[0, 1], [100, 0]]), Prediction(y)).interval()
    assert interval.value == interval.high == 0
    assert -1 < interval.low < -100 * 2.5 / 500  # if 2.5 misses in ten are expected, none are seen one time in 18


@pytest.mark.parametrize("metric", [*METRICS.values(), cost_metric([[0, 1], [5, 0]])], ids=lambda metric: metric.name)
def test_whole_weights_are_repeated_rows_in_one_unit(metric):
    rng = np.random.default_rng(0)
    chances, weights = (rng.random(200) + 0.4 * Y) / 1.4, rng.integers(4, size=200)
    answers, copies = (
        Prediction.from_probabilities(np.column_stack([1 - chances, chances])),
        np.repeat(range(200), weights),
    )
    weighted = Scored(replace(held_out(), weights=weights), metric, answers)
    repeated = Scored(replace(held_out().within(copies), rows=np.arange(len(copies))), metric, answers[copies])
    assert weighted.score == pytest.approx(repeated.score)
    assert weighted.by_split == pytest.approx(repeated.by_split)
    assert variance(weighted.within(weights > 0)) == pytest.approx(variance(repeated))
    if metric.name != "average_precision":  # whose lower end counts the positive rows, and would count copies
        assert width(weighted.interval()) == pytest.approx(width(repeated.interval()), rel=0.06)
    rescaled = replace(weighted, held_out=replace(held_out(), weights=weights * 1e-9))
    assert vars(rescaled.interval()) == pytest.approx(vars(weighted.interval()))


def test_weighted_rows_are_not_counted_alike_by_mcnemars_test():
    entries = held_out(kind="single")
    heavy = replace(entries, weights=np.where(np.arange(200) == 0, 19.0, 1.0))
    assert beats(wrong_on(entries, [0]), wrong_on(entries, range(1, 21)), 0.01)
    assert not beats(wrong_on(heavy, [0]), wrong_on(heavy, range(1, 21)), 0.01)


def test_a_subgroup_is_scored_as_if_it_were_alone():
    entries = held_out(repeats=2)
    part, alone = (
        wrong_on(entries, range(10)).within(entries.rows < 50),
        wrong_on(held_out(Y[:50], repeats=2), range(10)),
    )
    assert part.score == pytest.approx(0.8)
    assert vars(part.interval()) == pytest.approx(vars(alone.interval()))


@pytest.mark.parametrize("metric", ["recall", "roc_auc"])
@pytest.mark.parametrize("mask", [Y == 0, Y == 2])
def test_a_subgroup_without_positives_has_no_score(metric, mask):
    part = giving(held_out(), Y * 0.9, metric).within(mask)
    assert np.isnan(list(vars(part.interval()).values())).all()
    assert np.isnan(difference(part, replace(part)).low)


def test_a_class_of_two_rows_may_be_learned_better_from_both():
    y = np.where(np.arange(200) < 2, 2, Y)
    metric = choose_metric("balanced_accuracy", y, np.arange(3))
    folds, single = (held_out(y, kind).support(metric.strata(y, Prediction(y))) for kind in ("folds", "single"))
    assert (folds.undertrained, single.undertrained) == pytest.approx(((1 / 2 - 1 / 5) / 3, 0))
    assert Scored(held_out(y), metric, Prediction(Y)).interval().high == pytest.approx(0.883 + 0.1, abs=1e-3)

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.calibration import calibration_curve

from foldwise.arrays import Prediction
from foldwise.report.measure import named
from foldwise.report.pages import classes, numbers
from foldwise.report.pages.answers import Answers
from foldwise.report.pages.grids import Grid, grid_charts
from foldwise.report.pages.probabilities import probability_charts
from foldwise.report.pages.rank import cliques
from foldwise.stats.held_out import HeldOut


def held_out(y, weights=None):
    rows, zeros = np.arange(len(y)), np.zeros(len(y), int)
    return HeldOut(rows, y, zeros, zeros, rows, "single", weights)


def answers(count, rows=2000, positive=None):
    rng = np.random.default_rng(0)
    shares = rng.dirichlet(np.full(count, 0.5), rows)
    y = (shares.cumsum(axis=1) < rng.random((rows, 1))).sum(axis=1)
    labels = [f"c{each}" for each in range(count)]
    return Answers("it", labels, held_out(y), Prediction.from_probabilities(shares), positive)


def number_answers(rows):
    rng = np.random.default_rng(0)
    predicted = rng.normal(size=rows)
    prediction = Prediction(predicted, bounds=predicted[:, np.newaxis] + [-1.645, 1.645])
    return Answers("it", [], held_out(predicted + rng.normal(size=rows)), prediction)


def weighted_and_repeated(given):
    weights = 1 + (given.y > given.y.mean()) * np.random.default_rng(1).integers(4, size=len(given.y))
    rows = np.repeat(range(len(weights)), weights)
    repeated = replace(given, held_out=held_out(given.y[rows]), prediction=given.prediction[rows])
    return replace(given, held_out=held_out(given.y, weights.astype(float))), repeated


REGRESSION = {
    "data": {"target": "y", "target_range": {"sd": 1.4}},
    "winner": {"prediction_interval": {"coverage": 0.9}},
}


def test_a_weight_counts_as_so_many_rows_in_every_chart_of_classes():
    def drawn(given):
        [table] = classes.threshold_table(given, {"winner": {"threshold": 0.3}, "costs": [[0, 1], [5, 0]]})
        lines = [chart.lines[-1] for chart in probability_charts(given)]
        curves = [(line.label, np.round([line.x, line.y], 9).tolist()) for line in lines]
        return classes.confusion(given).texts, classes.class_scores(given).texts, table.rows, curves

    weighted, repeated = weighted_and_repeated(answers(2, positive=1))
    assert drawn(weighted) == drawn(repeated) != drawn(answers(2, positive=1))


def test_a_weight_counts_as_so_many_rows_in_every_chart_of_numbers():
    weighted, repeated = (
        [*numbers.error_charts(each, REGRESSION)] for each in weighted_and_repeated(number_answers(600))
    )
    assert weighted[1].lines[-1].y == pytest.approx(repeated[1].lines[-1].y)
    assert [span.cells for span in weighted[2].spans] == [span.cells for span in repeated[2].spans]
    assert len({line.width for line in weighted[0].lines if line.dots == "cloud"}) > 1


def test_the_models_own_threshold_is_marked_with_its_counts_lift_and_cost():
    given = answers(2, positive=0)
    [table] = classes.threshold_table(given, {"winner": {"threshold": 0.3}, "costs": [[0, 5], [1, 0]]})
    flagged, true = given.prediction.probabilities[:, 0] > 0.3, given.y == 0
    row = dict(zip(table.headers, map(float, table.rows[table.marked]), strict=True))
    assert (row["above"], row["flagged"]) == (0.3, pytest.approx(1000 * flagged.mean(), abs=0.5))
    assert row["lift"] == pytest.approx(true[flagged].mean() / true.mean(), abs=0.05)
    assert row["cost"] == pytest.approx(1000 * np.mean(5 * (true & ~flagged) + (flagged & ~true)), abs=0.5)


def test_many_rows_are_drawn_as_a_sample_that_keeps_the_largest_error():
    given = number_answers(20_000)
    _, residuals, coverage = numbers.error_charts(given, REGRESSION)
    assert len(residuals.lines[0].x) <= numbers.MOST_DOTS
    assert np.abs(residuals.lines[0].y).max() == np.abs(given.y - given.prediction.labels).max()
    assert [span.value for span in coverage.spans] == pytest.approx([0.9] * 5, abs=0.015)


def test_counts_and_class_scores_agree_with_scikit_learn():
    given = answers(4)
    pair = given.y, given.prediction.labels
    assert np.array_equal(np.array(classes.confusion(given).texts, int), metrics.confusion_matrix(*pair))
    expected = np.transpose(metrics.precision_recall_fscore_support(*pair, average=None)[:3])
    assert np.array(classes.class_scores(given).texts, float) == pytest.approx(expected, abs=0.005)


def test_curves_agree_with_scikit_learn_for_the_positive_class():
    given = answers(2, positive=0)
    pair = given.y == 0, given.prediction.probabilities[:, 0]
    calibration, roc, precision = (chart.lines[-1] for chart in probability_charts(given))
    assert roc.label == f"it: pooled area {metrics.roc_auc_score(*pair):.3f}"
    assert np.trapezoid(roc.y, roc.x) == pytest.approx(metrics.roc_auc_score(*pair), abs=0.002)
    assert precision.label == f"it: pooled average precision {metrics.average_precision_score(*pair):.3f}"
    expected = calibration_curve(*pair, n_bins=10, strategy="uniform")
    assert np.array([calibration.y, calibration.x]) == pytest.approx(np.array(expected))


def test_very_many_classes_are_cut_to_those_that_matter():
    given = answers(50)
    assert classes.confusion(given).shades.shape == (30, 30)
    assert list(probability_charts(given))[1].legend[0].label == "47 better classes"


def test_a_heat_map_takes_the_best_of_other_parameters_and_marks_the_choice():
    settings = [{"a": a, "b": b, "c": c} for a in (10, None, 2) for b in ("x", "y") for c in (0, 1)]
    scores = np.arange(12) / 100
    scores[:2] = np.nan
    [heat] = grid_charts(Grid(settings, scores, 11, named("accuracy")), "title", "name")
    assert (heat.rows, heat.columns, heat.marked) == (["2", "10", "None"], ["x", "y"], (0, 1))
    assert heat.texts == [["0.090", "0.110"], ["failed", "0.030"], ["0.050", "0.070"]]


def test_one_parameter_gives_a_curve_and_none_gives_nothing():
    [plot] = grid_charts(Grid([{"C": 10}, {"C": 0.1}], np.array([0.9, 0.7]), 0, named("accuracy")), "title", "name")
    assert (plot.lines[0].y, plot.marked) == ([0.7, 0.9], (1, 0.9))
    assert not list(grid_charts(Grid([{"C": 1}], np.array([0.9]), 0, named("accuracy")), "title", "name"))


@given(st.sets(st.sampled_from(list(combinations("abcdef", 2)))))
def test_bars_join_exactly_the_longest_runs_without_a_difference(differing):
    runs = [(a, b) for a, b in combinations(range(6), 2) if not differing & set(combinations("abcdef"[a : b + 1], 2))]
    longest = [run for run in runs if not any(a <= run[0] and run[1] <= b and (a, b) != run for a, b in runs)]
    assert list(cliques(list("abcdef"), differing)) == longest


def test_the_picture_of_the_folds_shows_each_row_held_out_once_and_hidden_from_inner_splits(awkward):
    bars = {name: np.array(list(bar)) for name, bar in awkward.summary()["validation"]["layout"].items()}
    assert np.all(sum(bars[f"split {at}"] == "H" for at in range(1, 6)) == 1)
    assert np.array_equal(bars["inner 1.1"] == ".", bars["split 1"] == "H")

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.calibration import calibration_curve

from foldwise.arrays import Prediction
from foldwise.report.pages import winner
from foldwise.report.pages.grids import Grid, grid_charts
from foldwise.report.pages.rank import cliques


def answers(classes, rows=2000, positive=None):
    rng = np.random.default_rng(0)
    shares = rng.dirichlet(np.full(classes, 0.5), rows)
    y = (shares.cumsum(axis=1) < rng.random((rows, 1))).sum(axis=1)
    labels = [f"c{each}" for each in range(classes)]
    return winner.Answers(labels, y, Prediction.from_probabilities(shares), positive)


def test_counts_and_class_scores_agree_with_scikit_learn():
    given = answers(4)
    pair = given.y, given.prediction.labels
    assert np.array_equal(np.array(winner.confusion(given).texts, int), metrics.confusion_matrix(*pair))
    expected = np.transpose(metrics.precision_recall_fscore_support(*pair)[:3])
    assert np.array(winner.class_scores(given).texts, float) == pytest.approx(expected, abs=0.005)


def test_curves_agree_with_scikit_learn_for_the_positive_class():
    given = answers(2, positive=0)
    pair = given.y == 0, given.prediction.probabilities[:, 0]
    roc, precision, calibration = (chart.lines[-1] for chart in winner.probability_charts(given))
    assert roc.label == f"c0: area {metrics.roc_auc_score(*pair):.3f}"
    assert np.trapezoid(roc.y, roc.x) == pytest.approx(metrics.roc_auc_score(*pair), abs=0.002)
    assert precision.label == f"c0: average precision {metrics.average_precision_score(*pair):.3f}"
    assert np.array([calibration.y, calibration.x]) == pytest.approx(np.array(calibration_curve(*pair, n_bins=10)))


def test_very_many_classes_are_cut_to_those_that_matter():
    given = answers(50)
    assert winner.confusion(given).shades.shape == (30, 30)
    assert next(iter(winner.probability_charts(given))).legend[0].label == "47 better classes"


def test_a_heat_map_takes_the_best_of_other_parameters_and_marks_the_choice():
    settings = [{"a": a, "b": b, "c": c} for a in (10, None, 2) for b in ("x", "y") for c in (0, 1)]
    scores = np.arange(12) / 100
    scores[:2] = np.nan
    [heat] = grid_charts(Grid(settings, scores, 11, "accuracy"), "title", "name")
    assert (heat.rows, heat.columns, heat.marked) == (["2", "10", "None"], ["x", "y"], (0, 1))
    assert heat.texts == [["0.090", "0.110"], ["failed", "0.030"], ["0.050", "0.070"]]


def test_one_parameter_gives_a_curve_and_none_gives_nothing():
    [plot] = grid_charts(Grid([{"C": 10}, {"C": 0.1}], np.array([0.9, 0.7]), 0, "accuracy"), "title", "name")
    assert (plot.lines[0].y, plot.marked) == ([0.7, 0.9], (1, 0.9))
    assert not list(grid_charts(Grid([{"C": 1}], np.array([0.9]), 0, "accuracy"), "title", "name"))


@given(st.sets(st.sampled_from(list(combinations("abcdef", 2)))))
def test_bars_join_exactly_the_longest_runs_without_a_difference(differing):
    runs = [(a, b) for a, b in combinations(range(6), 2) if not differing & set(combinations("abcdef"[a : b + 1], 2))]
    longest = [run for run in runs if not any(a <= run[0] and run[1] <= b and (a, b) != run for a, b in runs)]
    assert list(cliques(list("abcdef"), differing)) == longest


def test_the_picture_of_the_folds_shows_each_row_held_out_once_and_hidden_from_inner_splits(awkward):
    bars = {name: np.array(list(bar)) for name, bar in awkward.summary()["validation"]["layout"].items()}
    assert np.all(sum(bars[f"split {at}"] == "H" for at in range(1, 6)) == 1)
    assert np.array_equal(bars["inner 1.1"] == ".", bars["split 1"] == "H")

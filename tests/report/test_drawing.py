import subprocess
import sys
from io import StringIO

import matplotlib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldwise import InputError
from foldwise.report.blocks import Intervals, Span
from foldwise.report.drawing import figure
from foldwise.report.labels import place_near, spread_out
from foldwise.report.rulers import round_numbers


def test_every_chart_is_a_figure_with_its_title(results):
    before, had_pyplot = dict(matplotlib.rcParams), "matplotlib.pyplot" in sys.modules
    for result in results.values():
        for name in result.charts:
            figure = result.figure(name)
            assert figure.get_suptitle() or figure.axes[0].get_title("left")
    assert dict(matplotlib.rcParams) == before
    assert ("matplotlib.pyplot" in sys.modules) == had_pyplot


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize(
    ("chart", "text"),
    [("leaderboard", "$\\frac$ <b>"), ("fit-time", "$\\frac$ <b>"), ("confusion", "$a^$"), ("roc", "_b: pooled area")],
)
def test_labels_stay_text_when_the_caller_saves_a_figure(awkward, read, chart, text):
    figure, svg = awkward.figure(chart), StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg, format="svg")
    assert text in read(svg.getvalue()).text


def test_the_leaderboard_draws_each_interval(awkward):
    bars = [tuple(line.get_xdata()) for line in awkward.figure().axes[0].lines]
    assert all((row.low, row.high) in bars for row in awkward.leaderboard.dropna(subset="score").itertuples())


def test_an_interval_far_longer_than_the_rest_runs_off_the_axis_with_an_arrow():
    spans = [Span("a", 0.8, 0.7, 0.9), Span("b", 0.7, 0.6, 0.8), Span("c", 0.5, -700, 1)]
    axes = figure(Intervals("title", name="name", spans=spans, axis="R²")).axes[0]
    assert -1 < axes.get_xlim()[0] < 0.5
    assert [line.get_ydata()[0] for line in axes.lines if line.get_marker() in ("<", ">")] == [2]


def test_a_figure_shows_itself_to_a_notebook(awkward):
    assert awkward.figure()._repr_png_().startswith(b"\x89PNG")


@pytest.mark.parametrize("chart", ["roc", "precision-recall"])
def test_a_curve_has_a_band_and_the_rivals_that_are_asked_for(results, chart):
    def names(**choice):
        axes = result.figure(chart, **choice).axes[0]
        assert any(each.get_alpha() for each in axes.collections)
        return {text.get_text().split(":")[0] for text in axes.get_legend().get_texts()}

    result = results["paper"]
    winner = result.summary()["winner"]["model"]
    assert names() == {winner, "worst radius"}
    assert names(models=["lda", "naive-bayes"]) == names(models="lda,naive-bayes") == {"lda", "naive-bayes"}
    assert names(models=[]) == {winner}


def test_rivals_of_many_classes_are_a_line_each(results):
    legend = results["images"].figure("roc", models=["lda", "naive-bayes", "baseline"]).axes[0].get_legend()
    assert len(legend.get_texts()) == 3


def test_rivals_that_cannot_be_drawn_are_explained(results):
    with pytest.raises(InputError, match=r'no model "svm".*worst radius'):
        results["paper"].figure("roc", models=["svm"])
    with pytest.raises(InputError, match="Only roc and precision-recall"):
        results["paper"].figure("confusion", models=["lda"])


def test_a_page_is_written_without_matplotlib(results):
    code = f"import foldwise, sys; foldwise.load({str(results['costs'].folder)!r}).report(); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True, text=True).stdout.split()
    assert "jinja2" in modules and "matplotlib" not in modules


@given(st.floats(-1e6, 1e6), st.floats(1e-3, 1e9), st.integers(4, 6))
def test_ticks_lie_within_their_axis_and_are_few(low, length, most):
    ticks = round_numbers(low, low + length, most)
    assert 1 <= len(set(ticks)) == len(ticks) <= most + 1
    assert low - 1e-6 * length <= ticks[0] <= ticks[-1] <= low + length * (1 + 1e-6)


def test_an_unknown_chart_lists_the_known(awkward):
    with pytest.raises(InputError, match="leaderboard, confusion"):
        awkward.figure("pie")


@given(st.lists(st.floats(0, 1), min_size=1, max_size=20))
def test_spread_labels_keep_their_order_and_their_distance(wanted):
    places = spread_out(np.array(wanted), 0.05)[np.argsort(wanted, kind="stable")]
    assert np.all(np.diff(places) > 0.05 - 1e-9)
    assert -1e-9 < places[0] <= places[-1] < 1 + 1e-9


@given(st.lists(st.tuples(st.floats(0.4, 3.2), st.floats(0.3, 2)), min_size=1, max_size=12))
def test_labels_near_points_never_overlap(points):
    size = np.array([0.7, 0.15])
    centres = place_near(np.array(points), np.tile(size, (len(points), 1)), np.array([3.6, 2.3]))
    overlapping = (np.abs(centres[:, np.newaxis] - centres) < size - 1e-9).all(axis=2)
    assert overlapping.sum() == len(points)

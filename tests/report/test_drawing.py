import sys
from io import StringIO

import matplotlib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldwise import InputError
from foldwise.report.labels import place_near, spread_out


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
    [("leaderboard", "$\\frac$ <b>"), ("fit-time", "$\\frac$ <b>"), ("confusion", "$a^$"), ("roc", "_b: area")],
)
def test_labels_stay_text_when_the_caller_saves_a_figure(awkward, read, chart, text):
    figure, svg = awkward.figure(chart), StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg, format="svg")
    assert text in read(svg.getvalue()).text


def test_the_leaderboard_draws_each_interval(awkward):
    bars = [tuple(line.get_xdata()) for line in awkward.figure().axes[0].lines]
    assert all((row.low, row.high) in bars for row in awkward.leaderboard.dropna(subset="score").itertuples())


def test_an_unknown_chart_lists_the_known(awkward):
    with pytest.raises(InputError, match="leaderboard, fit-time"):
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

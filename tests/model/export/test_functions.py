"""The graph's functions against NumPy's own."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import ndtri

from foldwise.data.encoding import dates
from foldwise.data.features import Features
from foldwise.model.export import blocks, functions, networks
from foldwise.model.export.graph import Graph, Value
from foldwise.model.export.write import as_proto
from foldwise.solvers.table_network.inputs import TAIL

HALVES = st.integers(-12, 12).map(lambda number: number / 2)


@pytest.fixture(scope="session")
def through(onnxruntime):
    """A function of one column, as ONNX Runtime computes it."""

    def computed(function, values):
        graph = Graph()
        x = Value(graph, "x", values.dtype)
        y = graph.name(function(x.reshape(1)).columns(0), "y")
        session = onnxruntime.InferenceSession(as_proto(graph, [x], {y: ["rows"]}).SerializeToString())
        return session.run(None, {"x": values})[0]

    return computed


@given(arrays(float, st.integers(1, 40), elements=HALVES), arrays(float, 30, elements=HALVES | st.floats(-7, 7)))
def test_interpolation_is_numpys_even_among_equal_knots(through, knots, x):
    knots = np.sort(knots)
    heights = np.sin(knots)
    found = through(lambda x: functions.interp(x, knots[np.newaxis], heights[np.newaxis]), x)
    np.testing.assert_allclose(found, np.interp(x, knots, heights), atol=1e-15)


@given(st.sets(st.integers(-9, 9), min_size=1), st.sampled_from([np.int64, np.float64]))
def test_a_value_is_found_among_levels_or_lies_past_them(through, levels, dtype):
    levels, x = sorted(levels), np.arange(-10, 11, dtype=dtype)
    found = through(lambda x: functions.position_among(np.array(levels, dtype), x), x)
    assert found.tolist() == [levels.index(value) if value in levels else len(levels) for value in x]


@given(arrays(float, 20, elements=st.floats(-1e300, 1e300)))
def test_asinh_holds_at_any_size(through, x):
    np.testing.assert_allclose(through(functions.asinh, x), np.arcsinh(x), rtol=1e-14, atol=1e-15)


def test_normal_scores_are_within_1e_7(through):
    ranks = np.linspace(np.float32(TAIL), np.float32(1 - TAIL), 10_001, dtype=float)
    np.testing.assert_allclose(through(networks._normal_scores, ranks), ndtri(ranks), atol=1e-7, rtol=0)


@pytest.mark.parametrize("part", dates.PERIODS)
def test_every_day_of_five_centuries_has_its_place(part, through):
    days = np.append(np.arange(-100_000, 90_000) + np.resize(np.arange(25) / 25, 190_000), [np.nan, np.inf, 1e9])
    expected = dates._place(Features(days[:, np.newaxis], np.empty((len(days), 0))), 0, part)
    assert np.array_equal(through(lambda x: blocks._place(x, part), days), expected)

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from foldwise.arrays import Prediction
from foldwise.stats.calibration import calibrate


def drawn(rows, classes, seed=0):
    """True logits, and labels that follow them."""
    rng = np.random.default_rng(seed)
    logits = rng.normal(size=(rows, classes))
    return logits, (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


@pytest.mark.parametrize("scale", [0.01, 1, 40])
def test_true_probabilities_are_recovered_from_scores_of_any_scale(scale):
    logits, y = drawn(5000, 3)
    answers = Prediction.from_decisions(scale * logits)
    np.testing.assert_allclose(calibrate(y, answers, 3, offsets=False)(answers), softmax(logits, axis=1), atol=0.03)


def test_offsets_undo_a_reweighting_of_the_classes():
    logits, y = drawn(5000, 3)
    answers = Prediction.from_decisions(logits + np.array([2, 0, 0]))
    np.testing.assert_allclose(calibrate(y, answers, 3, offsets=True)(answers), softmax(logits, axis=1), atol=0.04)


def test_a_perfect_model_on_few_rows_is_not_certain():
    y = np.arange(16) % 2
    answers = Prediction(y)
    np.testing.assert_allclose(calibrate(y, answers, 2, offsets=False)(answers).max(axis=1), 9 / 10, atol=0.01)


@given(rows=st.integers(3, 60), classes=st.integers(2, 5), seed=st.integers(0, 999))
def test_without_offsets_the_label_is_the_likeliest_class(rows, classes, seed):
    logits, y = drawn(rows, classes, seed)
    answers = Prediction(np.roll(y, 1), None, logits)
    probabilities = calibrate(y, answers, classes, offsets=False)(answers)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_array_equal(probabilities.argmax(axis=1), answers.labels)

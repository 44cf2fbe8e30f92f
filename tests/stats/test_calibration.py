import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from foldwise.arrays import Prediction
from foldwise.stats.calibrating import calibrate
from foldwise.stats.calibration import Calibration
from foldwise.stats.softmax import OFFSET_PENALTY, fit_softmax


def drawn(rows, classes, seed=0):
    """True logits, and labels that follow them."""
    rng = np.random.default_rng(seed)
    logits = rng.normal(size=(rows, classes))
    return logits, (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


@pytest.mark.parametrize("scale", [0.01, 1, 40])
def test_true_probabilities_are_recovered_from_scores_of_any_scale(scale):
    logits, y = drawn(5000, 3)
    answers = Prediction.from_decisions(scale * logits)
    np.testing.assert_allclose(calibrate(y, answers, 3, keep_labels=True)(answers), softmax(logits, axis=1), atol=0.03)


def test_offsets_undo_a_reweighting_of_the_classes():
    logits, y = drawn(5000, 3)
    answers = Prediction.from_decisions(logits + np.array([2, 0, 0]))
    np.testing.assert_allclose(calibrate(y, answers, 3, keep_labels=False)(answers), softmax(logits, axis=1), atol=0.04)


def test_a_perfect_model_on_few_rows_is_not_certain():
    y = np.arange(16) % 2
    answers = Prediction(y)
    np.testing.assert_allclose(calibrate(y, answers, 2, keep_labels=True)(answers).max(axis=1), 9 / 10, atol=0.01)


@given(rows=st.integers(3, 60), classes=st.integers(2, 5), seed=st.integers(0, 999))
def test_without_offsets_the_label_is_the_likeliest_class(rows, classes, seed):
    logits, y = drawn(rows, classes, seed)
    answers = Prediction(np.roll(y, 1), None, logits)
    probabilities = Calibration(classes, 0.3, reach=1.0)(answers)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    np.testing.assert_array_equal(probabilities.argmax(axis=1), answers.labels)


def test_offsets_are_left_out_only_where_the_labels_are_kept_and_they_are_not_needed():
    logits, y = drawn(2000, 2)
    fair, biased = (Prediction.from_decisions(logits + np.array([bias, 0])) for bias in (0, 1))
    assert calibrate(y, fair, 2, keep_labels=True).offsets is None
    assert calibrate(y, fair, 2, keep_labels=False).offsets is not None
    assert calibrate(y, biased, 2, keep_labels=True)(biased)[:, 1].mean() == pytest.approx(y.mean(), abs=0.005)


def test_a_few_wild_scores_do_not_flatten_the_rest():
    logits, y = drawn(2000, 2)
    wild = Prediction.from_decisions(np.where(np.arange(2000)[:, np.newaxis] < 40, -900 * logits, logits))
    calibrated = calibrate(y, wild, 2, keep_labels=False)(wild)
    assert -np.log(calibrated[np.arange(2000), y][40:]).mean() < 0.64  # a constant's is 0.69, and the truth's 0.53


@given(models=st.integers(1, 4), classes=st.integers(2, 4), offsets=st.booleans(), seed=st.integers(0, 999))
def test_the_softmax_fit_finds_what_a_general_optimiser_finds(models, classes, offsets, seed):
    truth, y = drawn(80, classes, seed)
    logits = truth * np.linspace(1, -1, models)[:, None, None] + np.random.default_rng(seed).normal(
        size=(models, 80, classes)
    )
    doubt = 1 / (np.bincount(y)[y, None] + 2)
    targets = np.where(np.arange(classes) == y[:, None], 1 - doubt, doubt / (classes - 1))

    def loss(values):
        weights, shifts = values[:models], values[models:]
        logs = log_softmax(np.tensordot(weights, logits, 1) + shifts, axis=1)
        return -np.vdot(targets, logs) + 2 * weights @ weights + OFFSET_PENALTY * shifts @ shifts

    bounds = [(0, None)] * models + [(None, None) if offsets else (0, 0)] * classes
    fit = fit_softmax(logits, y, offsets=offsets, penalty=2)
    assert fit.loss == pytest.approx(loss(np.append(fit.weights, fit.offsets)))
    assert fit.loss < minimize(loss, np.zeros(models + classes), bounds=bounds).fun + 0.01

import numpy as np
from scipy.special import expit

from foldwise.arrays import Prediction
from foldwise.stats.decisions import Decision, widen


def test_rebalancing_moves_the_threshold_to_the_rare_classs_share():
    answers = Prediction.from_probabilities(np.array([[0.91, 0.09], [0.89, 0.11], [0.4, 0.6]]))
    shares = np.array([0.9, 0.1])
    assert Decision()(answers, shares).labels.tolist() == [0, 0, 1]
    assert Decision(rebalance=1)(answers, shares).labels.tolist() == [0, 1, 1]


def test_a_class_that_training_lacked_is_never_the_answer():
    answers = widen(Prediction.from_probabilities(np.array([[0.7, 0.3], [0.2, 0.8]])), np.array([0, 2]), 3)
    assert answers.probabilities.tolist() == [[0.7, 0, 0.3], [0.2, 0, 0.8]]
    assert answers.labels.tolist() == Decision(rebalance=1)(answers, np.array([0.5, 0, 0.5])).labels.tolist() == [0, 2]


def test_only_a_model_without_probabilities_gets_them_from_its_decision_values():
    margins, shares = np.array([-1.0, 0.5]), np.array([0.5, 0.5])
    answers = widen(Prediction.from_decisions(margins[:, np.newaxis]), np.arange(2), 2)
    np.testing.assert_allclose(Decision(sharpness=2)(answers, shares).probabilities[:, 1], expit(2 * margins))
    own = Prediction(answers.labels, np.array([[0.6, 0.4], [0.1, 0.9]]), answers.decisions)
    assert Decision(sharpness=2)(own, shares) is own


def test_decision_values_for_pairs_of_classes_are_dropped():
    assert widen(Prediction(np.zeros(2, int), None, np.ones((2, 6))), np.arange(4), 4).decisions is None

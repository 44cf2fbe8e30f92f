import pickle
from functools import partial

import numpy as np
import pytest
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression

from foldwise.arrays import Prediction
from foldwise.errors import InputError
from foldwise.stats.held_out import HeldOut
from foldwise.stats.intervals import Scored, difference, standard_error
from foldwise.stats.metrics import choose_metric, choose_value_metric

CLASSES, ROWS = np.array(["stays", "leaves"]), np.arange(200)  # not in sorted order
Y = ROWS % 2
X = np.random.default_rng(0).normal(size=(200, 2)) + Y[:, np.newaxis]
MODEL = LogisticRegression().fit(X, CLASSES[Y])
ANSWERS = Prediction.from_probabilities(MODEL.predict_proba(X)[:, ::-1])


def hit_rate(y_true, y_pred):
    return np.mean(y_true == y_pred)


def found(y_true, y_pred, label="leaves"):
    return np.mean(y_pred[y_true == label] == label)


def scored(metric, answers=ANSWERS, units=ROWS):
    return Scored(HeldOut(ROWS, Y, ROWS // 40, 0 * ROWS, units, "folds"), choose_metric(metric, Y, CLASSES), answers)


@pytest.mark.parametrize(
    ("scorer", "reads"),
    [
        (sk.make_scorer(sk.fbeta_score, beta=2, pos_label="leaves"), "labels"),
        (sk.get_scorer("roc_auc"), "ranking"),
        (sk.get_scorer("neg_log_loss"), "probabilities"),
        (
            sk.make_scorer(
                sk.brier_score_loss, response_method="predict_proba", pos_label="leaves", greater_is_better=False
            ),
            "probabilities",
        ),
    ],
)
def test_a_scorer_gives_what_it_gives_for_the_model_itself(scorer, reads):
    metric, weights = pickle.loads(pickle.dumps(choose_metric(scorer, Y, CLASSES))), 1.0 + ROWS % 3
    assert metric.reads == reads
    assert metric.value(metric.tally(Y, ANSWERS, weights)) == pytest.approx(
        scorer(MODEL, X, CLASSES[Y], sample_weight=weights)
    )


@pytest.mark.parametrize("positive", [0, 1])
def test_a_scorers_name_scores_the_positive_class(positive):
    metric = choose_metric("jaccard", Y, CLASSES, positive)
    assert metric.value(metric.tally(Y, ANSWERS)) == pytest.approx(
        sk.jaccard_score(Y, ANSWERS.labels, pos_label=positive)
    )


def test_a_function_sees_the_users_labels():
    assert scored(found).score == pytest.approx(sk.recall_score(Y, ANSWERS.labels))


def test_a_loss_is_negated():
    metric = choose_metric(sk.zero_one_loss, Y, CLASSES)
    assert metric.name == "neg_zero_one_loss"
    assert metric.value(metric.tally(Y, ANSWERS)) == pytest.approx(hit_rate(Y, ANSWERS.labels) - 1)


@pytest.mark.parametrize("units", [ROWS, ROWS // 5])
def test_the_bootstrap_agrees_with_the_built_in_metric_and_is_paired(units):
    worse = Prediction(np.where(ROWS < 30, 1 - Y, ANSWERS.labels))
    own, built_in = ([scored(metric, each, units) for each in (ANSWERS, worse)] for metric in (hit_rate, "accuracy"))
    assert vars(own[0].interval()) == pytest.approx(vars(built_in[0].interval()), abs=0.025)
    assert standard_error(*own) == pytest.approx(standard_error(*built_in), rel=0.15)


def test_faultless_answers_are_not_taken_for_certain():
    interval = scored(hit_rate, Prediction(Y)).interval()
    assert interval.low < 1 - 3 / 200
    assert interval.high == 1


def test_the_key_tells_functions_of_one_name_apart():
    keys = [choose_metric(partial(found, label=label), Y, CLASSES).key for label in ("stays", "leaves", "leaves")]
    assert keys[0] != keys[1] == keys[2]
    assert len(set(keys)) == 2


@pytest.mark.parametrize("function", [sk.f1_score, sk.confusion_matrix, lambda y: 0, int])
def test_a_function_that_cannot_score_the_target_is_refused(function):
    with pytest.raises(InputError, match="failed on a sample of the target"):
        choose_metric(function, Y, CLASSES)


def test_a_function_without_weights_says_so():
    with pytest.raises(InputError, match="hit_rate takes no weights"):
        choose_metric(hit_rate, Y, CLASSES).tally(Y, ANSWERS, np.ones(200))


@pytest.mark.parametrize("given", ["neg_median_absolute_error", sk.median_absolute_error])
def test_a_scorer_of_numbers(given):
    y, metric = X[:, 0], choose_value_metric(given, X[:, 0])
    entries = HeldOut(ROWS, y, ROWS // 40, 0 * ROWS, ROWS, "folds")
    good, poor = (Scored(entries, metric, Prediction(y + size * X[:, 1])) for size in (1, 2))
    assert (metric.name, metric.reads) == ("neg_median_absolute_error", "values")
    assert good.interval().low < good.score == pytest.approx(-np.median(np.abs(X[:, 1])))
    assert difference(good, poor).low > 0


def test_a_loss_that_counts_only_a_rare_class_is_negated():
    y = (np.arange(5000) == 7).astype(int)
    metric = choose_metric(lambda truth, answers: np.sum(truth > answers), y, np.arange(2))
    assert metric.value(metric.tally(y, Prediction(0 * y))) == -1


def test_a_model_that_gives_too_little_fails_and_is_not_passed_over():
    with pytest.raises(ValueError, match="needs probabilities"):
        choose_metric(sk.get_scorer("neg_log_loss"), Y, CLASSES).tally(Y, Prediction(Y))

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn import metrics as sk
from sklearn.preprocessing import label_binarize

from foldwise.arrays import Prediction
from foldwise.errors import InputError
from foldwise.stats.held_out import HeldOut
from foldwise.stats.metrics import METRICS, choose_metric, cost_metric


def ranked(function):
    def score(y, answers, **options):
        shares = answers.probabilities
        if shares.shape[1] == 2:
            return function(y, shares[:, 1], **options)
        return function(label_binarize(y, classes=range(shares.shape[1])), shares, **options)

    return score


def labelled(function, **fixed):
    return lambda y, answers, **options: function(y, answers.labels, **fixed, **options)


def brier(y, answers, **options):
    """The sum over classes, which scikit-learn halves for two."""
    each = [sk.brier_score_loss(y == c, chances, **options) for c, chances in enumerate(answers.probabilities.T)]
    return -each[1] if len(each) == 2 else -sum(each)


PEERS = {
    "accuracy": labelled(sk.accuracy_score),
    "balanced_accuracy": labelled(sk.balanced_accuracy_score),
    "f1": labelled(sk.f1_score),
    "f1_macro": labelled(sk.f1_score, average="macro"),
    "matthews_corrcoef": labelled(sk.matthews_corrcoef),
    "cohen_kappa": labelled(sk.cohen_kappa_score),
    "recall": labelled(sk.recall_score),
    "specificity": labelled(sk.recall_score, pos_label=0),
    "precision": labelled(sk.precision_score, zero_division=0),
    "npv": labelled(sk.precision_score, pos_label=0, zero_division=0),
    "roc_auc": ranked(sk.roc_auc_score),
    "average_precision": ranked(sk.average_precision_score),
    "neg_log_loss": lambda y, answers, **options: -sk.log_loss(y, answers.probabilities, **options),
    "neg_brier_score": brier,
}
OF_TWO_CLASSES = {"f1", "recall", "specificity", "precision", "npv"}


def influences_of(metric, y, answers, folds, weights=None):
    rows = np.arange(len(y))
    return metric.influences(HeldOut(rows, y, folds, np.zeros_like(rows), rows, "folds", weights), answers)


def example(name, rows, classes=2, seed=0, decimals=3):
    """Unequal classes, all of them present. With few decimals, many scores are tied."""
    rng = np.random.default_rng(seed)
    y = np.append(range(classes), rng.integers(classes, size=(2, rows - classes)).min(axis=0))
    logits = (np.eye(classes)[y] + rng.normal(size=(rows, classes))).round(decimals)
    metric = choose_metric(name, y, np.arange(classes))
    return metric, y, Prediction.from_probabilities(softmax(logits, axis=1))


def score(metric, y, answers):
    return metric.value(metric.tally(y, answers))


@pytest.mark.parametrize("name", METRICS)
@given(rows=st.integers(5, 80), classes=st.integers(2, 4), seed=st.integers(0, 999), decimals=st.sampled_from([0, 3]))
def test_scores_are_scikit_learns(name, rows, classes, seed, decimals):
    metric, y, answers = example(name, rows, 2 if name in OF_TWO_CLASSES else classes, seed, decimals)
    weights = np.random.default_rng(seed).lognormal(size=rows) if seed % 2 else None
    expected = PEERS[name](y, answers, sample_weight=weights)
    assert metric.value(metric.tally(y, answers, weights)) == pytest.approx(expected)
    assert influences_of(metric, y, answers, np.zeros(rows), weights)[0] == pytest.approx(expected)


@pytest.mark.parametrize("name", METRICS)
def test_a_constant_answer_is_scored_as_scikit_learn_scores_it(name):
    metric, y, _ = example(name, 40)
    constant = Prediction.from_probabilities(np.tile([0.75, 0.25], (40, 1)))
    value, influences = influences_of(metric, y, constant, np.zeros(40))
    assert value == pytest.approx(PEERS[name](y, constant))
    assert np.isfinite(influences).all()


@pytest.mark.parametrize("name", METRICS)
def test_counts_are_pooled_over_folds_and_rankings_averaged(name):
    metric, y, answers = example(name, 90)
    folds = np.repeat([0, 1], [30, 60])
    parts = [(y[folds == fold], answers[folds == fold]) for fold in (0, 1)]
    expected = np.mean([PEERS[name](*part) for part in (parts if metric.reads == "ranking" else [(y, answers)])])
    assert metric.value(sum(metric.tally(*part) for part in parts)) == pytest.approx(expected)
    if name != "average_precision":
        assert influences_of(metric, y, answers, folds)[0] == pytest.approx(expected)


@pytest.mark.parametrize("decimals", [0, 3])
def test_average_precision_over_large_folds_is_the_pooled_one_whatever_their_scales(decimals):
    metric, y, answers = example("average_precision", 10_000, decimals=decimals)
    folds = np.arange(10_000) % 5
    rescaled = Prediction(answers.labels, answers.probabilities * 10.0 ** folds[:, np.newaxis])
    assert influences_of(metric, y, rescaled, folds)[0] == pytest.approx(score(metric, y, answers), abs=0.003)


def test_average_precision_keeps_its_ends_when_folds_have_unlike_prevalence():
    y, folds = np.isin(np.arange(90), [0, 30, 31, 32, 33, 34]).astype(int), np.arange(90) // 30
    faultless, constant = (Prediction(y, np.column_stack([1 - each, each])) for each in (y, np.full(90, 0.5)))
    assert influences_of(METRICS["average_precision"], y, faultless, folds)[0] == pytest.approx(1)
    assert influences_of(METRICS["average_precision"], y, constant, folds)[0] == pytest.approx(6 / 90)


def test_a_class_that_few_folds_hold_counts_in_full_in_auc():
    y = np.where(np.arange(100) == 0, 2, np.arange(100) % 2)
    answers = Prediction(y, np.eye(3)[y] * [1, 1, 0])
    assert influences_of(choose_metric("auc", y, np.arange(3)), y, answers, np.arange(100) // 20)[0] == pytest.approx(
        2.5 / 3
    )


def test_cost_is_read_by_true_class_then_answer():
    metric, y, answers = cost_metric([[0, 1], [5, 0]]), np.array([0, 1, 1, 1]), Prediction(np.array([1, 0, 0, 1]))
    assert score(metric, y, answers) == -11 / 4
    assert metric.key != cost_metric([[0, 1], [6, 0]]).key


@pytest.mark.parametrize(
    ("matrix", "message"), [([1, 5], "shape"), ([[0, 1], [np.nan, 0]], "missing"), ([[1, 1], [5, 5]], "the same")]
)
def test_costs_that_are_refused(matrix, message):
    with pytest.raises(InputError, match=message):
        cost_metric(matrix)


def test_a_fold_of_one_class_has_no_ranking_and_is_passed_over():
    metric, y, answers = example("roc_auc", 60)
    apart = (y == 0) & (np.arange(60) < 20)
    assert np.isnan(score(metric, y[apart], answers[apart]))
    assert influences_of(metric, y, answers, apart)[0] == pytest.approx(score(metric, y[~apart], answers[~apart]))


@pytest.mark.parametrize("decimals", [0, 3])
def test_influences_on_auc_are_delongs_components(decimals):
    metric, y, answers = example("roc_auc", 120, decimals=decimals)
    scores = answers.probabilities[:, 1]
    wins = (np.sign(scores[y == 1, np.newaxis] - scores[y == 0]) + 1) / 2
    delong = wins.mean(axis=1).var() / wins.shape[0] + wins.mean(axis=0).var() / wins.shape[1]
    _, influences = influences_of(metric, y, answers, np.zeros(120))
    assert influences @ influences == pytest.approx(delong)


@pytest.mark.parametrize(
    ("name", "classes"), [(n, c) for n in METRICS for c in (2, 3) if c == 2 or n not in OF_TWO_CLASSES]
)
def test_influences_give_the_bootstraps_standard_error(name, classes):
    metric, y, answers = example(name, 400, classes)
    resampled = [
        score(metric, y[rows], answers[rows]) for rows in np.random.default_rng(1).integers(400, size=(800, 400))
    ]
    _, influences = influences_of(metric, y, answers, np.zeros(400))
    assert np.linalg.norm(influences) == pytest.approx(np.std(resampled), rel=0.08)


def test_decision_values_rank_two_classes_where_probabilities_have_rounded():
    y, margins = np.array([0, 0, 1, 1]), np.array([50.0, 60, 70, 80])
    answers = Prediction(np.ones(4, int), np.tile([0.0, 1.0], (4, 1)), np.column_stack([-margins, margins]))
    assert score(choose_metric("auc", y, np.arange(2)), y, answers) == 1


@pytest.mark.parametrize(("majority", "expected"), [(80, "accuracy"), (81, "balanced_accuracy")])
def test_default_metric(majority, expected):
    assert choose_metric(None, np.repeat([0, 1], [majority, 100 - majority]), np.arange(2)).name == expected


def test_the_positive_class_is_the_one_that_is_scored():
    _, y, answers = example("f1", 50)
    f1, precision = (choose_metric(name, y, np.arange(2), positive=0) for name in ("f1", "average_precision"))
    assert score(f1, y, answers) == pytest.approx(sk.f1_score(y, answers.labels, pos_label=0))
    assert score(precision, y, answers) == pytest.approx(
        sk.average_precision_score(y == 0, answers.probabilities[:, 0])
    )


@pytest.mark.parametrize(
    ("name", "classes", "positive", "message"),
    [
        ("r2", 2, None, 'no metric "r2".*balanced_accuracy'),
        ("f1", 3, None, "F1 needs two classes.*f1_macro"),
        ("sensitivity", 3, None, "recall needs two classes.*balanced_accuracy"),
        (5, 2, None, "5 is not a metric"),
        ("roc_auc", 3, 1, "--positive needs two classes"),
    ],
)
def test_refusals(name, classes, positive, message):
    with pytest.raises(InputError, match=message):
        choose_metric(name, np.arange(classes), np.arange(classes), positive)

import numpy as np
import pytest
from sklearn import metrics

import foldwise
from foldwise.data.load import load
from foldwise.errors import InputError
from foldwise.problem.choosing import Wishes, choose_target


def positive_of(classes, given):
    data = load(np.random.default_rng(0).normal(size=(30, 2)), [classes[0]] * 10 + [classes[1]] * 20)
    return data.classes[choose_target(data, Wishes(positive=given)).metric.positive]


@pytest.mark.parametrize(
    ("classes", "given", "expected"),
    [
        ([0, 1], None, 1),
        (["No", "Yes"], None, "Yes"),
        (["Yes", "no"], None, "Yes"),
        ([False, True], None, True),
        (["bad", "good"], None, "bad"),
        (["bad", "good"], " Good", "good"),
        ([0, 1], "0", 0),
        ([2.0, 4.0], 4, 4.0),
        ([2.0, 4.0], "4", 4.0),
        ([False, True], "0", False),
        ([1, 2], "+2", 2),
        (["<=50K", ">50K"], ">50K.", ">50K"),
    ],
)
def test_positive_class_when_the_first_is_rarer(classes, given, expected):
    assert positive_of(classes, given) == expected


def test_the_positive_class_must_be_a_class():
    with pytest.raises(InputError, match='no class "maybe" for --positive'):
        positive_of(["no", "yes"], "maybe")


def recall_of_yes(y_true, y_pred):
    assert set(y_true) <= {"no", "yes", "maybe"}
    return np.mean(y_pred[y_true == "yes"] == "yes")


@pytest.mark.parametrize(
    ("options", "name", "expected"),
    [
        ({"metric": "f1_weighted"}, "f1_weighted", lambda y, said: metrics.f1_score(y, said, average="weighted")),
        ({"metric": recall_of_yes}, "recall_of_yes", recall_of_yes),
        ({"at_least": "recall=0.8"}, "recall", recall_of_yes),
        ({"at_least": "recall=0.8", "cost": "yes=3"}, "recall", recall_of_yes),
    ],
)
def test_test_rows_may_have_a_class_that_training_lacked(options, name, expected):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(180, 3))
    y = np.where(X[:, 0] + rng.normal(size=180) > 0, "yes", "no").astype(object)
    y[-4:] = "maybe"
    test = X[120:], y[120:]
    result = foldwise.compare(X[:120], y[:120], test=test, models="naive-bayes", repeats=1, jobs=1, **options)
    said = result.best_estimator_.predict(X[120:])
    assert result.summary()["winner"]["metrics"][name]["score"] == pytest.approx(expected(y[120:], said))

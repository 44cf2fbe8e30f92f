"""Cheap linear classifiers, which scikit-learn fits on the plain sweep."""

from typing import Any

import numpy as np
from sklearn.linear_model import SGDClassifier
from sklearn.naive_bayes import BernoulliNB, MultinomialNB

from foldwise.engine.plain import plain_sweep
from foldwise.engine.sweep import Family, Shape
from foldwise.families._estimator import weightings
from foldwise.families._paths import frozen_by, only
from foldwise.solvers.linear import Linear


def _sgd(fitted: SGDClassifier) -> Linear:
    return Linear(fitted.coef_.T, fitted.intercept_)


def _multinomial(fitted: MultinomialNB) -> Linear:
    return Linear(fitted.feature_log_prob_.T, fitted.class_log_prior_, logits=True)


def _bernoulli(fitted: BernoulliNB) -> Linear:
    absent = np.log1p(-np.exp(fitted.feature_log_prob_))
    weights, intercepts = (fitted.feature_log_prob_ - absent).T, fitted.class_log_prior_ + absent.sum(axis=1)
    return Linear(weights, intercepts, logits=True, binarize=fitted.binarize)


def _needs_counts(shape: Shape) -> str | None:
    return None if shape.non_negative else "it needs counts or flags, and some values are negative"


_PLAIN: dict[str, Any] = {"sweep": plain_sweep, "default": False, "sparse": True}
_BAYES: dict[str, Any] = {
    "grid": lambda shape: {"alpha": [10.0, 1.0, 0.1, 0.01]},
    "shared": ("alpha",),
    "view": "unscaled",
    "cost": 0.012,
    "unfit": _needs_counts,
    **_PLAIN,
}
FAMILIES = (
    Family(
        name="sgd",
        about="linear SVM by stochastic gradient descent",
        estimator=SGDClassifier(max_iter=10, tol=None, average=True),
        grid=lambda shape: {"alpha": [1.0, 0.1, 0.01, 0.001], **weightings(shape)},
        fit=frozen_by(_sgd),
        cost=0.03,
        declines=only(loss=["hinge", "squared_hinge", "perceptron"]),
        **_PLAIN,
    ),
    Family(
        name="multinomial-nb",
        about="naive Bayes for counts",
        estimator=MultinomialNB(),
        fit=frozen_by(_multinomial),
        **_BAYES,
    ),
    Family(
        name="bernoulli-nb",
        about="naive Bayes for zero or not",
        estimator=BernoulliNB(),
        fit=frozen_by(_bernoulli),
        **_BAYES,
    ),
)

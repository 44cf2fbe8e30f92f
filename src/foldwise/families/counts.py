"""Naive Bayes for counts and flags, which scikit-learn fits on the plain sweep."""

from typing import Any

import numpy as np
from sklearn.naive_bayes import BernoulliNB, MultinomialNB

from foldwise.engine.plain import plain_sweep
from foldwise.engine.sweep import Family, Shape
from foldwise.families._paths import frozen_by
from foldwise.solvers.linear import Linear


def _multinomial(fitted: MultinomialNB) -> Linear:
    return Linear(fitted.feature_log_prob_.T, fitted.class_log_prior_, logits=True)


def _bernoulli(fitted: BernoulliNB) -> Linear:
    absent = np.log1p(-np.exp(fitted.feature_log_prob_))
    weights, intercepts = (fitted.feature_log_prob_ - absent).T, fitted.class_log_prior_ + absent.sum(axis=1)
    return Linear(weights, intercepts, logits=True, binarize=fitted.binarize)


def _needs_counts(shape: Shape) -> str | None:
    return None if shape.non_negative else "it needs counts or flags, and some values are negative"


_BAYES: dict[str, Any] = {
    "grid": lambda shape: {"alpha": [10.0, 1.0, 0.1, 0.01]},
    "shared": ("alpha",),
    "view": "unscaled",
    "cost": 0.012,
    "unfit": _needs_counts,
    "sweep": plain_sweep,
    "default": False,
    "sparse": True,
}
FAMILIES = (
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

"""Naive Bayes for counts and flags, which scikit-learn fits."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from sklearn.naive_bayes import BernoulliNB, MultinomialNB

from foldwise.data.encoding.view import View
from foldwise.engine.family import Abilities, Family, Shape, Solver
from foldwise.engine.plain import configured
from foldwise.engine.sweep import Job, Record
from foldwise.families._linear import against_the_others
from foldwise.families._paths import frozen_by
from foldwise.solvers.linear import Linear


def _multinomial(fitted: MultinomialNB) -> Linear:
    return Linear(fitted.feature_log_prob_.T, fitted.class_log_prior_, logits=True)


def _bernoulli(fitted: BernoulliNB) -> Linear:
    absent = np.log1p(-np.exp(fitted.feature_log_prob_))
    weights, intercepts = (fitted.feature_log_prob_ - absent).T, fitted.class_log_prior_ + absent.sum(axis=1)
    return Linear(weights, intercepts, logits=True, binarize=fitted.binarize)


def _solver(as_linear: Callable[[Any], Linear]) -> Solver:
    fit = frozen_by(lambda fitted: against_the_others(as_linear(fitted)))

    def sweep(job: Job) -> Iterator[Record]:
        """The plain sweep would give probabilities alone, and a calibration must learn from the model's log odds."""
        for (at, split), (position, setting) in product(enumerate(job.splits), enumerate(job.settings)):
            job.workers.check()
            model = fit(configured(job.estimator, setting), split, job.workers)
            yield Record(at, position, model.predict(split.X_test, job.workers))

    return Solver(sweep=sweep, fit=fit, shared=("alpha",))


def _needs_counts(shape: Shape) -> str | None:
    return None if shape.non_negative else "it needs counts or flags, and some values are negative"


_family = partial(
    Family,
    grid=lambda shape: {"alpha": [10.0, 1.0, 0.1, 0.01]},
    view=View("unscaled", sparse=True, words=True),
    can=Abilities(weights=True, why_unsuitable=_needs_counts),
    cost=0.012,
    version=2,
    default=False,
)
FAMILIES = (
    _family(
        name="multinomial-nb",
        about="naive Bayes for counts",
        estimator=MultinomialNB(),
        solver=_solver(_multinomial),
    ),
    _family(
        name="bernoulli-nb",
        about="naive Bayes for zero or not",
        estimator=BernoulliNB(),
        solver=_solver(_bernoulli),
    ),
)

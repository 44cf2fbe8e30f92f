"""The model that a study delivers: a scikit-learn classifier that takes raw rows."""

import warnings
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from foldwise.arrays import Array, Prediction
from foldwise.data.columns.schema import Schema
from foldwise.data.dataset import Dataset
from foldwise.data.features import Features
from foldwise.data.load import load
from foldwise.data.options import Selection
from foldwise.engine.family import Family
from foldwise.errors import InputError
from foldwise.model.resolve import ENSEMBLE, families_for
from foldwise.model.trained import Delivered, Recipe, Trained, train
from foldwise.problem.target import Blend
from foldwise.stats.calibration import Calibration
from foldwise.stats.decisions import Decision
from foldwise.stats.mixture import Mixture
from foldwise.workers import Workers, open_workers


class TableClassifier(ClassifierMixin, BaseEstimator):
    """One family at one setting, or an ensemble of such, with foldwise's preprocessing. `best_estimator_` is one.

    Columns are matched by name, extra ones are ignored, and labels come back as they were given. A study
    calibrates the probabilities on held-out predictions; after a plain `fit` they are the model's own.

    Parameters
    ----------
    model : str, Family or estimator
        A family or its name, or a scikit-learn classifier, which gets the rows as they are if it can take them.
    settings : dict or None
        Parameters of the family's estimator. For an ensemble, each member's share of the weight.
    rebalance : float
        A label is the class whose probability, over its share of the training rows to this power, is highest.
    seed : int
    schema : Schema or None
        How to read the columns, as in another's `schema_`. By default `fit` types and screens them afresh.
    n_jobs : int or None
    members, blend
        For an ensemble, which a study makes: its members as unfitted classifiers, and how their answers are mixed.
    """

    def __init__(
        self,
        model: Any = "logistic",
        settings: dict[str, Any] | None = None,
        *,
        rebalance: float = 0.0,
        seed: int = 0,
        schema: Schema | None = None,
        n_jobs: int | None = -1,
        members: tuple["TableClassifier", ...] = (),
        blend: Blend | None = None,
    ) -> None:
        self.model = model
        self.settings = settings
        self.rebalance = rebalance
        self.seed = seed
        self.schema = schema
        self.n_jobs = n_jobs
        self.members = members
        self.blend = blend

    @classmethod
    def of(cls, model: Any, recipe: Recipe, seed: int, n_jobs: int | None) -> Self:
        """What a study chose for one model, unfitted."""
        if not isinstance(model, str | Family):
            model = recipe.family.estimator  # a copy, which the user's later changes do not reach
        return cls(model, dict(recipe.setting), rebalance=recipe.decision.rebalance, seed=seed, n_jobs=n_jobs)

    @classmethod
    def ensemble_of(cls, members: Mapping[str, "TableClassifier"], blend: Blend) -> Self:
        """Of fitted classifiers, by their names."""
        first, unfitted = next(iter(members.values())), tuple(map(clone, members.values()))
        shares = weight_shares(list(members), blend)
        ensemble = cls(ENSEMBLE, shares, seed=first.seed, n_jobs=first.n_jobs, members=unfitted, blend=blend)
        trained = [each for member in members.values() for each in member.delivered_.members]
        return ensemble.adopt(first.schema_, first.classes_, Delivered(trained, blend))

    def fit(self, X: Any, y: Any) -> Self:
        """Fit to raw rows `X` and labels `y` of shape (rows,)."""
        if self.schema is None:
            return self.fit_coded(load(X, y, Selection(groups="none")))
        classes, y = np.unique(np.ravel(y), return_inverse=True)
        features, raw = self.schema.code(X), self.schema.select(X)
        return self.fit_coded(Dataset(features, self.schema, raw, y, classes, "target", np.arange(len(y))))

    def fit_coded(self, data: Dataset) -> Self:
        if self.model == ENSEMBLE and self.blend is None:
            raise InputError("An ensemble's members and weights come from a study. Use foldwise.compare.")
        with open_workers(self.n_jobs) as workers:
            members = workers.watch(lambda: [each._train(data, workers) for each in self.members or [self]])
        uncalibrated = Mixture([Calibration(len(data.classes))], np.ones(1))
        blend = uncalibrated if self.blend is None else self.blend.for_other_rows(data.y)
        return self.adopt(data.schema, data.classes, Delivered(members, blend))

    def _train(self, data: Dataset, workers: Workers) -> Trained:
        rows, families = np.arange(len(data.y)), families_for(self.model, self.seed, len(data.y))
        *first, last = (Recipe(family, self.settings or {}, Decision(self.rebalance)) for family in families)
        for recipe in first:
            with suppress(Exception):
                return train(recipe, data, rows, workers)
        return train(last, data, rows, workers)

    def adopt(self, schema: Schema, classes: Array, delivered: Delivered) -> Self:
        """Take a model that a study has trained."""
        self.schema_, self.classes_, self.delivered_ = schema, classes, delivered
        self.n_features_in_ = len(schema.names)
        return self

    def predict(self, X: Any) -> Array:
        """The label of each row, of shape (rows,)."""
        labels = self._prediction(X).labels
        return self.classes_[labels]

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class in `classes_`, of shape (rows, classes)."""
        probabilities = self._prediction(X).probabilities
        assert probabilities is not None
        return probabilities

    def unseen_categories(self, X: Any) -> dict[str, int]:
        """How many cells of each column hold a category that the training rows lacked."""
        check_is_fitted(self)
        return self.schema_.unseen(self.schema_.code(X))

    def answer(self, features: Features, raw: Any) -> Prediction:
        """The prediction for rows that are already coded."""
        with open_workers(self.n_jobs) as workers:
            return self.delivered_.predict(features, raw, workers)

    def _prediction(self, X: Any) -> Prediction:
        check_is_fitted(self)
        features, findings = self.schema_.read(X)
        for finding in findings:
            warnings.warn(finding.message, stacklevel=3)
        return self.answer(features, self.schema_.select(X) if self.delivered_.reads_raw else None)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.sparse = True
        return tags


def weight_shares(names: list[str], blend: Blend) -> dict[str, Any]:
    """Each member's share of the weight, the heaviest first."""
    shares = (blend.weights / blend.weights.sum()).round(3).tolist()
    return dict(sorted(zip(names, shares, strict=True), key=lambda pair: -pair[1]))

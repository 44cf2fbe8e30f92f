"""The model that a study delivers: a scikit-learn classifier that takes raw rows."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from foldwise.arrays import Array, Prediction
from foldwise.data.columns.schema import Schema
from foldwise.data.dataset import Dataset
from foldwise.data.features import Features
from foldwise.data.load import load
from foldwise.data.options import Selection
from foldwise.stats.calibration import Calibration
from foldwise.stats.decisions import Decision
from foldwise.studies.candidates import resolve_family
from foldwise.studies.nested import Evaluation
from foldwise.studies.study import Study
from foldwise.studies.training import Trained, train
from foldwise.workers import open_workers


class TableClassifier(ClassifierMixin, BaseEstimator):
    """One family at one setting, with foldwise's preprocessing. A study's `best_estimator_` is one.

    Columns are matched by name, extra ones are ignored, and labels come back as they were given. A study
    calibrates the probabilities on held-out predictions; after a plain `fit` they are the model's own.

    Parameters
    ----------
    model : str or estimator
        A family's name, or a scikit-learn classifier, which gets the rows without preprocessing.
    settings : dict or None
        Parameters of the family's estimator.
    rebalance : float
        A label is the class whose probability, over its share of the training rows to this power, is highest.
    seed : int
    schema : Schema or None
        How to read the columns, as in another's `schema_`. By default `fit` types and screens them afresh.
    n_jobs : int or None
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
    ) -> None:
        self.model = model
        self.settings = settings
        self.rebalance = rebalance
        self.seed = seed
        self.schema = schema
        self.n_jobs = n_jobs

    @classmethod
    def of(cls, evaluation: Evaluation, study: Study) -> Self:
        """What a study chose for one family, unfitted."""
        family, rebalance = evaluation.candidate.family, evaluation.decision.rebalance
        model, jobs = family.estimator if family.view.form == "raw" else family.name, study.options.running.jobs
        return cls(model, dict(evaluation.setting), rebalance=rebalance, seed=study.seed, n_jobs=jobs)

    def fit(self, X: Any, y: Any) -> Self:
        """Fit to raw rows `X` and labels `y` of shape (rows,)."""
        if self.schema is None:
            return self.fit_coded(load(X, y, Selection(groups="none")))
        classes, y = np.unique(np.ravel(y), return_inverse=True)
        features, raw = self.schema.code(X), None if isinstance(self.model, str) else self.schema.select(X)
        return self.fit_coded(Dataset(features, self.schema, raw, y, classes, "target", np.arange(len(y))))

    def fit_coded(self, data: Dataset) -> Self:
        family = resolve_family(self.model, self.seed)
        recipe = (data, np.arange(len(data.y)), family, self.settings or {}, Decision(self.rebalance))
        with open_workers(self.n_jobs) as workers:
            trained = workers.watch(lambda: train(*recipe, workers))
        return self.adopt(data.schema, data.classes, trained, Calibration(len(data.classes)))

    def adopt(self, schema: Schema, classes: Array, trained: Trained, calibration: Calibration) -> Self:
        """Take a model that a study has trained."""
        self.schema_, self.classes_, self.trained_, self.calibration_ = schema, classes, trained, calibration
        self.n_features_in_ = len(schema.names)
        return self

    def predict(self, X: Any) -> Array:
        """The label of each row, of shape (rows,)."""
        labels = self._prediction(X).labels
        return self.classes_[labels]

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class in `classes_`, of shape (rows, classes)."""
        prediction = self._prediction(X)
        return self.calibration_(prediction)

    def unseen_categories(self, X: Any) -> dict[str, int]:
        """How many cells of each column hold a category that the training rows lacked."""
        check_is_fitted(self)
        return self.schema_.unseen(self.schema_.code(X))

    def answer(self, features: Features, raw: Any) -> Prediction:
        """The prediction for rows that are already coded."""
        with open_workers(self.n_jobs) as workers:
            return self.trained_.predict(features, raw, workers)

    def _prediction(self, X: Any) -> Prediction:
        check_is_fitted(self)
        features, findings = self.schema_.read(X)
        for finding in findings:
            warnings.warn(finding.message, stacklevel=3)
        return self.answer(features, self.schema_.select(X) if self.trained_.encoder is None else None)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.sparse = True
        return tags

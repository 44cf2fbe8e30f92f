"""The model that a study delivers: a scikit-learn estimator that takes raw rows."""

from __future__ import annotations  # so that signatures can be read without what TYPE_CHECKING imports

import warnings
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from foldwise.arrays import Array, Prediction, TaskKind
from foldwise.data.columns.schema import Schema
from foldwise.data.dataset import Dataset
from foldwise.data.features import Features
from foldwise.data.options import Selection
from foldwise.data.reading.containers import cut
from foldwise.data.weights import scaled
from foldwise.errors import InputError
from foldwise.model.trained import ENSEMBLE, Delivered, Trained
from foldwise.stats.blend import Blend
from foldwise.stats.decisions import Decision
from foldwise.workers import Workers, open_workers

if TYPE_CHECKING:
    from foldwise.model.export.check import Checked
    from foldwise.model.training import Recipe


class TableModel(BaseEstimator):
    """One family at one setting, or an ensemble of such, with foldwise's preprocessing. `best_estimator_` is one.

    Columns are matched by name, and extra ones are ignored.

    Parameters
    ----------
    model : str, Family or estimator
        A family or its name, or a scikit-learn estimator, which gets the rows as they are if it can take them.
        By default, logistic or ridge regression.
    settings : dict or None
        Parameters of the family's estimator. For an ensemble, each member's share of the weight.
    rebalance : float
        A label is the class whose probability, over its share of the training rows to this power, is highest.
    seed : int
    schema : Schema or None
        How to read the columns, as in another's `schema_`. By default `fit` types and screens them afresh.
    n_jobs : int or None
    members, blend
        What a study learned beyond the settings: an ensemble's members, unfitted, and how answers are mixed
        and decided.
    """

    task: ClassVar[TaskKind]
    _usual_model: ClassVar[str]

    def __init__(
        self,
        model: Any = None,
        settings: dict[str, Any] | None = None,
        *,
        rebalance: float = 0.0,
        seed: int = 0,
        schema: Schema | None = None,
        n_jobs: int | None = -1,
        members: tuple[TableModel, ...] = (),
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
        if hasattr(model, "get_params"):
            model = recipe.family.estimator  # a copy, which the user's later changes do not reach
        return cls(model, dict(recipe.setting), rebalance=recipe.decision.rebalance, seed=seed, n_jobs=n_jobs)

    @staticmethod
    def ensemble_of(members: Mapping[str, TableModel], blend: Blend) -> TableModel:
        """Of fitted models, by their names."""
        first = next(iter(members.values()))
        unfitted = tuple(clone(each).set_params(blend=None) for each in members.values())
        shares = weight_shares(list(members), blend)
        ensemble = type(first)(ENSEMBLE, shares, seed=first.seed, n_jobs=first.n_jobs, members=unfitted, blend=blend)
        trained = [each for member in members.values() for each in member.delivered_.members]
        return ensemble.adopt(first.schema_, first.labels_, Delivered(trained, blend))

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to raw rows `X`, and `y` of shape (rows,)."""
        from foldwise.data.load import load  # what only fitting needs, a model that only predicts does not import

        if self.schema is None:
            whole = Selection(task=self.task, weights=sample_weight, groups="none", time="none", keep_synthetic=True)
            return self.fit_coded(load(X, y, whole))
        return self.fit_coded(self._dataset(self.schema, X, np.ravel(y), sample_weight))

    def _dataset(self, schema: Schema, X: Any, y: Array, sample_weight: Any) -> Dataset:
        """Labels and weights are treated as `load` treats them, and the columns as `schema` says."""
        features = schema.code(X)
        weights = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, float)
        if len(y) != len(features) or weights.shape != y.shape:
            raise InputError(f"The table has {len(features):,} rows. Give y, and any sample_weight, one value a row.")
        if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
            raise InputError("sample_weight needs numbers of 0 or more, and some above 0. Correct them.")
        rows = np.flatnonzero(pd.notna(y) & (weights > 0))
        classes, y = self._coded(y[rows])
        data = Dataset(features[rows], schema, cut(schema.select(X), rows), y, classes, "target", rows)
        return data if sample_weight is None else replace(data, weights=scaled(weights[rows]))

    def fit_coded(self, data: Dataset) -> Self:
        from foldwise.model.summarising import summarised
        from foldwise.model.training import train_afresh

        def trained(member: TableModel, workers: Workers) -> Trained:
            model = self._usual_model if member.model is None else member.model
            return train_afresh(model, member.settings or {}, Decision(member.rebalance), member.seed, data, workers)

        if self.model == ENSEMBLE and self.blend is None:
            raise InputError("An ensemble's members and weights come from a study. Use foldwise.compare.")
        with open_workers(self.n_jobs) as workers:
            members = workers.watch(lambda: [trained(each, workers) for each in self.members or [self]])
        blend = self._plain_blend(data) if self.blend is None else self.blend.for_other_rows(data.y)
        return self.adopt(data.schema, data.classes, Delivered(summarised(members, data), blend))

    def _coded(self, y: Array) -> tuple[Array, Array]:
        """The classes, and `y` as a data set holds it."""
        raise NotImplementedError

    def _plain_blend(self, data: Dataset) -> Blend:
        """It leaves one member's answers as they are."""
        raise NotImplementedError

    def keep_decision(self, blend: Blend) -> Self:
        """A decision for the user's costs or floors outlasts a new `fit`, with the calibration that it rests on."""
        return self.set_params(blend=blend if blend.decides else None)

    def adopt(self, schema: Schema, labels: Array, delivered: Delivered) -> Self:
        """Take a trained model. A regression has no `labels`."""
        self.schema_, self.labels_, self.delivered_ = schema, labels, delivered
        self.n_features_in_ = len(schema.names)
        return self

    def unseen_categories(self, X: Any) -> dict[str, int]:
        """How many cells of each column hold a category that the training rows lacked."""
        check_is_fitted(self)
        return self.schema_.unseen(self.schema_.code(X))

    def explain(self, X: Any, label: Any = None, *, log_odds: bool = False) -> pd.DataFrame:
        """Each column's contribution to each row's answer, as a frame with a column for each feature.

        A row adds up to its answer less `frame.attrs["base"]`. The answer is the predicted number, or the
        probability of the class `frame.attrs["label"]`: the positive one of two, or of more the row's predicted
        one, in which case both attributes are lists with an item for each row.

        Parameters
        ----------
        X : rows, as for `predict`
        label : a class, or None
            Explain this class's probability instead.
        log_odds : bool
            Explain the probability's log odds instead.
        """
        from foldwise.model.reasons.explainer import Explainer
        from foldwise.model.splicing import Batch

        features, raw = self._read(X, stacklevel=3)
        explainer = Explainer(self.schema_, self.labels_, self.delivered_, label, log_odds=log_odds)
        return explainer.frame(Batch(self.schema_, features, raw), X, self.n_jobs)

    def to_onnx(self, path: str | Path) -> Checked:
        """Write the model as one ONNX file, once that has given the same answers on made-up rows."""
        from foldwise.model.export.write import export_onnx

        check_is_fitted(self)
        return export_onnx(self.schema_, self.labels_, self.delivered_, path)

    def _prediction(self, X: Any) -> Prediction:
        features, raw = self._read(X, stacklevel=4)
        return self.delivered_.answer(features, raw, self.n_jobs)

    def _read(self, X: Any, stacklevel: int) -> tuple[Features, Any]:
        """The rows coded, and as they were given if a member takes them so."""
        if not hasattr(self, "delivered_"):  # the check itself takes longer than one row's answer
            check_is_fitted(self)
        features, findings = self.schema_.read(X)
        for finding in findings:
            warnings.warn(finding.message, stacklevel=stacklevel)
        return features, self.schema_.select(X) if self.delivered_.reads_raw else None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.sparse = True
        return tags


def weight_shares(names: list[str], blend: Blend) -> dict[str, Any]:
    """Each member's share of the weight, the heaviest first."""
    shares = (blend.weights / blend.weights.sum()).round(3).tolist()
    return dict(sorted(zip(names, shares, strict=True), key=lambda pair: -pair[1]))

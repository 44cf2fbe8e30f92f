"""Linear models and trees, whose Shapley values need no sampling."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from foldwise.arrays import Array, Matrix, Prediction, dense
from foldwise.data.columns.schema import Schema
from foldwise.families import catboost, xgboost
from foldwise.families.boosting import Boosted
from foldwise.model.background import Background, linear_inputs
from foldwise.model.reasons import groves
from foldwise.model.reasons.parts import Parts, Reader, ownership
from foldwise.model.reasons.tree_shap import Shapley
from foldwise.model.splicing import Batch
from foldwise.model.trained import Trained
from foldwise.solvers.baseline import Mean, Prior
from foldwise.solvers.boosting.categories import LevelMeans
from foldwise.solvers.boosting.model import BoostedTrees, from_scores
from foldwise.solvers.linear import Linear, probabilities
from foldwise.solvers.trees.adaboost import WeightedVote, from_shares
from foldwise.solvers.trees.forest import Forest, count_votes
from foldwise.solvers.trees.growing import Trees
from foldwise.workers import Workers


@dataclass(frozen=True)
class Member:
    """A trained model that reads encoded columns."""

    trained: Trained
    background: Background
    schema: Schema

    def encoded(self, batch: Batch) -> Matrix:
        assert self.trained.encoder is not None
        return self.trained.encoder(batch.features)

    @cached_property
    def owners(self) -> Matrix:
        assert self.trained.encoder is not None
        return ownership(self.trained.encoder, self.schema)

    def boosted(self, scores: Array) -> Prediction:
        return self.trained.finish(from_scores(scores, self.trained.scale is not None))


def exact_reader(trained: Trained, background: Background, schema: Schema) -> Reader | None:
    """None for a model that must be sampled."""
    if trained.encoder is None or type(trained.model) not in _READERS:
        return None
    return _READERS[type(trained.model)](trained.model, Member(trained, background, schema))


def _constant(model: Prior | Mean, member: Member) -> Reader:
    def prediction(scores: Array) -> Prediction:
        return member.trained.finish(model.predict(scores, Workers()))

    def read(batch: Batch, workers: Workers) -> Parts:
        nothing = np.zeros((len(batch), len(batch.schema.names)))
        return Parts(np.zeros(1), np.zeros((len(batch), 1)), prediction, lambda _: nothing)

    return read


def _linear(model: Linear, member: Member) -> Reader:
    """A column contributes its weight times its distance from its mean."""
    means = member.background.means
    assert means is not None
    by_output = [sp.diags_array(weights.astype(float)) @ member.owners for weights in model.weights.T]

    def prediction(scores: Array) -> Prediction:
        if model.regression:
            return member.trained.finish(Prediction(scores[:, 0]))
        return member.trained.finish(Prediction.from_decisions(scores, probabilities(scores) if model.logits else None))

    def read(batch: Batch, workers: Workers) -> Parts:
        X = linear_inputs(model, member.encoded(batch))

        def contributions(weights: Array) -> Array:
            total = np.zeros((len(batch), len(batch.schema.names)))
            for output, slopes in enumerate(by_output):
                total += weights[:, [output]] * (dense(X @ slopes) - means @ slopes)
            return total

        base, scores = (each @ model.weights + model.intercepts for each in (means, X))
        return Parts(base, scores, prediction, contributions)

    return read


def _votes(model: Forest, member: Member, from_votes: Callable[[Array], Prediction]) -> Reader:
    """The scores are each class's share of the votes."""
    batches = [Shapley(groves.of_forest(Trees(*batch)), model.classes) for batch in model.batches]
    votes = np.sum([each.base for each in batches], axis=0)
    total = max(1.0, votes.sum())

    def read(batch: Batch, workers: Workers) -> Parts:
        X = np.ascontiguousarray(dense(member.encoded(batch)))
        return Parts(
            votes / total,
            count_votes(model.batches, X, model.classes) / total,
            lambda shares: member.trained.finish(from_votes(shares)),
            lambda weights: _summed(batches, X.T, weights / total, workers) @ member.owners,
        )

    return read


def _summed(batches: Sequence[Shapley], table: Array, weights: Array, workers: Workers) -> Array:
    total = np.zeros(table.shape[::-1])
    for each in batches:
        total += each(table, weights, workers)
    return total


def _forest(model: Forest, member: Member) -> Reader:
    if model.span is None:
        return _votes(model, member, Prediction.from_probabilities)
    low, high = model.span
    return _votes(model, member, lambda shares: Prediction(low + (high - low) * shares[:, 1]))


def _weighted_vote(model: WeightedVote, member: Member) -> Reader:
    return _votes(model.forest, member, lambda shares: from_shares(Prediction.from_probabilities(shares)))


def _lightgbm(model: Boosted, member: Member) -> Reader | None:
    if (found := groves.of_lightgbm(model.text)) is None:
        return None
    grove, outputs = found
    used, column = np.unique(grove.column, return_inverse=True)  # a sparse matrix may be too wide to make dense
    shapley = Shapley(grove._replace(column=column), outputs)

    def read(batch: Batch, workers: Workers) -> Parts:
        X = member.encoded(batch)
        return Parts(
            shapley.base,
            _boosted_scores(model.predict(X, workers)),
            member.boosted,
            lambda weights: shapley(dense(X[:, used]).T, weights, workers) @ member.owners[used],
        )

    return read


def _pair_booster(model: BoostedTrees, member: Member) -> Reader:
    assert member.background.leaf_rows is not None
    shapley = Shapley(groves.of_pair_booster(model, member.background.leaf_rows), len(model.start))
    owners = member.owners
    for step in model.derived:
        if isinstance(step, LevelMeans):
            added = owners[[step.column] * len(step.means)]
        else:
            added = (owners[step.pairs[:, 1]] + owners[step.pairs[:, 2]]) / 2
        owners = sp.vstack([owners, added], format="csr")

    def read(batch: Batch, workers: Workers) -> Parts:
        X = member.encoded(batch)
        return Parts(
            model.start + shapley.base,
            _boosted_scores(model.predict(X, workers)),
            member.boosted,
            lambda weights: shapley(model.table(X), weights, workers) @ owners,
        )

    return read


def _boosted_scores(prediction: Prediction) -> Array:
    scores = prediction.labels if prediction.decisions is None else prediction.decisions
    return scores.reshape(len(scores), -1)


def _by_package(member: Member, values_of: Callable[[Array], Array]) -> Reader:
    """`values_of` gives the package's own Shapley values: for each row and output, the columns' and then the base."""

    def read(batch: Batch, workers: Workers) -> Parts:
        X = member.encoded(batch)
        values = np.asarray(values_of(X), float).reshape(len(X), -1, X.shape[1] + 1)
        return Parts(
            values[0, :, -1],
            values.sum(axis=2),
            member.boosted,
            lambda weights: np.einsum("ro,roc->rc", weights, values[:, :, :-1]) @ member.owners,
        )

    return read


def _xgboost(model: xgboost.XGBoostModel, member: Member) -> Reader:
    booster = model._booster
    return _by_package(member, lambda X: booster.predict(xgboost._matrix(X, booster.feature_types), pred_contribs=True))


def _catboost(model: catboost.CatBoostModel, member: Member) -> Reader:
    def values_of(X: Array) -> Array:
        pool = catboost._pool(X, model._booster.get_cat_feature_indices())
        return model._booster.get_feature_importance(pool, type="ShapValues", thread_count=1)

    return _by_package(member, values_of)


_READERS: dict[type, Callable[[Any, Member], Reader | None]] = {
    Prior: _constant,
    Mean: _constant,
    Linear: _linear,
    Forest: _forest,
    WeightedVote: _weighted_vote,
    Boosted: _lightgbm,
    BoostedTrees: _pair_booster,
    xgboost.XGBoostModel: _xgboost,
    catboost.CatBoostModel: _catboost,
}

"""AdaBoost on binned trees: one run to the last round serves all round counts."""

from collections.abc import Iterator
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeClassifier

from foldwise.arrays import Array, Matrix, dense
from foldwise.data.encoding.view import View
from foldwise.engine.family import Abilities, Family, Grid, Shape, Solver
from foldwise.engine.sweep import Job, Record, Setting
from foldwise.families._estimator import DecisionMixin, ProbabilityMixin, SolverClassifier, WeightsMixin, solve
from foldwise.families.trees import FEW_CUTS, ForestClassifier, tree_rules, tree_seeds
from foldwise.sklearn_private import Interval
from foldwise.solvers.trees.adaboost import WeightedVote, boost, from_shares
from foldwise.solvers.trees.binning import as_float32, bin_columns
from foldwise.solvers.trees.forest import Forest, count_votes, from_votes
from foldwise.solvers.trees.growing import Trees
from foldwise.solvers.trees.sample import Sample
from foldwise.workers import Workers

_OF_TREES = ("n_estimators", "max_depth", "max_features", "random_state")


class AdaBoost(WeightsMixin, ProbabilityMixin, DecisionMixin, SolverClassifier):
    """scikit-learn's `AdaBoostClassifier`, with its trees' `max_depth` and `max_features` as its own parameters."""

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "learning_rate": [Interval(Real, 0, None, closed="neither")],
        **{name: ForestClassifier._parameter_constraints[name] for name in _OF_TREES},
    }

    def __init__(
        self,
        n_estimators: int = 50,
        *,
        learning_rate: float = 1.0,
        max_depth: int | None = 1,
        max_features: float | str | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.max_features = max_features
        self.random_state = random_state

    def solve(self, X: Matrix, y: Array, workers: Workers, weights: Array | None = None) -> WeightedVote:
        trees = _trees(self.get_params(), dense(X), y, weights, workers)
        return WeightedVote(Forest([tuple(tree) for tree in trees], int(y.max()) + 1))


def _trees(params: Setting, X: Array, y: Array, weights: Array | None, workers: Workers) -> list[Trees]:
    X, sample = as_float32(X), Sample.of(y, weights)
    forest = ForestClassifier(bootstrap=False, **{name: params[name] for name in _OF_TREES})
    rules = tree_rules(forest.get_params(), X.shape[1], sample, np.ones(y.max() + 1))._replace(cuts=FEW_CUTS)
    seeds = tree_seeds(params["random_state"], params["n_estimators"])
    return list(boost(X, bin_columns(X, workers, weights), sample, rules, seeds, params["learning_rate"], workers))


def sweep(job: Job) -> Iterator[Record]:
    for at, split in enumerate(job.splits):
        X, X_test = dense(split.X_train), as_float32(dense(split.X_test))
        for group in job.paths("n_estimators"):
            group.sort(key=lambda setting: job.params[setting]["n_estimators"])
            trees = _trees(job.params[group[-1]], X, split.y_train, split.weights_train, job.workers)
            done, votes = 0, np.zeros((len(X_test), len(split.classes)), np.int64)
            for setting in group:
                rounds = job.params[setting]["n_estimators"]
                votes += count_votes(trees[done:rounds], X_test, len(split.classes))
                done = rounds
                yield Record(at, setting, from_shares(from_votes(votes)))


def _in_sklearn(estimator: AdaBoost) -> AdaBoostClassifier:
    params = estimator.get_params()
    tree = DecisionTreeClassifier(max_depth=params.pop("max_depth"), max_features=params.pop("max_features"))
    return AdaBoostClassifier(tree, **params)


def _grid(shape: Shape) -> Grid:
    """Stumps can name only two classes, so more classes get deeper trees."""
    return {
        "max_depth": [1, 3] if shape.classes == 2 else [3, 8],
        "max_features": ["sqrt" if shape.columns > 30 else None],
        "n_estimators": [10, 25, 50, 100],
    }


FAMILIES = (
    Family(
        name="adaboost",
        about="AdaBoost on shallow trees",
        estimator=AdaBoost(),
        grid=_grid,
        solver=Solver(sweep=sweep, fit=solve, shared=("n_estimators",), sklearn_equivalent=_in_sklearn),
        view=View("unscaled"),
        can=Abilities(weights=True),
        cost=0.05,
        default=False,
    ),
)

"""A tree, a random forest and extra trees: grown once in full, then cut to each depth, size and count."""

from collections.abc import Iterator
from functools import partial
from math import ceil, log2, sqrt
from numbers import Integral, Real
from threading import Lock
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import check_random_state

from foldwise.arrays import Array, Matrix, Prediction, TaskKind, dense
from foldwise.data.encoding.view import View
from foldwise.engine.family import Abilities, Family, Grid, Shape, Solver
from foldwise.engine.sweep import Job, Record, Setting
from foldwise.families._estimator import (
    ProbabilityMixin,
    SolverClassifier,
    SolverEstimator,
    SolverRegressor,
    WeightsMixin,
    solve,
)
from foldwise.families._weights import by_class
from foldwise.sklearn_private import Interval, RealNotInt, StrOptions
from foldwise.solvers.trees.binning import BINS, Binned, as_float32, bin_columns
from foldwise.solvers.trees.forest import UNLIMITED, Forest, add_votes, batches, from_votes
from foldwise.solvers.trees.growing import grow
from foldwise.solvers.trees.sample import Sample
from foldwise.solvers.trees.splitting import Rules
from foldwise.workers import Workers

CUTS = ("n_estimators", "max_depth", "min_samples_split")
FEW_CUTS = 8  # in a forest, finer cuts in small nodes buy no accuracy
_COUNT = Interval(Integral, 1, None, closed="left")
_SHARE = Interval(RealNotInt, 0, 1, closed="right")


class _Forest(WeightsMixin, SolverEstimator):
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_estimators": [_COUNT],
        "max_depth": [_COUNT, None],
        "min_samples_split": [Interval(Integral, 2, None, closed="left"), _SHARE],
        "min_samples_leaf": [_COUNT, _SHARE],
        "min_weight_fraction_leaf": [Interval(Real, 0, 0.5, closed="both")],
        "max_features": [_COUNT, _SHARE, StrOptions({"sqrt", "log2"}), None],
        "bootstrap": ["boolean"],
        "splitter": [StrOptions({"best", "random"})],
        "random_state": ["random_state"],
        "n_jobs": [Integral, None],
    }

    def solve(self, X: Matrix, y: Array, workers: Workers, weights: Array | None = None) -> Forest:
        params, data, sample = self.get_params(), bin_columns(dense(X), workers, weights), Sample.of(y, weights)
        rules = tree_rules(
            params, X.shape[1], sample, _class_weights(params, y, getattr(self, "classes_", None), weights)
        )
        seeds = tree_seeds(params["random_state"], params["n_estimators"])
        grown = workers.map(lambda part: grow(data, sample, rules, seeds[part]), batches([len(seeds)], len(y)))
        return Forest([tuple(trees) for trees in grown], len(rules.class_weights), sample.span)


class ForestClassifier(_Forest, ProbabilityMixin, SolverClassifier):
    """A random forest, or extra trees, on columns binned to at most 256 values.

    With the bootstrap, a small node tries only some evenly spaced cuts. A random cut is drawn among the bins.
    Without the bootstrap, a row of weight 2 counts as two rows in `min_samples_split` and `min_samples_leaf` too.

    Parameters
    ----------
    n_estimators, max_depth, min_samples_split, min_weight_fraction_leaf, max_features, bootstrap, random_state
        As in scikit-learn's `RandomForestClassifier`.
    class_weight : dict, "balanced" or None
        Weighs the classes in splits and leaves. The bootstrap draws every row with equal chance.
    min_samples_leaf : int or float
        The same, except that a row drawn twice by the bootstrap counts twice.
    splitter : "best" or "random"
        "random" with `bootstrap=False` gives extra trees.
    n_jobs : int or None
        Threads for fitting and predicting; -1 is every core.

    Examples
    --------
    >>> forest = ForestClassifier(random_state=0).fit([[0], [1], [2], [7], [8], [9]], list("aaabbb"))
    >>> forest.predict([[8]]).tolist()
    ['b']
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **_Forest._parameter_constraints,
        "class_weight": [StrOptions({"balanced"}), dict, None],
    }

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        bootstrap: bool = True,
        splitter: str = "best",
        class_weight: dict[Any, float] | str | None = None,
        random_state: Any = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.bootstrap = bootstrap
        self.splitter = splitter
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs


class ForestRegressor(_Forest, SolverRegressor):
    """The trees of `ForestClassifier` for a continuous target, split by squared error.

    Answers are exact to about a billionth of the range of the training targets.

    Parameters
    ----------
    n_estimators, max_depth, min_samples_split, min_weight_fraction_leaf, max_features, bootstrap, random_state
        As in scikit-learn's `RandomForestRegressor`.
    min_samples_leaf, splitter, n_jobs
        As in `ForestClassifier`.

    Examples
    --------
    >>> forest = ForestRegressor(bootstrap=False).fit([[0], [1], [8], [9]], [2.0, 2.0, 7.5, 7.5])
    >>> forest.predict([[7]]).tolist()
    [7.5]
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        bootstrap: bool = True,
        splitter: str = "best",
        random_state: Any = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.bootstrap = bootstrap
        self.splitter = splitter
        self.random_state = random_state
        self.n_jobs = n_jobs


def tree_seeds(random_state: Any, count: int) -> Array:
    return check_random_state(random_state).randint(1 << 63, size=count, dtype=np.uint64)


def _class_weights(params: Setting, y: Array, labels: Array | None, weights: Array | None) -> Array:
    """A regression's trees keep their answers as the shares of two classes."""
    return by_class(params["class_weight"], y, labels, weights) if "class_weight" in params else np.ones(2)


def _row_count(amount: float, rows: float) -> int:
    return int(amount) if isinstance(amount, Integral) else ceil(amount * rows)


def _tries(max_features: Any, columns: int) -> int:
    named: dict[Any, float] = {"sqrt": sqrt(columns), "log2": log2(columns), None: columns}
    is_share = not isinstance(max_features, Integral | str | None)
    tries = max_features * columns if is_share else named.get(max_features, max_features)
    return min(max(1, int(tries)), columns)


def tree_rules(params: Setting, columns: int, sample: Sample, class_weights: Array) -> Rules:
    """The bootstrap draws rows whatever they weigh, so only without it do the limits count weights as rows."""
    class_weights = np.maximum(class_weights / (class_weights.max() or 1), 1e-9)
    row_weight, total = 0.0 if params["bootstrap"] else sample.row_weight, float(sample.weights.sum(dtype=float))
    rows = total / row_weight if row_weight else len(sample.y)
    leaf = _row_count(params["min_samples_leaf"], rows)
    if (share := params["min_weight_fraction_leaf"]) and sample.span is None:
        share *= np.average(class_weights[sample.y], weights=sample.weights)
    return Rules(
        tries=_tries(params["max_features"], columns),
        cuts=0 if params["splitter"] == "random" else FEW_CUTS if params["bootstrap"] else BINS,
        max_depth=int(params["max_depth"] or UNLIMITED),
        min_split=_row_count(params["min_samples_split"], rows),
        min_leaf=0.0 if leaf == 1 else leaf * total / rows,
        min_weight=float(share * total * (1 - 1e-6)),
        row_weight=row_weight,
        bootstrap=bool(params["bootstrap"]),
        regression=sample.span is not None,
        class_weights=class_weights,
    )


def sweep(job: Job) -> Iterator[Record]:
    for at, split in enumerate(job.splits):
        data = bin_columns(dense(split.X_train), job.workers, split.weights_train)
        sample, X_test = Sample.of(split.y_train, split.weights_train), as_float32(dense(split.X_test))
        for group in job.paths(*CUTS):
            params: list[Setting] = [job.params[setting] for setting in group]
            labels = None if split.is_regression else split.classes
            class_weights = _class_weights(params[0], split.y_train, labels, split.weights_train)
            predictions = _cut_one_forest(params, data, sample, class_weights, X_test, job.workers)
            yield from (Record(at, *pair) for pair in zip(group, predictions, strict=True))


def _cut_one_forest(
    params: list[Setting], data: Binned, sample: Sample, class_weights: Array, X_test: Array, workers: Workers
) -> list[Prediction]:
    rules = [tree_rules(each, len(data.counts), sample, class_weights) for each in params]
    cuts, cut_of = np.unique([(each.max_depth, each.min_split) for each in rules], axis=0, return_inverse=True)
    counts, count_of = np.unique([each["n_estimators"] for each in params], return_inverse=True)
    fullest = rules[0]._replace(max_depth=int(cuts[:, 0].max()), min_split=int(cuts[:, 1].min()))
    seeds = tree_seeds(params[0]["random_state"], counts[-1])
    votes, lock = np.zeros((len(counts), len(cuts), len(X_test), len(class_weights)), np.int64), Lock()

    def grow_and_vote(part: slice) -> None:
        more = np.zeros_like(votes[0])
        add_votes(grow(data, sample, fullest, seeds[part]), X_test, cuts, more)
        with lock:
            votes[np.searchsorted(counts, part.stop) :] += more

    workers.map(grow_and_vote, batches(counts.tolist(), data.rows))
    return [from_votes(votes[count, cut], sample.span) for count, cut in zip(count_of, cut_of, strict=True)]


def _in_sklearn(estimator: _Forest) -> BaseEstimator:
    params = estimator.get_params()
    tree, forest, extra_trees = (
        (DecisionTreeRegressor, RandomForestRegressor, ExtraTreesRegressor)
        if isinstance(estimator, ForestRegressor)
        else (DecisionTreeClassifier, RandomForestClassifier, ExtraTreesClassifier)
    )
    if params["n_estimators"] == 1 and not params["bootstrap"]:
        return tree(**{name: params[name] for name in params.keys() - {"n_estimators", "bootstrap", "n_jobs"}})
    return (extra_trees if params.pop("splitter") == "random" else forest)(**params)


def _split_sizes(shape: Shape, *sizes: int) -> list[int]:
    """On very large tables the smallest leaves cost much memory and gain little."""
    return [size * max(1, shape.rows // 50_000) for size in sizes]


def _tree_grid(shape: Shape) -> Grid:
    return {"max_depth": [2, 4, 6, 9, 13, None], "min_samples_split": _split_sizes(shape, 40, 10, 2)}


def _max_features(shape: Shape) -> list[Any]:
    """Fewer and more columns to try at each node."""
    width = shape.columns + shape.flags
    if not shape.classes:  # a few columns often decide a number, so narrow tables do best with most of theirs tried
        wider = min(1.0, 8 / sqrt(width))
        return [round(wider / 2, 3), round(wider, 3)]
    # A category's flags each tell little, so they call for more tries, though not in proportion.
    return ["sqrt", round(min(0.7, 2.5 / sqrt(shape.columns), 5 / sqrt(width)), 3)]


def _forest_grid(shape: Shape) -> dict[str, list[Any]]:
    """For numbers, more columns take twice the time, and add nothing to what extra trees make of them."""
    tries = _max_features(shape) if shape.classes else _max_features(shape)[:1]
    return {"max_features": tries, "min_samples_split": _split_sizes(shape, 40, 15, 5, 2)}


def _extra_trees_grid(shape: Shape) -> Grid:
    """Random cuts already make the trees differ, so trying fewer columns seldom helps."""
    return {**_forest_grid(shape), "max_features": _max_features(shape)[1:]}


def _families(task: TaskKind, kind: type[ForestClassifier | ForestRegressor]) -> tuple[Family, ...]:
    family = partial(
        Family,
        solver=Solver(sweep=sweep, fit=solve, shared=(*CUTS, "max_features"), sklearn_equivalent=_in_sklearn),
        view=View("unscaled"),
        can=Abilities(probabilities=task == "classification", weights=True),
        task=task,
    )
    # Too few trees make a rare class's probability coarse. A mean of numbers settles sooner.
    count, cost = (100, 0.1) if task == "classification" else (64, 0.16)
    tree, extra_trees = kind(1, max_features=None, bootstrap=False), kind(count, splitter="random", bootstrap=False)
    return (
        family("tree", "one decision tree", tree, _tree_grid, cost=0.005),
        family("forest", "random forest", kind(count), _forest_grid, cost=cost),
        family("extra-trees", "extremely randomised trees", extra_trees, _extra_trees_grid, cost=cost * 0.6),
    )


FAMILIES = (*_families("classification", ForestClassifier), *_families("regression", ForestRegressor))

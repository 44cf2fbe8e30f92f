"""A tree, a random forest and extra trees: grown once in full, then cut to each depth, size and count."""

from collections.abc import Iterator
from math import ceil, log2, sqrt
from numbers import Integral, Real
from threading import Lock
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import check_random_state

from foldwise.arrays import Array, Matrix, dense
from foldwise.data.encoding.view import View
from foldwise.engine.family import Family, Grid, Shape, Solver
from foldwise.engine.sweep import Job, Record
from foldwise.families._estimator import ProbabilityMixin, SolverClassifier, class_weights, solve
from foldwise.sklearn_private import Interval, RealNotInt, StrOptions
from foldwise.solvers.trees.binning import BINS, Binned, as_float32, bin_columns
from foldwise.solvers.trees.forest import UNLIMITED, Forest, add_votes, batches, from_votes
from foldwise.solvers.trees.growing import grow
from foldwise.solvers.trees.splitting import Rules
from foldwise.workers import Workers

CUTS = ("n_estimators", "max_depth", "min_samples_split")
FEW_CUTS = 8  # in a forest, finer cuts in small nodes buy no accuracy
_COUNT = Interval(Integral, 1, None, closed="left")
_SHARE = Interval(RealNotInt, 0, 1, closed="right")


class ForestClassifier(ProbabilityMixin, SolverClassifier):
    """A random forest, or extra trees, on columns binned to at most 256 values.

    With the bootstrap, a small node tries only some evenly spaced cuts. A random cut is drawn among the bins.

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
        "n_estimators": [_COUNT],
        "max_depth": [_COUNT, None],
        "min_samples_split": [Interval(Integral, 2, None, closed="left"), _SHARE],
        "min_samples_leaf": [_COUNT, _SHARE],
        "min_weight_fraction_leaf": [Interval(Real, 0, 0.5, closed="both")],
        "max_features": [_COUNT, _SHARE, StrOptions({"sqrt", "log2"}), None],
        "bootstrap": ["boolean"],
        "splitter": [StrOptions({"best", "random"})],
        "class_weight": [StrOptions({"balanced"}), dict, None],
        "random_state": ["random_state"],
        "n_jobs": [Integral, None],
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

    def solve(self, X: Matrix, y: Array, workers: Workers, weights: Array | None = None) -> Forest:
        weights = class_weights(self.class_weight, y, getattr(self, "classes_", None))
        data, rules = bin_columns(dense(X), workers), tree_rules(self.get_params(), X.shape[1], y, weights)
        seeds = tree_seeds(self.random_state, self.n_estimators)
        grown = workers.map(lambda part: grow(data, y, rules, seeds[part]), batches([len(seeds)], len(y)))
        return Forest([tuple(trees) for trees in grown], len(weights))


def tree_seeds(random_state: Any, count: int) -> Array:
    return check_random_state(random_state).randint(1 << 63, size=count, dtype=np.uint64)


def _row_count(amount: float, rows: int) -> int:
    return int(amount) if isinstance(amount, Integral) else ceil(amount * rows)


def tree_rules(params: dict[str, Any], columns: int, y: Array, weights: Array) -> Rules:
    weights = np.maximum(weights / (weights.max() or 1), 1e-9)
    tries: Any = params["max_features"]
    named: dict[Any, float] = {"sqrt": sqrt(columns), "log2": log2(columns), None: columns}
    tries = named.get(tries, tries) if isinstance(tries, Integral | str | None) else tries * columns
    return Rules(
        tries=min(max(1, int(tries)), columns),
        cuts=0 if params["splitter"] == "random" else FEW_CUTS if params["bootstrap"] else BINS,
        max_depth=int(params["max_depth"] or UNLIMITED),
        min_split=_row_count(params["min_samples_split"], len(y)),
        min_leaf=_row_count(params["min_samples_leaf"], len(y)),
        min_weight=float(params["min_weight_fraction_leaf"] * weights[y].sum() * (1 - 1e-6)),
        bootstrap=bool(params["bootstrap"]),
        class_weights=weights,
    )


def sweep(job: Job) -> Iterator[Record]:
    for at, split in enumerate(job.splits):
        data, X_test = bin_columns(dense(split.X_train), job.workers), as_float32(dense(split.X_test))
        for group in job.paths(*CUTS):
            yield from _cut_one_forest(job, at, group, data, X_test)


def _cut_one_forest(job: Job, at: int, group: list[int], data: Binned, X_test: Array) -> Iterator[Record]:
    y, params = job.splits[at].y_train, [job.params[setting] for setting in group]
    weights = class_weights(params[0]["class_weight"], y, job.splits[at].classes)
    rules = [tree_rules(each, len(data.counts), y, weights) for each in params]
    cuts, cut_of = np.unique([(each.max_depth, each.min_split) for each in rules], axis=0, return_inverse=True)
    counts, count_of = np.unique([each["n_estimators"] for each in params], return_inverse=True)
    fullest = rules[0]._replace(max_depth=int(cuts[:, 0].max()), min_split=int(cuts[:, 1].min()))
    seeds = tree_seeds(params[0]["random_state"], counts[-1])
    votes, lock = np.zeros((len(counts), len(cuts), len(X_test), len(weights)), np.int64), Lock()

    def grow_and_vote(part: slice) -> None:
        more = np.zeros_like(votes[0])
        add_votes(grow(data, y, fullest, seeds[part]), X_test, cuts, more)
        with lock:
            votes[np.searchsorted(counts, part.stop) :] += more

    job.workers.map(grow_and_vote, batches(counts.tolist(), len(y)))
    for setting, count, cut in zip(group, count_of, cut_of, strict=True):
        yield Record(at, setting, from_votes(votes[count, cut]))


def _in_sklearn(estimator: ForestClassifier) -> BaseEstimator:
    params = estimator.get_params()
    if params["n_estimators"] == 1 and not params["bootstrap"]:
        return DecisionTreeClassifier(
            **{name: params[name] for name in params.keys() - {"n_estimators", "bootstrap", "n_jobs"}}
        )
    return (ExtraTreesClassifier if params.pop("splitter") == "random" else RandomForestClassifier)(**params)


def _split_sizes(shape: Shape, *sizes: int) -> list[int]:
    """On very large tables the smallest leaves cost much memory and gain little."""
    return [size * max(1, shape.rows // 50_000) for size in sizes]


def _tree_grid(shape: Shape) -> Grid:
    return {"max_depth": [2, 4, 6, 9, 13, None], "min_samples_split": _split_sizes(shape, 40, 10, 2)}


def _forest_grid(shape: Shape) -> Grid:
    """A category's flags each tell little, so they call for more tries, though not in proportion."""
    wider = round(min(0.7, 2.5 / sqrt(shape.columns), 5 / sqrt(shape.columns + shape.flags)), 3)
    return {"max_features": ["sqrt", wider], "min_samples_split": _split_sizes(shape, 40, 15, 5, 2)}


FAMILIES = (
    Family(
        name="tree",
        about="one decision tree",
        estimator=ForestClassifier(1, max_features=None, bootstrap=False),
        grid=_tree_grid,
        solver=Solver(sweep=sweep, fit=solve, shared=(*CUTS, "max_features"), sklearn_equivalent=_in_sklearn),
        view=View("unscaled"),
        cost=0.005,
    ),
    Family(
        name="forest",
        about="random forest of 200 trees",
        estimator=ForestClassifier(200),
        grid=_forest_grid,
        solver=Solver(sweep=sweep, fit=solve, shared=(*CUTS, "max_features"), sklearn_equivalent=_in_sklearn),
        view=View("unscaled"),
        cost=0.2,
    ),
    Family(
        name="extra-trees",
        about="200 extremely randomised trees",
        estimator=ForestClassifier(200, splitter="random", bootstrap=False),
        grid=_forest_grid,
        solver=Solver(sweep=sweep, fit=solve, shared=(*CUTS, "max_features"), sklearn_equivalent=_in_sklearn),
        view=View("unscaled"),
        cost=0.2,
    ),
)

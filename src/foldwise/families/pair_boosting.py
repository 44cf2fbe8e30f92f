"""foldwise's own gradient boosting, which also splits on sums, differences, products and ratios of columns."""

from math import ceil, log2, sqrt
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import check_random_state

from foldwise.data.encoding.view import View
from foldwise.engine.family import Abilities, Family, Grid, Shape
from foldwise.engine.sweep import EncodedSplit, Setting
from foldwise.families._estimator import ProbabilityMixin, SolverClassifier, SolverRegressor
from foldwise.families._rounds import LARGE, Booster, Rounds, round_counts, with_regression
from foldwise.sklearn_private import Interval
from foldwise.solvers.boosting.model import BoostedTrees
from foldwise.solvers.boosting.rounds import Rules
from foldwise.solvers.boosting.training import train
from foldwise.workers import Workers


def _train(params: Setting, split: EncodedSplit, workers: Workers) -> BoostedTrees:
    X = split.X_train
    rules = Rules(
        depth=int(params["max_depth"]),
        tries=int(params["max_features"] or ceil(2 + 0.6 * sqrt(X.shape[1]))),
        mixtures=2,
        rate=float(params["learning_rate"]),
        penalty=float(params["reg_lambda"]),
    )
    return train(
        X,
        split.y_train,
        split.weights_train,
        split.categories,
        rules,
        rounds=params["n_estimators"],
        searches=params["pair_searches"],
        seed=check_random_state(params["random_state"]).randint(1 << 31),
        workers=workers,
    )


_ROUNDS = Rounds(_train, BoostedTrees.stages, lambda trees, is_regression: trees)


class PairBooster(Booster):
    """Gradient-boosted trees on the columns, and on the pairs of them that add most.

    Parameters
    ----------
    n_estimators : int
        Rounds. Each grows one tree for all the classes.
    learning_rate : float
    max_depth : int
        Of every tree, up to 12.
    max_features : int or None
        Columns tried at each level of a tree. None goes by the root of their number.
    reg_lambda : float
        How strongly a node's value is drawn towards its parent's.
    pair_searches : int
        How many times pairs are sought. The second search can pair a pair, and 0 uses none.
    random_state : int, RandomState or None
    """

    _rounds = _ROUNDS
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **Booster._parameter_constraints,
        "max_depth": [Interval(Integral, 1, 12, closed="both")],
        "max_features": [Interval(Integral, 1, None, closed="left"), None],
        "reg_lambda": [Interval(Real, 0, None, closed="neither")],
        "pair_searches": [Interval(Integral, 0, None, closed="left")],
    }

    def __init__(
        self,
        n_estimators: int = 300,
        *,
        learning_rate: float = 0.05,
        max_depth: int = 6,
        max_features: int | None = None,
        reg_lambda: float = 4.0,
        pair_searches: int = 2,
        random_state: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_depth = max_depth
        self.max_features = max_features
        self.reg_lambda = reg_lambda
        self.pair_searches = pair_searches
        self.random_state = random_state


class PairBoosterClassifier(ProbabilityMixin, SolverClassifier, PairBooster):
    """For classes."""


class PairBoosterRegressor(SolverRegressor, PairBooster):
    """For numbers, by squared error."""


def _grid(shape: Shape) -> Grid:
    """More rows bear deeper trees and longer steps. Each leaf holds every class, so many classes get fewer leaves."""
    depth = min(round(1 + 0.6 * log2(shape.rows)), 10 if shape.classes <= 4 else 9)
    rate = np.interp(log2(shape.rows), [11.5, 15], [0.07, 0.12])
    rounds = 300
    if not shape.classes and shape.rows < LARGE:  # numbers still gain where classes have begun to overfit
        rounds, rate = 600, 0.7 * rate
    return {"n_estimators": round_counts(rounds), "max_depth": [depth], "learning_rate": [round(float(rate), 2)]}


FAMILIES = with_regression(
    Family(
        name="pair-boosting",
        about="boosted trees on columns and their sums and ratios",
        estimator=PairBoosterClassifier(),
        grid=_grid,
        solver=_ROUNDS.solver,
        view=View("native", selects_columns=True),
        can=Abilities(weights=True),
        cost=0.05,
        version=3,
    ),
    PairBoosterRegressor(),
)

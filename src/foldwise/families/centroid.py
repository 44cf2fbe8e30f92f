"""The nearest class mean."""

import numpy as np
from sklearn.neighbors import NearestCentroid

from foldwise.arrays import Array
from foldwise.engine.family import Abilities, Family, Solver
from foldwise.families._paths import Along, only
from foldwise.solvers.linear import Linear
from foldwise.workers import Workers


def _centroids(X: Array, y: Array, metrics: list[str], workers: Workers) -> list[Linear]:
    means = np.array([X[y == c].mean(axis=0, dtype=float) for c in range(y.max() + 1)])
    return [Linear(means.T, -(means**2).sum(axis=1) / 2)] * len(metrics)


_CENTROIDS = Along("metric", _centroids)
FAMILIES = (
    Family(
        name="centroid",
        about="the nearest class mean",
        estimator=NearestCentroid(),
        solver=Solver(
            sweep=_CENTROIDS.sweep,
            fit=_CENTROIDS.fit,
            why_plain=only(metric=["euclidean"], shrink_threshold=[None], priors=["uniform"]),
        ),
        can=Abilities(probabilities=False),
        cost=0.0015,
        default=False,
    ),
)

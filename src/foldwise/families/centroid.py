"""The nearest class mean."""

from sklearn.neighbors import NearestCentroid

from foldwise.engine.family import Abilities, Family, Solver
from foldwise.families._paths import Along, only
from foldwise.solvers.moments import centroid_path

_CENTROIDS = Along("metric", centroid_path)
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
        can=Abilities(probabilities=False, weights=True),
        cost=0.0015,
        default=False,
    ),
)

"""The nearest class mean."""

from collections.abc import Sequence

from sklearn.neighbors import NearestCentroid

from foldwise.engine.family import Abilities, Family, Solver
from foldwise.families._linear import against_the_others
from foldwise.families._paths import Along, only
from foldwise.solvers.linear import Linear
from foldwise.solvers.moments import Moments, centroid_path


def _models(moments: Moments, metrics: Sequence[str]) -> list[Linear]:
    return [against_the_others(model) for model in centroid_path(moments, metrics)]


_CENTROIDS = Along("metric", _models)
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
        version=2,
        default=False,
    ),
)

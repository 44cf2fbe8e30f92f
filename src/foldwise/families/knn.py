"""Nearest neighbours: one search at the largest k serves every k and weighting, and every split of one matrix."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from foldwise.arrays import Array, Matrix
from foldwise.data.encoding.view import View
from foldwise.devices import choose_gpu
from foldwise.engine.family import Abilities, Family, Grid, Shape, Solver
from foldwise.engine.sweep import EncodedSplit, Job, Record, Setting
from foldwise.families._paths import only
from foldwise.solvers.neighbours import Ballots, Index, Neighbours, index_for, space_around
from foldwise.solvers.pairwise import NARROW
from foldwise.workers import Workers

MAX_SHARED = 12_000  # rows in one matrix of distances, which is then 576 MB
CACHED = 2000  # rows whose matrix stays in the processor's cache


def sweep(job: Job) -> Iterator[Record]:
    most = max(params["n_neighbors"] for params in job.params)
    for splits in job.sharing_rows():
        for at, (found, distances) in zip(splits, _search(job, splits, most), strict=True):
            split = job.splits[at]
            ballots, found, distances = _ballots(split), np.ascontiguousarray(found), np.ascontiguousarray(distances)
            for setting, params in enumerate(job.params):
                k, by_distance = params["n_neighbors"], params["weights"] == "distance"
                if k > len(split.train):
                    yield Record(at, setting, failure=_too_few(k, len(split.train)))
                else:
                    yield Record(at, setting, ballots.count(found, distances, k, by_distance))


def _ballots(split: EncodedSplit) -> Ballots:
    """By position in `X`. Held-out rows are never found, so theirs are left blank."""
    y = np.zeros(len(split.y), split.y_train.dtype)
    y[split.train] = split.y_train
    return Ballots.of(y)


def _search(job: Job, positions: list[int], k: int) -> list[tuple[Array, Array]]:
    """Each split's neighbours, as positions in its `X`, and their squared distances."""
    splits = [job.splits[at] for at in positions]
    X, k = splits[0].X, min(k, max(len(split.train) for split in splits))
    if (device := choose_gpu(job.workers.device)) and isinstance(X, np.ndarray) and not space_around(X).far:
        return [_search_on_gpu(split, k, job.workers, device) for split in splits]
    if len(splits) > 2 and all(split.leaves_one_out for split in splits):
        return _search_without_self(X, np.concatenate([split.test for split in splits]), k, job.workers)
    if _one_matrix_pays(splits) and not (index := Index.over(X)).space.far:
        return _search_one_matrix(index, splits, k, job.workers)
    each = job.workers.map(lambda split: index_for(split.X_train).search(split.X_test, k, job.workers), splits)
    return [(split.train[found], distances) for split, (found, distances) in zip(splits, each, strict=True)]


def _one_matrix_pays(splits: list[EncodedSplit]) -> bool:
    """Half of the distances among all the rows give the other half, so they may be fewer than the splits need."""
    X = splits[0].X
    if not isinstance(X, np.ndarray) or len(X) > (MAX_SHARED if X.shape[1] > NARROW else CACHED):
        return False
    saved = sum(len(split.train) * len(split.test) for split in splits) / len(X) ** 2 - 0.5
    # Storing a distance, mirroring it and reading it back costs as much as a hundred columns, once past the cache.
    return saved > 0.1 and (len(X) <= CACHED or saved * X.shape[1] > 100)


def _search_one_matrix(index: Index, splits: list[EncodedSplit], k: int, workers: Workers) -> list[tuple[Array, Array]]:
    among = index.points.among(workers)

    def search(split: EncodedSplit) -> tuple[Array, Array]:
        rough, barred = among[split.test], np.full(len(among), np.inf, np.float32)
        barred[split.train] = 0
        return index.pick(np.add(rough, barred, out=rough), split.X_test, index.points[split.test].norms, k)

    return workers.map(search, splits)


def _search_on_gpu(split: EncodedSplit, k: int, workers: Workers, device: str) -> tuple[Array, Array]:
    from foldwise.solvers.gpu_neighbours import search

    found, distances = search(split.X_train, split.X_test, min(k, len(split.train)), workers, device)
    return split.train[found], distances


def _search_without_self(X: Matrix, rows: Array, k: int, workers: Workers) -> list[tuple[Array, Array]]:
    """Leave-one-out is one search for k + 1 neighbours, less the row itself."""
    found, distances = index_for(X).search(X[rows], k + 1, workers)
    others = np.argsort(found == rows[:, np.newaxis], axis=1, kind="stable")[:, np.newaxis, :k]
    found, distances = (np.take_along_axis(each[:, np.newaxis], others, axis=2) for each in (found, distances))
    return list(zip(found, distances, strict=True))


def fit(estimator: BaseEstimator, split: EncodedSplit, workers: Workers) -> Neighbours:
    X, y = split.X_train, split.y_train
    if estimator.n_neighbors > len(y):
        raise ValueError(_too_few(estimator.n_neighbors, len(y)))
    return Neighbours(X, y, estimator.n_neighbors, estimator.weights == "distance")


def _too_few(k: int, rows: int) -> str:
    return f"n_neighbors={k} is more than the {rows} training rows"


def _why_plain(params: Setting) -> str | None:
    if params["n_neighbors"] is None or (params["metric"] == "minkowski" and params["p"] != 2):
        return "only Euclidean distance with a set n_neighbors has a fast sweep"
    euclidean = ["minkowski", "euclidean", "l2"]
    return only(weights=["uniform", "distance", None], metric=euclidean, metric_params=[None])(params)


def _grid(shape: Shape) -> Grid:
    ks = [k for k in (75, 45, 25, 15, 9, 5, 3, 1) if k <= max(1, shape.rows // 4)]
    return {"n_neighbors": ks, "weights": ["uniform", "distance"]}


_CLASSIFYING = Family(
    name="knn",
    about="k nearest neighbours",
    estimator=KNeighborsClassifier(),
    grid=_grid,
    solver=Solver(sweep=sweep, fit=fit, shared=("n_neighbors", "weights"), why_plain=_why_plain),
    view=View(sparse=True),
    can=Abilities(weights=False, gpu=True, max_rows=15_000),
    cost=0.008,
    version=2,
)
FAMILIES = (
    _CLASSIFYING,
    replace(
        _CLASSIFYING,
        estimator=KNeighborsRegressor(),
        can=replace(_CLASSIFYING.can, probabilities=False),
        task="regression",
    ),
)

"""The sweep of support vector machines: one distance matrix serves every gamma, and each C starts from the last."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.util import find_spec
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy.sparse as sp

from foldwise.arrays import Array, Matrix, Prediction, Rows
from foldwise.devices import choose_gpu
from foldwise.engine.sweep import CAPPED, Job, Record, Setting
from foldwise.errors import InputError
from foldwise.families._weights import by_class
from foldwise.solvers.spread import Spread, shifted
from foldwise.solvers.svm.kernels import LINEAR, OVERFLOW, Kernel, origin_for, space_for
from foldwise.solvers.svm.path import Path
from foldwise.solvers.svm.training import train
from foldwise.solvers.svm.voting import predict_paths, support_of
from foldwise.workers import Workers

if TYPE_CHECKING:
    from foldwise.solvers.svm.gpu import GpuSolver

BLURRED = "lost its margin to rounding"


@dataclass(frozen=True)
class _Series:
    """One split's settings that differ only in C, in its order, and the path that solves them."""

    split: int
    settings: list[int]
    path: Path


def sweep(job: Job) -> Iterator[Record]:
    alike = defaultdict(list)
    for group in job.paths("C"):
        params = job.params[group[0]]
        by_cost = sorted(group, key=lambda setting: job.params[setting]["C"])
        alike[params["kernel"], params.get("device", "auto")].append(by_cost)
    for splits in chain.from_iterable(_overlapping(job, each) for each in job.sharing_rows()):
        for (_, device), groups in alike.items():
            yield from _sweep_splits(job, splits, groups, gpu_solver(device, job.workers))


def _overlapping(job: Job, splits: list[int]) -> list[list[int]]:
    """The splits together, unless a matrix for each would be much less work than one over all their rows."""
    separately = sum(len(job.splits[at].train) ** 2 for at in splits)
    return [splits] if 2 * separately >= len(_trained_on(job, splits)) ** 2 else [[at] for at in splits]


def _trained_on(job: Job, splits: list[int]) -> Rows:
    used = np.zeros(len(job.splits[splits[0]].y), bool)
    for at in splits:
        used[job.splits[at].train] = True
    return np.flatnonzero(used)


def _sweep_splits(job: Job, splits: list[int], groups: list[list[int]], gpu: GpuSolver | None) -> Iterator[Record]:
    y, used = job.splits[splits[0]].y, _trained_on(job, splits)
    used = used[class_order(y[used])]
    position = np.full(len(y), -1)
    position[used] = np.arange(len(used))
    by_scale = defaultdict(list)
    for at in splits:
        for series in _series(job, at, groups, used, position):
            by_scale[series.path.kernel.scale].append(series)
    for sharing in by_scale.values():
        yield from _sweep_one_matrix(job, sharing, used, position, gpu)


def class_order(y: Array) -> Rows:
    """The order in which the solver takes rows. A regression's are all of one class."""
    return np.arange(len(y)) if y.dtype.kind == "f" else np.argsort(y, kind="stable")


def _series(job: Job, at: int, groups: list[list[int]], used: Rows, position: Array) -> Iterator[_Series]:
    split = job.splits[at]
    rows, scale_gamma = (
        np.sort(position[split.train]),
        cache(lambda: gamma_by_scale(split.X_train, split.weights_train)),
    )
    y, weights = split.y[used], None if split.weights is None else split.weights[used]
    for group in groups:
        params, costs = job.params[group[0]], [job.params[setting]["C"] for setting in group]
        kernel = kernel_of(params, scale_gamma, split.X.shape[1])
        yield _Series(at, group, path_for(params, kernel, costs, y, weights, rows))


def path_for(
    params: Setting, kernel: Kernel, costs: list[float], y: Array, weights: Array | None, rows: Rows, labels: Any = None
) -> Path:
    """`y` and `weights` are those of all the points, of which `rows` train. A dict of class weights is by `labels`."""
    if y.dtype.kind == "f":
        path = Path.start(kernel, y, rows, np.array(costs, float)[:, np.newaxis], params["tol"], params["max_iter"])
        return replace(path, row_weights=weights, epsilon=params["epsilon"])
    classes, numbers = np.unique(y[rows], return_inverse=True)
    trained = None if weights is None else weights[rows]
    shares = by_class(params["class_weight"], numbers, classes if labels is None else labels, trained)
    path = Path.start(kernel, y, rows, np.outer(costs, shares), params["tol"], params["max_iter"])
    return replace(path, row_weights=weights, least_margins=params["decision_function_shape"] == "margin")


def _sweep_one_matrix(
    job: Job, sharing: Sequence[_Series], used: Rows, position: Array, gpu: GpuSolver | None
) -> Iterator[Record]:
    """Series that share the distances or products among the `used` rows, in which each row has a `position`."""
    X, y = job.splits[sharing[0].split].X, job.splits[sharing[0].split].y
    kernels, rows = [series.path.kernel for series in sharing], X[used]
    if (origin := origin_for(rows, kernels[0])) is not None:
        X, rows = shifted(X, origin), shifted(rows, origin)
    space = space_for(rows, kernels)
    points, peaks = space(rows), kernel_peaks(rows)
    base = train(points, y[used], [series.path for series in sharing], job.workers, gpu)
    by_split = defaultdict(list)
    for series in sharing:
        by_split[series.split].append(series)

    def predict(at: int) -> list[list[Prediction]]:
        test, paths = job.splits[at].test, [series.path for series in by_split[at]]
        if gpu and (predictions := gpu.predict(points, paths, space(X[test]))):
            return predictions

        support = support_of(paths)
        voting = cache(lambda: points[support])

        def against_support(part: slice) -> Array:
            if base is not None and (known := position[test[part]]).min() >= 0:
                return np.asarray(base[known].take(support, axis=1))
            return space(X[test[part]]).against(voting())

        return predict_paths(paths, support, against_support, len(test), job.workers)

    predictions = chain.from_iterable(job.workers.map(predict, by_split))
    for series, along_path in zip(chain.from_iterable(by_split.values()), predictions, strict=True):
        yield from _records(series, along_path, peaks(series.path.kernel))


def _records(series: _Series, predictions: list[Prediction], peaks: Array) -> Iterator[Record]:
    path = series.path
    # With unequal costs, libsvm's rounding picks an end of the range, where this solver takes its middle.
    loose = path.loose if np.ptp(path.costs[0]) else np.zeros(len(predictions), bool)
    for setting, prediction, note, unsettled in zip(
        series.settings, predictions, notes(path, peaks), loose, strict=True
    ):
        yield Record(series.split, setting, prediction, note=note, unsettled=bool(unsettled))


def kernel_peaks(X: Matrix) -> Callable[[Kernel], Array]:
    """A function that gives a kernel's largest value for the longest of these rows, and for a usual one."""
    spread = cache(lambda: Spread.of(X))

    def peaks(kernel: Kernel) -> Array:
        if kernel.degree is None:
            return np.ones(2)
        lengths = np.array([spread().longest, spread().usual_length])
        return np.abs(kernel.gamma * lengths + kernel.coef0) ** kernel.degree

    return peaks


def notes(path: Path, peaks: Array) -> list[str | None]:
    """A kernel held in float32 cannot resolve a margin that is a small difference of huge terms."""
    worst, usual = np.outer(2.0**-24 * peaks, np.sqrt(np.einsum("rcs,rcs->s", path.weights, path.weights)))
    # A regression has no margin of 1, so a tenth of its targets' spread stands for it.
    margin = 1 if path.targets is None else max(0.1 * path.targets[path.rows].std(), path.tol)
    blurred = (worst > margin) | (usual > 0.1 * margin)
    return [CAPPED if capped else BLURRED if blur else None for capped, blur in zip(path.capped, blurred, strict=True)]


def gpu_solver(wish: str, workers: Workers) -> GpuSolver | None:
    """A GPU is used only when asked for, since its gain has not been measured."""
    if (device := choose_gpu(wish, workers.device)) is None:
        return None
    if not find_spec("triton"):
        raise InputError("An SVM on a GPU needs Triton. Add it with `pip install triton`.")
    from foldwise.solvers.svm.gpu import GpuSolver

    return GpuSolver(device, workers)


def kernel_of(params: Setting, scale_gamma: Callable[[], float], columns: int) -> Kernel:
    if params["kernel"] == "linear":
        return LINEAR
    gamma = params["gamma"]
    if gamma == "scale":
        gamma = scale_gamma()
    elif gamma == "auto":
        gamma = 1 / columns
    if params["kernel"] == "rbf":
        return Kernel(float(gamma))
    return Kernel(float(gamma), int(params["degree"]), float(params["coef0"]))


def gamma_by_scale(X: Matrix, weights: Array | None = None) -> float:
    """What `gamma="scale"` stands for."""
    with np.errstate(all="ignore"):
        gamma = 1 / (X.shape[1] * _variance(X, weights))
    if 0 < gamma < np.inf:
        return float(gamma)
    if X.min() == X.max():
        return 1.0
    raise OverflowError(OVERFLOW)


def _variance(X: Matrix, weights: Array | None) -> np.float64:
    """Of all the cells, from their distances to the mean, as the squares of large cells would cancel."""
    if weights is None and not sp.issparse(X):
        return X.var(dtype=np.float64)
    weights = np.ones(X.shape[0]) if weights is None else weights
    X = sp.csr_matrix(X, dtype=float, copy=True)
    X.sum_duplicates()
    stored, cells = np.diff(X.indptr), weights.sum() * X.shape[1]
    by_cell, zeros = np.repeat(weights, stored), weights @ (X.shape[1] - stored)
    mean = by_cell @ X.data / cells
    return (by_cell @ np.square(X.data - mean) + zeros * mean**2) / cells

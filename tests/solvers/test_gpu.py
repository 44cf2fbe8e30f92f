import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.datasets import make_classification
from sklearn.model_selection import ParameterGrid, StratifiedKFold

from foldwise.engine.plain import plain_sweep
from foldwise.engine.sweep import EncodedSplit, Job
from foldwise.errors import Cancelled
from foldwise.families import built_in
from foldwise.solvers.pairwise import Space
from foldwise.workers import Workers

torch = pytest.importorskip("torch", reason="needs the `gpu` extra")
gpu = pytest.importorskip("foldwise.solvers.gpu")
gpu_neighbours = pytest.importorskip("foldwise.solvers.gpu_neighbours")


def holding(most):
    def take(part):
        if part.stop - part.start > most:
            raise torch.OutOfMemoryError
        return part.start, part.stop

    return take


def test_batches_halve_until_they_fit_and_miss_nothing():
    assert gpu.in_batches(holding(3), 10, 100, Workers()) == [(0, 2), (2, 4), (4, 6), (6, 8), (8, 10)]


def test_a_batch_of_one_that_does_not_fit_is_an_error():
    with pytest.raises(torch.OutOfMemoryError):
        gpu.in_batches(holding(0), 10, 4, Workers())


def test_batches_stop_when_cancelled():
    workers = Workers()
    with pytest.raises(Cancelled):
        gpu.in_batches(lambda part: workers.cancel(), 2, 1, workers)


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("distances", [True, False])
def test_distances_and_products_are_the_cpus(cuda, monkeypatch, form, distances):
    monkeypatch.setattr(gpu, "MOST_VALUES", 700)
    X = form(np.random.default_rng(0).normal(size=(50, 80)).astype(np.float32))
    points = Space.around(X, distances=distances)(X)
    with torch.autocast(torch.device(cuda).type, torch.bfloat16):  # a user's setting, which must not reach them
        among = gpu.Resident(points, cuda).among(Workers())
    np.testing.assert_allclose(among.numpy(force=True), points.among(Workers()), atol=2e-4)


@pytest.mark.parametrize("room", [None, 7])
def test_knn_predicts_as_scikit_learn_does(cuda, monkeypatch, room):
    X, y = make_classification(300, 70, n_informative=10, n_classes=3, shift=1000, random_state=0)
    splits = [EncodedSplit(X, y, train, test) for train, test in StratifiedKFold(3).split(X, y)]
    settings = list(ParameterGrid({"n_neighbors": [1, 4, 15], "weights": ["uniform", "distance"]}))
    measured, measure = [], gpu.Resident.measure

    def limited(resident, others):
        measured.append(holding(room or len(X))(slice(0, len(others)))[1])
        return measure(resident, others)

    monkeypatch.setattr(gpu.Resident, "measure", limited)
    knn = built_in()["knn"]
    job = Job(knn.estimator, splits, settings, True, Workers(device="cuda"))
    for ours, theirs in zip(knn.solver.sweep(job), plain_sweep(job), strict=True):
        np.testing.assert_array_equal(ours.prediction.labels, theirs.prediction.labels)
        np.testing.assert_allclose(ours.prediction.probabilities, theirs.prediction.probabilities, atol=1e-6)
    assert sum(measured) == len(X)


def test_a_copy_is_at_distance_zero(cuda):
    X = np.random.default_rng(0).normal(1e4, 1, (40, 90)).astype(np.float32)
    found, distances = gpu_neighbours.search(X, X, 3, Workers(), cuda)
    np.testing.assert_array_equal(found[:, 0], np.arange(40))
    np.testing.assert_array_equal(distances[:, 0], 0)

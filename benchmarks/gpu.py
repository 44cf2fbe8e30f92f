"""The GPU's targets, which are set for an H100: `python -m benchmarks gpu`."""

import sys
from functools import partial, wraps

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid, StratifiedKFold

from benchmarks import networks, wait
from benchmarks.harness import DATA, JOBS, Row, timed
from foldwise.data.load import load
from foldwise.data.options import Reading, Selection
from foldwise.devices import choose_gpu
from foldwise.engine.sweep import EncodedSplit, Job
from foldwise.errors import InputError
from foldwise.families import built_in
from foldwise.workers import open_workers

SVM_GRID = {"C": [0.1, 1, 10, 100, 1000], "gamma": [0.001, 0.003, 0.01, 0.03, 0.1]}
KNN_GRID = {"n_neighbors": [1, 3, 5, 7, 11, 15, 21, 31], "weights": ["uniform", "distance"]}
WARM_UP_ROWS = 5000  # enough to compile the kernel that larger tables use
ALLOWED_SECONDS = 30


def on_a_gpu(workload):
    """Call `workload` with the card's name, if there is a card."""

    @wraps(workload)
    def run() -> list[Row]:
        try:
            device = choose_gpu("cuda")
        except InputError as error:
            print(f"gpu.{workload.__name__} is left out. {error}", file=sys.stderr)
            return []
        import torch

        return list(workload(torch.cuda.get_device_name(device)))

    return run


def mnist_splits(rows):
    data = load(DATA / "mnist" / "train-images-idx3-ubyte.gz", None, Selection(), Reading())
    X, y = np.float32(data.features.numbers[:rows] / 255), data.y[:rows]
    return [EncodedSplit(X, y, train, test) for train, test in StratifiedKFold(5).split(X, y)]


def accuracies(name, splits, settings, device):
    """Each setting's mean accuracy. The answers are in main memory by then, so the GPU has finished."""
    family, table = built_in()[name], np.zeros((len(settings), len(splits)))
    with open_workers(JOBS, device) as workers:
        for record in family.solver.sweep(Job(family.estimator, splits, settings, workers=workers)):
            split = splits[record.split]
            table[record.setting, record.split] = np.mean(record.prediction.labels == split.y[split.test])
    return table.mean(axis=1)


def time_sweep(name, splits, settings, device):
    accuracies(name, mnist_splits(WARM_UP_ROWS), settings[:1], device)
    return timed(partial(accuracies, name, splits, settings, device))


def against_the_cpu(name, grid, rows, card, target):
    splits, settings = mnist_splits(rows), list(ParameterGrid(grid))
    (theirs, peer_seconds), (ours, seconds) = (time_sweep(name, splits, settings, on) for on in ("cpu", "cuda"))
    gap, workload = np.abs(ours - theirs).max(), f"{name}, MNIST {rows:,}, {len(settings)} settings, {card}"
    agreement = f"every accuracy within {gap:.4f}"
    return Row(workload, f"foldwise on {JOBS} cores", peer_seconds, seconds, target, agreement, gap <= 0.002)


@on_a_gpu
def svm(card):
    yield against_the_cpu("svm", SVM_GRID, 20_000, card, 10)


@on_a_gpu
def svm_on_all_rows(card, rows=60_000):
    """The CPU would take long over the whole grid, so it checks the best setting alone."""
    splits, settings = mnist_splits(rows), list(ParameterGrid(SVM_GRID))
    ours, seconds = time_sweep("svm", splits, settings, "cuda")
    gap = abs(ours.max() - accuracies("svm", splits, [settings[ours.argmax()]], "cpu")[0])
    workload = f"svm, MNIST {rows:,}, {len(settings)} settings, {card}"
    agreement = f"best accuracy, {ours.max():.4f}, within {gap:.4f} of the CPU's"
    yield Row(workload, "the time allowed", ALLOWED_SECONDS, seconds, 1, agreement, gap <= 0.002)


@on_a_gpu
def knn(card):
    yield against_the_cpu("knn", KNN_GRID, 20_000, card, None)


def one_at_a_time(job):
    estimators = [clone(job.estimator).set_params(**setting) for setting in job.settings]
    labels = [
        networks.plain_fit(each.member(*each.samples(split.X_train, split.y_train)), split.X_test, each.device)
        for split in job.splits
        for each in estimators
    ]
    return np.concatenate(labels)


@on_a_gpu
def mlp_and_cnn(card, seeds=4):
    device = choose_gpu("cuda")
    for name in ("mlp", "cnn"):
        warm_up = networks.job_for(name, {"random_state": [0]}, 1, device)
        one_at_a_time(warm_up), networks.batched(name, warm_up)
        grid = {"learning_rate_init": networks.RATES, "random_state": range(seeds)}
        job = networks.job_for(name, grid, networks.EPOCHS, device)
        theirs, peer_seconds = timed(partial(one_at_a_time, job))
        ours, seconds = timed(partial(networks.batched, name, job))
        workload = f"{name}, breast cancer, {len(job.splits) * len(job.settings)} models, {card}"
        agreement = networks.agreement_of(job, ours, theirs)
        yield Row(workload, "PyTorch loop on the same GPU", peer_seconds, seconds, 20, *agreement)


@on_a_gpu
def compare(card):
    rows = wait.mnist_rows()
    (theirs, peer_seconds, _), (ours, seconds, _) = (
        wait.studied(*rows, metric="accuracy", device=device) for device in ("cpu", "cuda")
    )
    workload, agreement = f"Default `compare`, MNIST 20,000, {card}", f"accuracy {ours:.4f} against {theirs:.4f}"
    yield Row(workload, f"foldwise on {JOBS} cores", peer_seconds, seconds, 3, agreement, ours >= theirs - 0.002)


WORKLOADS = [svm, svm_on_all_rows, knn, mlp_and_cnn, compare]

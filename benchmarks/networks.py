"""The batched MLP and CNN against a loop of plain PyTorch fits, on the breast cancer table."""

from functools import partial

import numpy as np
from joblib import Parallel, delayed, parallel_config
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import ParameterGrid, StratifiedKFold
from sklearn.preprocessing import StandardScaler

import foldwise
from benchmarks.harness import JOBS, Row, timed
from examples.networks_against_svm import RECIPES
from foldwise.engine.sweep import EncodedSplit, Job
from foldwise.families import built_in
from foldwise.solvers.networks.network import missing_torch
from foldwise.workers import open_workers

EPOCHS = 20
RATES = [0.0003, 0.001, 0.003]


def plain_fit(member, X_test, device="cpu"):
    """One network's labels, from the same first weights and batches as its batched twin, with fused Adam."""
    import torch

    from foldwise.solvers.networks.export import to_module

    module = to_module(member.start()).to(device).train()
    weights = [parameter for parameter in module.parameters() if parameter.ndim > 1]
    by_decay = {0.0: [parameter for parameter in module.parameters() if parameter.ndim == 1]}
    for weight, decay in zip(weights, member.decays, strict=True):
        by_decay.setdefault(decay, []).append(weight)
    groups = [{"params": parameters, "weight_decay": decay} for decay, parameters in by_decay.items()]
    optimiser = torch.optim.Adam(groups, member.learning_rate, fused=True)
    X, y, X_test = (torch.tensor(each, device=device) for each in (member.sample.X, member.sample.y, X_test))
    batches = member.batches()
    for _ in range(max(member.epochs)):
        rows = torch.from_numpy(next(batches)).to(device)
        for inputs, targets in zip(X[rows], y[rows], strict=True):
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(module(inputs), targets).backward()
            optimiser.step()
    with torch.inference_mode():
        return module.eval()(X_test).argmax(1).numpy(force=True)


def plain_loop(job):
    """A process for each core, each on one thread, which suits networks this small best."""
    estimators = [clone(job.estimator).set_params(**setting) for setting in job.settings]
    fits = (
        delayed(plain_fit)(estimator.member(*estimator.samples(split.X_train, split.y_train)), split.X_test)
        for split in job.splits
        for estimator in estimators
    )
    with parallel_config("loky", inner_max_num_threads=1):
        return np.concatenate(Parallel(JOBS, batch_size=1)(fits))


def batched(name, job):
    with open_workers(JOBS) as workers:
        records = list(built_in()[name].solver.sweep(Job(job.estimator, job.splits, job.settings, workers=workers)))
    records.sort(key=lambda record: (record.split, record.setting))
    return np.concatenate([record.prediction.labels for record in records])


def job_for(name, grid, epochs, device="cpu"):
    X, y = load_breast_cancer(return_X_y=True)
    splits = [
        EncodedSplit(StandardScaler().fit(X[train]).transform(X).astype(np.float32), y, train, test)
        for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y)
    ]
    estimator = clone(built_in()[name].estimator).set_params(**RECIPES[name], max_iter=epochs, device=device)
    return Job(estimator, splits, list(ParameterGrid(grid)))


def agreement_of(job, ours, theirs):
    y = np.concatenate([split.y[split.test] for split in job.splits for _ in job.settings])
    same, gap = np.mean(ours == theirs), abs(np.mean(ours == y) - np.mean(theirs == y))
    return f"{same:.1%} of labels equal; mean accuracy within {gap:.4f}", same >= 0.98 and gap <= 0.005


def against_a_loop(name, target):
    """Five folds, three learning rates, and one, two or four seeds."""
    warm_up = job_for(name, {"random_state": range(JOBS)}, epochs=1)
    plain_loop(warm_up), batched(name, warm_up)
    for seeds in (1, 2, 4):
        job = job_for(name, {"learning_rate_init": RATES, "random_state": range(seeds)}, EPOCHS)
        theirs, peer_seconds = timed(partial(plain_loop, job))
        ours, seconds = timed(partial(batched, name, job))
        workload = f"{name.upper()}, breast cancer, {len(job.splits) * len(job.settings)} models of {EPOCHS} epochs"
        yield Row(workload, "PyTorch loop", peer_seconds, seconds, target, *agreement_of(job, ours, theirs))


def mlp():
    return against_a_loop("mlp", 20)


def cnn():
    return against_a_loop("cnn", 8)


def share_of_compare():
    """What the two default network families cost a comparison, against ten plain fits of the study's CNN."""
    job = job_for("cnn", {"random_state": [0, 1]}, epochs=100)
    plain_loop(job_for("cnn", {"random_state": range(JOBS)}, epochs=1))
    foldwise.compare("iris", models=["mlp"], repeats=1)
    theirs, peer_seconds = timed(partial(plain_loop, job))
    result, seconds = timed(partial(foldwise.compare, "breast-cancer", models=["mlp", "cnn"], jobs=JOBS))
    plain = np.mean(theirs == np.concatenate([split.y[split.test] for split in job.splits for _ in job.settings]))
    least = result.leaderboard["score"].min()
    agreement = f"accuracy {least:.3f} or more, against {plain:.3f}"
    workload = "Default `mlp` and `cnn` in `compare`, breast cancer"
    return Row(workload, "ten plain CNN fits", peer_seconds, seconds, 1, agreement, least >= plain - 0.01)


WORKLOADS = [] if missing_torch() else [mlp, cnn, share_of_compare]

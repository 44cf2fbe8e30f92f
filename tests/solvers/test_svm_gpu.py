"""The GPU's SVM against scikit-learn's. Without a GPU, Triton's interpreter runs the same kernel."""

import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.model_selection import ParameterGrid, StratifiedKFold, cross_val_score
from sklearn.preprocessing import scale
from sklearn.svm import SVC

import foldwise
from foldwise.engine.plain import plain_sweep
from foldwise.engine.sweep import CAPPED, EncodedSplit, Job
from foldwise.errors import Cancelled
from foldwise.families.svm import SVMClassifier, sweep
from foldwise.solvers.svm import training
from foldwise.workers import Workers

torch = pytest.importorskip("torch", reason="needs the `gpu` extra")
pytest.importorskip("triton", reason="needs the `gpu` extra")
memory = pytest.importorskip("foldwise.solvers.gpu")
gpu = pytest.importorskip("foldwise.solvers.svm.gpu")
gpu_smo = pytest.importorskip("foldwise.solvers.svm.gpu_smo")


@pytest.fixture(autouse=True)
def solved(cuda, monkeypatch):
    """How many problems each call of the GPU's solver was given."""
    counts, optimise = [], gpu_smo.optimise

    def counted(K, rows, problems, workers):
        optimise(K, rows, problems, workers)
        counts.append(len(problems.size))

    monkeypatch.setattr(gpu_smo, "optimise", counted)
    return counts


def job_for(load, grid, *, every=1, folds=2, form=np.asarray):
    X, y = load(return_X_y=True)
    X, y = form(scale(X)[::every]), y[::every]
    splits = [EncodedSplit(X, y, train, test) for train, test in StratifiedKFold(folds).split(X, y)]
    return Job(SVMClassifier(), splits, list(ParameterGrid(grid)), True, Workers(2, "cuda"))


def assert_as_svc(job):
    """Every setting's accuracy is within one row, and every decision within the solvers' tolerance."""
    theirs = {(each.split, each.setting): each.prediction for each in plain_sweep(replace(job, estimator=SVC()))}
    differing = np.zeros(len(job.settings))
    for record in sweep(job):
        expected = theirs.pop((record.split, record.setting))
        differing[record.setting] += np.sum(record.prediction.labels != expected.labels)
        near = np.isclose(record.prediction.decisions, expected.decisions, atol=5e-3, rtol=5e-3)
        assert np.sum(~near.reshape(len(near), -1).all(axis=1)) <= 1  # a vote on the edge may flip
        assert record.note is None
    assert not theirs
    assert differing.max() <= 1


def test_a_grid_of_folds_gammas_and_class_pairs_is_solved_side_by_side(solved):
    assert_as_svc(job_for(load_wine, {"C": [0.1, 1, 10], "gamma": [0.01, 0.1]}, every=3))
    assert solved == [2 * 2 * 3] * 3


def test_a_problem_spans_many_tiles_and_launches(monkeypatch, solved):
    if not torch.cuda.is_available():  # on a GPU, a tile has a row for each thread
        monkeypatch.setattr(gpu_smo, "LANES", 64)
    monkeypatch.setattr(gpu_smo, "BURST", 16)
    X, y = load_breast_cancer(return_X_y=True)
    X, params = scale(X), {"C": 0.5, "gamma": 0.01, "class_weight": "balanced"}
    ours, theirs = (each.fit(X[:100], y[:100]) for each in (SVMClassifier(**params, device="cuda"), SVC(**params)))
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=5e-3)
    assert solved == [1]


def test_polynomial_kernels_on_sparse_rows_with_paths_of_two_lengths(solved):
    poly = {"kernel": ["poly"], "coef0": [1]}
    grid = [
        poly | {"C": [0.01, 0.1], "degree": [2]},
        poly | {"C": [0.01], "degree": [1]},
        {"kernel": ["linear"], "C": [0.01]},
    ]
    assert_as_svc(job_for(load_wine, grid, every=4, form=sp.csr_matrix))
    assert solved == [12, 12, 6]


def test_a_class_may_be_missing_from_a_split():
    job = job_for(load_wine, {"C": [0.3]}, every=4)
    first, second = job.splits
    assert_as_svc(replace(job, splits=[first, replace(second, train=second.train[second.y[second.train] != 1])]))


def test_batches_shrink_when_memory_runs_out(monkeypatch, solved):
    optimise = gpu_smo.optimise

    def one_kernel_only(K, *rest):
        if len(K) > 1:
            raise torch.OutOfMemoryError
        optimise(K, *rest)

    monkeypatch.setattr(gpu_smo, "optimise", one_kernel_only)
    assert_as_svc(job_for(load_wine, {"C": [0.3], "gamma": [0.01, 0.03]}, every=4))
    assert solved == [6, 6]


@pytest.mark.parametrize(("free", "calls"), [(15_000, 3), (100, 0)])
def test_a_small_gpu_takes_one_class_pair_at_a_time_or_leaves_them_to_the_cpu(monkeypatch, caplog, solved, free, calls):
    monkeypatch.setattr(memory, "free_bytes", lambda device: free)
    monkeypatch.setattr(training, "MAX_ROWS", 40)
    assert_as_svc(job_for(load_wine, {"C": [0.3], "gamma": [0.03]}, every=4))
    assert solved == [2] * calls
    assert "does not fit on the GPU" in caplog.text


def test_the_cpu_predicts_if_the_gpu_cannot(monkeypatch):
    def full(*_):
        raise torch.OutOfMemoryError

    monkeypatch.setattr(gpu.GpuSolver, "_sums", full)
    assert_as_svc(job_for(load_wine, {"C": [0.3]}, every=6))


def test_the_cap_is_noted():
    records = list(sweep(job_for(load_wine, {"max_iter": [0, 2]}, every=4)))
    assert [record.note for record in records] == [CAPPED] * 4


def test_an_overflowing_kernel_is_an_error():
    with pytest.raises(OverflowError, match="scale the columns"):
        SVMClassifier(kernel="poly", gamma=1e9, degree=9, device="cuda").fit([[1], [2]], [0, 1])


def test_cancelling_stops_it_between_launches(monkeypatch):
    job, optimise = job_for(load_wine, {}), gpu_smo.optimise
    monkeypatch.setattr(gpu_smo, "optimise", lambda *args: job.workers.cancel() or optimise(*args))
    with pytest.raises(Cancelled):
        list(sweep(job))


def test_a_study_passes_its_device_on(solved):
    X, y = load_breast_cancer(return_X_y=True)
    options = {"models": {"svm": ("svm", {"C": [0.1], "gamma": [0.01]})}, "cv": "holdout"}
    cpu, cuda = (foldwise.compare(X[::20], y[::20], **options, device=device) for device in ("cpu", "cuda"))
    assert cuda.summary()["winner"] == cpu.summary()["winner"]
    assert solved


def test_the_drop_ins_pass_their_device_on(solved):
    X, y = load_breast_cancer(return_X_y=True)
    X, y, svm = scale(X)[::20], y[::20], SVC(C=0.3)
    expected = cross_val_score(svm, X, y, cv=2)
    np.testing.assert_array_equal(foldwise.cross_val_score(svm, X, y, cv=2, device="cuda"), expected)
    search = clone(foldwise.GridSearchCV(svm, {"C": [0.3]}, cv=2, device="cuda")).fit(X, y)
    assert search.best_score_ == expected.mean()
    assert solved == [2, 2]


COMPILE = """
from functools import partial
from unittest.mock import Mock
import numpy as np, triton
from triton.backends.compiler import GPUTarget
from foldwise import SVMClassifier, devices
from foldwise.solvers import gpu
from foldwise.solvers.svm.gpu_smo import burst

triton.runtime.driver.set_active(Mock(get_current_target=lambda: GPUTarget("cuda", 90, 32)))
devices._require, gpu.free_bytes = lambda device: "cpu", lambda device: 2**30

def compile_only(run, *args, **options):
    print(run(*args, **options | {"warmup": True}).asm["cubin"][1:4].decode())

burst.run = partial(compile_only, burst.run)
for rows in (10, 1000):
    SVMClassifier(device="cuda").fit(np.arange(rows)[:, None], np.arange(rows) % 2)
"""


def test_the_kernel_compiles_for_an_h100():
    """The interpreter lets pass much that the compiler refuses, such as a variable whose type changes in a loop."""
    environment = os.environ | {"TRITON_INTERPRET": "0"}
    done = subprocess.run([sys.executable, "-c", COMPILE], env=environment, capture_output=True, text=True)
    assert done.stdout.split() == ["ELF", "ELF"], done.stderr

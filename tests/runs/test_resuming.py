"""A run folder after a kill, a full disk, a change of mind or a second process."""

import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import foldwise
from foldwise.engine import dispatch
from foldwise.engine.store import Store
from foldwise.runs.folder import TASKS, AnyFolder
from tests.tables import mixed, without_times

RUN = {"models": "lda,knn,forest", "repeats": 1}
KILLED = """
import os, signal, sys
import foldwise
from foldwise.engine.store import Store
from pathlib import Path
from tests.tables import mixed

owner, name, calls = {"task": (Store, "_execute"), "file": (Path, "replace")}[sys.argv[2]] + ([],)
original = getattr(owner, name)

def dying(*args):
    calls.append(original(*args))
    if len(calls) >= int(sys.argv[3]):
        os.kill(os.getpid(), signal.SIGKILL)
    return calls[-1]

setattr(owner, name, dying)
getattr(foldwise, sys.argv[4])(*mixed(120), models="lda,knn,forest", repeats=1, out=sys.argv[1])
"""


@pytest.fixture(scope="module")
def unbroken():
    return without_times(foldwise.compare(*mixed(120), **RUN).summary())


@pytest.fixture
def swept(monkeypatch):
    """The family of each sweep that runs."""
    names, sweep = [], dispatch.sweep
    monkeypatch.setattr(dispatch, "sweep", lambda family, job: names.append(family.name) or sweep(family, job))
    return names


@pytest.fixture
def kill(tmp_path, pytestconfig):
    def run_until(*point):
        killed = subprocess.run([sys.executable, "-c", KILLED, tmp_path, *map(str, point)], cwd=pytestconfig.rootpath)
        assert killed.returncode == -signal.SIGKILL

    return run_until if hasattr(signal, "SIGKILL") else pytest.skip("needs SIGKILL")


@pytest.mark.parametrize(
    ("point", "most_left"), [(("task", 1), 65), (("task", 40), 50), (("task", 100), 20), (("file", 3), 0)]
)
def test_a_killed_run_goes_on_to_the_unbroken_result(point, most_left, tmp_path, unbroken, swept, kill):
    kill(*point, "compare")
    assert without_times(foldwise.compare(*mixed(120), **RUN, out=tmp_path).summary()) == unbroken
    assert len(swept) <= most_left
    assert without_times(foldwise.load(tmp_path).summary()) == unbroken


def test_a_killed_curve_goes_on_to_the_unbroken_result(tmp_path, swept, kill):
    whole = without_times(foldwise.curve(*mixed(120), **RUN).summary())
    all_sweeps = len(swept)
    kill("task", 60, "curve")
    assert without_times(foldwise.curve(*mixed(120), **RUN, out=tmp_path).summary()) == whole
    assert 0 < len(swept) - all_sweeps < all_sweeps - 15


def test_a_full_disk_stops_the_run_and_loses_nothing(tmp_path, unbroken, swept, monkeypatch):
    def cramped(store, path, opening=Store.__init__):
        opening(store, path)
        store._db.execute("PRAGMA max_page_count = 20")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="disk is full"):
        patch.setattr(Store, "__init__", cramped)
        foldwise.compare(*mixed(120), **RUN, out=tmp_path)
    with pytest.raises(foldwise.InputError, match="not finished"):
        foldwise.load(tmp_path)
    swept.clear()

    assert without_times(foldwise.compare(*mixed(120), **RUN, out=tmp_path).summary()) == unbroken
    assert len(swept) < 55


def test_adding_a_family_reuses_the_rest(tmp_path, unbroken, swept):
    foldwise.compare(*mixed(120), **RUN | {"models": "lda,knn"}, out=tmp_path)
    swept.clear()
    assert without_times(foldwise.compare(*mixed(120), **RUN, out=tmp_path).summary()) == unbroken
    assert swept.count("forest") >= 15 and len(swept) - swept.count("forest") < 5


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"seed": 1}, "seed"),
        ({"metric": "f1"}, "metric"),
        ({"cv": 4}, "folds"),
        ({"drop": ["income"]}, "data"),
        ({"models": "lda"}, "knn"),
        ({"models": {"lda": "lda", "knn": ("knn", {"n_neighbors": [3]})}}, "knn"),
    ],
)
def test_another_run_is_never_overwritten(change, cause, tmp_path):
    first = {"models": "lda,knn", "repeats": 1, "out": tmp_path}
    summary = foldwise.compare(*mixed(60), **first).summary()
    with pytest.raises(foldwise.InputError, match=cause):
        foldwise.compare(*mixed(60), **first | change)
    assert foldwise.load(tmp_path).summary() == summary


def test_one_changed_cell_makes_another_run(tmp_path):
    (X, y), options = mixed(60), {"models": "lda", "cv": "holdout", "out": AnyFolder(tmp_path / "run")}
    changed = X.assign(size=X["size"] + (X.index == 5))
    folders = [foldwise.compare(table, y, **options).folder.name for table in (X, changed, X, changed)]
    assert folders == ["run", "run-2", "run", "run-2"]


def test_an_estimator_that_cannot_be_pickled_is_never_taken_for_another(tmp_path):
    y = np.arange(60) % 2
    X = np.random.default_rng(0).normal(size=(60, 4)) + 2 * y[:, np.newaxis]
    seeing, blind = (
        make_pipeline(FunctionTransformer(f), LogisticRegression()) for f in (lambda X: X, lambda X: 0 * X)
    )
    assert foldwise.compare(X, y, models={"m": seeing}, cv="holdout", out=tmp_path).leaderboard.score[0] > 0.8
    with pytest.raises(foldwise.InputError, match="holds a run with m"):
        foldwise.compare(X, y, models={"m": blind}, cv="holdout", out=tmp_path)


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "summary.json").write_text("mine")
    with pytest.raises(foldwise.InputError, match="not a run folder"):
        foldwise.compare("iris", models="lda", out=tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_second_process_is_refused(tmp_path):
    store = Store(tmp_path / TASKS)
    second = subprocess.run(
        [sys.executable, "-m", "foldwise", "compare", "iris", "--out", tmp_path], capture_output=True
    )
    store.close()
    assert second.returncode == 2 and b"Another process is using" in second.stderr


def test_the_budget_leaves_out_what_does_not_end_and_says_so():
    release = threading.Event()

    class Stuck(LogisticRegression):
        def fit(self, X, y):
            release.wait()

    foldwise.compare("iris", models="lda", cv="holdout")
    summary = foldwise.compare("iris", models={"stuck": Stuck(), "lda": "lda"}, cv="holdout", budget="2s").summary()
    release.set()
    assert [entry["model"] for entry in summary["leaderboard"]] == ["lda"]
    assert summary["skipped"] == {"stuck": "the budget ran out"}

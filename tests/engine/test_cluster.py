"""A real scheduler and two worker processes, all on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.naive_bayes import GaussianNB

import foldwise
from benchmarks.cluster import TaskCount, loopback_cluster, scores
from foldwise import cli
from foldwise.data.load import load
from foldwise.data.options import Reading, Selection
from foldwise.engine import cluster, remote
from foldwise.errors import Cancelled, InputError

distributed = pytest.importorskip("distributed", reason="needs the `cluster` extra")
cloudpickle = pytest.importorskip("cloudpickle")
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the test cluster needs process groups")

X, y = load_wine(return_X_y=True)
STUDY = {"models": ["lda", "knn", "svm"], "cv": 3, "repeats": 1}
SCHEDULER = {
    # Dask then gives up on a task at its first death, so bystanders are blamed as often as they can be.
    "DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "0",
    "DASK_DISTRIBUTED__SCHEDULER__ACTIVE_MEMORY_MANAGER__START": "False",
}


@pytest.fixture(scope="module")
def running():
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    with (
        loopback_cluster(2, **SCHEDULER) as address,
        distributed.Client(address, set_as_default=False) as client,
    ):
        yield client
    cloudpickle.unregister_pickle_by_value(sys.modules[__name__])


@pytest.fixture
def client(running):
    running.wait_for_workers(2, 120)
    return running


@pytest.fixture(scope="module")
def local():
    return foldwise.compare(X, y, **STUDY)


@pytest.fixture(scope="module")
def data():
    return load(X, y, Selection(), Reading())


@pytest.fixture
def sent(monkeypatch):
    """The name of everything that is submitted."""
    names, submit = [], cluster._submit
    monkeypatch.setattr(cluster, "_submit", lambda to, name, *rest: names.append(name) or submit(to, name, *rest))
    return names


class After(TaskCount):
    """Acts once, when some tasks are done."""

    def __init__(self, tasks, action):
        super().__init__()
        self.tasks, self.action, self.lock = tasks, action, threading.Lock()

    def advance(self, name, sweeps):
        with self.lock:
            self.names.append(name)
            if len(self.names) == self.tasks:
                self.action()


class Crasher(GaussianNB):
    """Ends its process when `var_smoothing` is 1 and it is given the rows that the marker file names."""

    def __init__(self, var_smoothing=1e-9, marker=""):
        super().__init__(var_smoothing=var_smoothing)
        self.marker = marker

    def fit(self, X, y):
        if self.var_smoothing == 1:
            rows = repr(X.sum())
            try:
                Path(self.marker).symlink_to(rows)
            except FileExistsError:
                rows = rows if str(Path(self.marker).readlink()) == rows else None
            if rows:
                os._exit(1)
        return super().fit(X, y)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_the_command_takes_an_address_and_sends_the_data_once(client, local, sent, tmp_path, capsys):
    options = ["--models", "lda,knn,svm", "--cv", "3", "--repeats", "1", "--out", str(tmp_path), "--json"]
    assert cli.run(["compare", "wine", "--scheduler", client.scheduler.address, *options]) == 0
    assert {row["model"]: row["score"] for row in json.loads(capsys.readouterr().out)["leaderboard"]} == scores(local)
    assert sent.count("data") == 1
    assert {"lda", "knn", "svm"} <= set(sent)


def test_each_worker_unpacks_the_data_once(client, data):
    def visit(views, workers):
        time.sleep(0.02)
        return os.getpid(), vars(views).setdefault("stamp", os.urandom(8))

    with cluster.connect(client) as connected, connected.session("cpu") as session:
        visits = session.waiters.map(lambda _: session.call("visit", visit, data), range(40))
    assert len(set(visits)) == len(dict(visits)) == 2


def test_a_study_goes_on_from_the_results_that_had_arrived(client, local, sent, tmp_path):
    def fail():
        raise ConnectionError

    whole = TaskCount()
    foldwise.compare(X, y, **STUDY, progress=whole)
    with pytest.raises(ConnectionError):
        foldwise.compare(X, y, **STUDY, scheduler=client, out=tmp_path, progress=After(5, fail))
    sent.clear()
    assert scores(foldwise.compare(X, y, **STUDY, scheduler=client, out=tmp_path)) == scores(local)
    assert len(sent) - sent.count("data") <= len(whole.names) - 5


def test_leaving_a_session_stops_its_running_tasks(client, data, tmp_path):
    def endless(views, workers):
        (tmp_path / "started").touch()
        while not workers.flag[0]:
            time.sleep(0.01)
        (tmp_path / "stopped").touch()

    def wait():
        with pytest.raises(Cancelled):
            session.call("endless", endless, data)

    with cluster.connect(client) as connected, connected.session("cpu") as session:
        (waiter := threading.Thread(target=wait)).start()
        eventually((tmp_path / "started").exists)
    eventually((tmp_path / "stopped").exists)
    waiter.join()


def test_another_version_is_refused_by_name(client, monkeypatch):
    monkeypatch.setattr(cluster, "__version__", "9.9")
    with pytest.raises(InputError, match=rf'worker "w[01]" has foldwise {foldwise.__version__}, .* runs 9\.9'):
        foldwise.compare(X, y, **STUDY, scheduler=client)


def test_a_worker_that_joined_late_checks_its_own_version(client, data):
    session = cluster.Session(cluster.Cluster(client), remote.Terms("9.9", "cpu", "late"))
    with pytest.raises(InputError, match=r'worker "w[01]" has foldwise'):
        session.call("late", lambda views, workers: 1, data)


def test_a_worker_without_the_gpu_is_named(client):
    with pytest.raises(InputError, match=r'worker "w[01]" cannot take part.*cuda:99'):
        foldwise.compare(X, y, **STUDY, scheduler=client, device="cuda:99")


def test_a_model_that_cannot_travel_fails_alone(client, monkeypatch):
    absent = type("Absent", (GaussianNB,), {"__module__": "only_here"})
    monkeypatch.setitem(sys.modules, "only_here", type(sys)("only_here"))
    sys.modules["only_here"].Absent = absent
    models = {"lda": "lda", "absent": absent(), "locked": (GaussianNB(), {"priors": [threading.Lock()]})}
    summary = foldwise.compare(X, y, models=models, cv=3, repeats=1, scheduler=client).summary()
    rows = {row["model"]: row for row in summary["leaderboard"]}
    assert rows["lda"]["score"] > 0.9
    assert "Install the same packages" in str(rows["absent"])
    assert "cannot be sent" in str(rows["locked"])


def test_a_worker_killed_mid_run_changes_no_score(client, local):
    victim = min(client.run(os.getpid).values())
    progress = After(3, lambda: os.kill(victim, signal.SIGKILL))
    result = foldwise.compare(X, y, **STUDY, scheduler=client, progress=progress)
    assert len(progress.names) > 3
    assert victim not in client.run(os.getpid, on_error="ignore").values()
    assert scores(result) == scores(local)
    for name, grid in local.details.grids.items():
        np.testing.assert_array_equal(result.details.grids[name].scores, grid.scores)


def test_a_task_that_always_crashes_its_worker_fails_alone(client, local, tmp_path, monkeypatch):
    undone = []
    monkeypatch.setattr(remote.Undone, "__init__", lambda self, reason: undone.append(reason))
    crasher = Crasher(marker=str(tmp_path / "rows")), {"var_smoothing": [1e-9, 1]}
    models = {name: name for name in STUDY["models"]} | {"crasher": crasher}
    result = foldwise.compare(X, y, **STUDY | {"models": models}, scheduler=client)
    assert undone == [cluster.CRASHED]
    assert scores(result).items() > scores(local).items()
    assert scores(result)["crasher"] > 0.9
    assert any("crashed its worker" in finding["message"] for finding in result.summary()["findings"])


def test_a_scheduler_that_does_not_answer_is_bad_input(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="No Dask scheduler answers"):
            foldwise.compare(X, y, scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")


@pytest.mark.parametrize("scheduler", ["", True, 8786])
def test_no_cluster_is_started_unasked(scheduler):
    with pytest.raises(InputError, match="must be an address"):
        foldwise.compare(X, y, scheduler=scheduler)


def test_a_local_study_loads_neither_dask_nor_torch():
    code = (
        "import sys, foldwise; foldwise.compare('iris', models='knn,svm', cv=3, repeats=1);"
        "print({'dask', 'distributed', 'torch', 'triton'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"

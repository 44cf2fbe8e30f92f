import pytest
from sklearn.dummy import DummyClassifier

import foldwise
from foldwise import cli, devices
from foldwise.devices import arithmetic, choose_gpu
from foldwise.errors import InputError

QUICK = {"models": "lda", "cv": 3, "repeats": 1}


@pytest.fixture
def present(monkeypatch):
    monkeypatch.setattr(devices, "has_driver", lambda: True)
    monkeypatch.setattr(devices, "_why_absent", lambda device: None)


@pytest.mark.parametrize(
    ("wishes", "gains", "chosen"),
    [
        (["auto", "auto"], False, None),
        (["auto", "auto"], True, "cuda"),
        (["auto", "cpu"], True, None),
        (["auto", "cuda:1"], False, "cuda:1"),
        (["cpu", "cuda"], True, None),
        (["cuda", "cpu"], False, "cuda"),
    ],
)
def test_the_first_wish_decides_and_auto_needs_a_gain(present, wishes, gains, chosen):
    assert choose_gpu(*wishes, gains=gains) == chosen


def test_auto_is_the_cpu_where_there_is_no_driver(monkeypatch):
    monkeypatch.setattr(devices, "has_driver", lambda: False)
    assert choose_gpu("auto", gains=True) is None
    assert arithmetic("auto") == arithmetic("cpu") != arithmetic("cuda") == arithmetic("cuda:1")


def test_auto_keeps_the_svm_and_knn_on_the_cpu(present, monkeypatch):
    pytest.importorskip("torch", reason="needs the `gpu` extra")
    monkeypatch.setattr("foldwise.solvers.gpu.Resident", None)
    board = foldwise.compare("iris", **QUICK | {"models": "svm,knn"}).summary()["leaderboard"]
    assert [row["score"] > 0.9 for row in board] == [True, True]


@pytest.mark.parametrize("device", ["gpu", "cuda:", "CPU", None, 0])
def test_an_unknown_device_is_refused(device):
    with pytest.raises(InputError, match="The device must be"):
        foldwise.compare("iris", device=device)


def test_an_absent_gpu_is_one_clear_error(capsys, tmp_path):
    assert cli.run(["compare", "iris", "--device", "cuda:99", "--out", str(tmp_path)]) == 2
    assert 'The device "cuda:99" cannot be used' in capsys.readouterr().err
    with pytest.raises(InputError, match="cuda:99"):
        foldwise.SVMClassifier(device="cuda:99").fit([[0], [1]], [0, 1])
    with pytest.raises(InputError, match="cuda:99"):
        foldwise.GridSearchCV(DummyClassifier(), {}, device="cuda:99").fit([[0], [1]], [0, 1])
    with pytest.raises(InputError, match="cuda:99"):
        foldwise.cross_validate(DummyClassifier(), [[0], [1]], [0, 1], device="cuda:99")


def test_a_run_folder_does_not_mix_devices(present, tmp_path):
    foldwise.compare("iris", **QUICK, device="cpu", out=tmp_path)
    with pytest.raises(InputError, match="differs in its device"):
        foldwise.compare("iris", **QUICK, device="cuda", out=tmp_path)

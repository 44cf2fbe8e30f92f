"""These use small checkpoints of random weights, so they test the plumbing and say nothing of quality."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import foldwise
from foldwise import stored
from foldwise.engine.family import Shape
from foldwise.engine.sweep import EncodedSplit, Job
from foldwise.errors import InputError
from foldwise.families import _checkpoint, tabicl
from foldwise.families.tabicl import TabICLClassifier, TabICLRegressor
from foldwise.workers import Workers
from tests.tables import mixed

SMALL = {"embed_dim": 16, "col_num_inds": 4, "num_quantiles": 99, "zero_init": False} | {
    f"{part}_{size}": count for part in ("col", "row", "icl") for size, count in (("num_blocks", 1), ("nhead", 2))
}
X = np.random.default_rng(0).normal(size=(60, 4)).astype(np.float32)
X[::7, 1] = np.nan
Y = np.arange(60) % 3


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """A folder that stands in for the repository."""
    pytest.importorskip("tabicl")
    import torch
    from tabicl._model.tabicl import TabICL

    folder = tmp_path_factory.mktemp("published")
    for estimator, classes in ((TabICLClassifier, 10), (TabICLRegressor, 0)):
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            config = SMALL | {"max_classes": classes}
            torch.save({"config": config, "state_dict": TabICL(**config).state_dict()}, folder / estimator.published)
    return folder


@pytest.fixture
def downloads(published, monkeypatch):
    """The files that were asked of a hub that serves `published`."""
    asked = []

    def download(repository, name):
        assert repository == "jingang/TabICL"
        asked.append(name)
        return str(published / name)

    def cached(repository, name):
        return str(published / name) if name in asked else None

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", cached)
    _checkpoint._announce.cache_clear()
    return asked


@pytest.fixture
def own(published, downloads, tmp_path):
    return Path(shutil.copy(published / TabICLClassifier.published, tmp_path / "own.ckpt"))


@pytest.mark.parametrize(("family", "y"), [(0, Y), (0, np.arange(60) % 12), (1, Y * 1.5)], ids=["3", "12", "numbers"])
def test_the_sweep_and_the_stored_model_answer_as_the_package_does(family, y, published, downloads):
    import tabicl as package

    family, split = tabicl.FAMILIES[family], EncodedSplit(X, y, np.arange(45), np.arange(45, 60))
    estimator = type(family.estimator)(2, random_state=3)
    [record] = family.solver.sweep(Job(estimator, [split], [{}], workers=Workers(device="cpu")))
    model = stored.loads(stored.dumps(family.solver.fit(estimator, split, Workers())))

    theirs = getattr(package, type(estimator).__name__)(
        2, model_path=published / estimator.published, random_state=3, device="cpu"
    ).fit(X[:45], y[:45])
    expected = theirs.predict(X[45:]) if split.is_regression else theirs.predict_proba(X[45:])
    assert expected.std(axis=0).max() > 1e-3
    for prediction in (record.prediction, model.predict(X[45:], Workers(device="cpu"))):
        np.testing.assert_allclose(
            prediction.labels if split.is_regression else prediction.probabilities, expected, atol=1e-4
        )


def test_a_rows_answer_does_not_depend_on_the_rows_beside_it(downloads, monkeypatch):
    fitted = TabICLClassifier(1, random_state=0).fit(X[:45], Y[:45])
    together = fitted.predict_proba(X[47:51])  # one of them has a gap
    monkeypatch.setattr(tabicl, "ROWS_AT_A_TIME", 1)
    np.testing.assert_allclose(fitted.predict_proba(X[47:51]), together, atol=1e-5)


def test_a_download_is_announced_and_made_once(downloads, caplog):
    for _ in range(2):
        TabICLClassifier().fit(X, Y)
    assert downloads == [TabICLClassifier.published]
    [message] = caplog.messages
    assert f"{TabICLClassifier.published} from huggingface.co/jingang/TabICL" in message


def test_a_failed_download_says_what_to_do(downloads, monkeypatch):
    from huggingface_hub.errors import LocalEntryNotFoundError

    def refuse(repository, name):
        raise LocalEntryNotFoundError("offline")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)
    with pytest.raises(InputError, match=r'could not be downloaded.*"checkpoint"'):
        TabICLClassifier().fit(X, Y)


def test_a_run_holds_no_weights_and_opens_without_them(own, downloads, tmp_path):
    (X, y), (new, _) = mixed(90), mixed(20, seed=1)
    models = {"tabicl": ("tabicl", {"checkpoint": [str(own)], "n_estimators": [1]})}
    fresh = foldwise.compare(X, y, models=models, cv="train-val-test", out=tmp_path / "run", jobs=1)
    expected = fresh.best_estimator_.predict_proba(new)
    weights = own.read_bytes()
    own.unlink()

    loaded = foldwise.load(tmp_path / "run").best_estimator_
    assert len(stored.dumps(loaded.delivered_.members[0].model)) < len(weights) / 10
    with pytest.raises(InputError, match="no weights at"):
        loaded.predict(new)
    own.write_bytes(weights + b"more")
    with pytest.raises(InputError, match="no longer holds the weights"):
        loaded.predict(new)
    own.write_bytes(weights)
    np.testing.assert_array_equal(loaded.predict_proba(new), expected)
    assert downloads == []


class Marks:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_checkpoint_runs_no_code(own, tmp_path):
    import torch

    torch.save({"config": Marks(tmp_path / "ran"), "state_dict": {}}, own)
    with pytest.raises(InputError, match="not a file of plain weights"):
        TabICLClassifier(checkpoint=own).fit(X, Y).predict(X)
    assert not (tmp_path / "ran").exists()


def test_it_works_on_the_studys_device(downloads, monkeypatch):
    devices = []

    class Spy:
        def __init__(self, device, **options):
            devices.append(device)

        def fit(self, X, y):
            return self

        def predict_proba(self, X):
            return np.ones((len(X), 3))

    monkeypatch.setattr("tabicl.TabICLClassifier", Spy)
    monkeypatch.setattr("foldwise.devices.has_driver", lambda: True)
    monkeypatch.setattr("foldwise.devices._why_absent", lambda device: None)
    split = EncodedSplit(X, Y, np.arange(45), np.arange(45, 60))
    for device in ("auto", "cpu", "cuda:1"):
        list(tabicl.sweep(Job(TabICLClassifier(), [split], [{}], workers=Workers(device=device))))
    assert devices == ["cuda", "cpu", "cuda:1"]


@pytest.mark.parametrize("family", tabicl.FAMILIES, ids=["classes", "numbers"])
def test_it_runs_only_when_named_and_says_what_it_needs(family, monkeypatch):
    assert family.extra and not family.is_default(Shape(100, 5, 2))
    assert family.estimator.published in family.can.notice and "holds those rows" in family.can.notice
    assert "2,000 columns" in family.can.why_unsuitable(Shape(100, 2001, 2))
    monkeypatch.setitem(sys.modules, "tabicl", None)
    assert "pip install tabicl" in family.can.why_unsuitable(Shape(100, 5, 2))


def test_listing_it_imports_nothing():
    code = "import sys, foldwise.families.tabicl; assert not {'tabicl', 'torch', 'huggingface_hub'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_it_joins_a_comparison_of_regressors(downloads, tmp_path):
    y = X[:, 0] * 100.0 + X[:, 2] * X[:, 3] * 60
    fresh = foldwise.compare(X, y, models=["tabicl"], cv="train-val-test", out=tmp_path, jobs=1)
    predicted = foldwise.load(tmp_path).best_estimator_.predict(X)
    assert downloads == [TabICLRegressor.published]
    assert np.isfinite(predicted).all()
    np.testing.assert_array_equal(predicted, fresh.best_estimator_.predict(X))

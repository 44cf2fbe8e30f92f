import re
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_digits

import foldwise

needs_torch = pytest.mark.skipif(not find_spec("torch"), reason="networks need PyTorch")
MANUAL = (Path(__file__).parents[2] / "docs" / "networks.md").read_text(encoding="utf-8")
DEFAULT_NETWORK, ESTIMATORS, OWN_MODULE = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)


@needs_torch
def test_networks_give_the_same_result_on_any_number_of_jobs_and_are_saved(tmp_path):
    X, y = (part[:300] for part in load_digits(return_X_y=True))
    grid = {"batch_size": [30], "learning_rate_init": [0.01], "max_iter": [1, 3]}
    models = {"mlp": ("mlp", grid), "cnn": ("cnn", grid | {"channels": [(4, "pool")], "image_shape": [(8, 8)]})}
    alone = foldwise.compare(X, y, models=models, repeats=1, jobs=1, out=tmp_path / "run")
    together = foldwise.compare(X, y, models=models, repeats=1, jobs=3)
    assert (alone.leaderboard["score"] > 0.7).all()
    assert alone.predictions.equals(together.predictions)
    saved = foldwise.load(tmp_path / "run").best_estimator_
    np.testing.assert_array_equal(saved.predict_proba(X), together.best_estimator_.predict_proba(X))


def test_without_torch_the_rest_run_and_one_line_says_how_to_add_it(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("foldwise.solvers.networks.network.find_spec", lambda name: None)
        result = foldwise.compare("iris", models=["lda", "mlp", "cnn"], repeats=1)
    assert result.leaderboard["model"].tolist() == ["lda"]
    assert " ".join(repr(result).split()).count("pip install torch") == 1


@needs_torch
def test_the_manuals_estimators_run():
    names = {}
    exec(ESTIMATORS, names)
    assert names["cnn"].score(names["X_val"], names["y_val"]) > 0.9


@needs_torch
def test_a_users_own_module_joins_through_skorch():
    pytest.importorskip("skorch", reason="skorch is not installed")
    import torch

    names = {}
    with torch.random.fork_rng():
        torch.manual_seed(0)
        exec(OWN_MODULE, names)
    mine = names["result"].leaderboard.set_index("model").loc["mine"]
    assert mine["score"] > 0.8
    assert mine["settings"]["neuralnetclassifier__module__units"] in (8, 16)


def test_the_manuals_default_network_learns():
    names = {}
    exec(DEFAULT_NETWORK, names)
    assert names["model"].score(names["X"][800:], names["y"][800:]) > 0.9

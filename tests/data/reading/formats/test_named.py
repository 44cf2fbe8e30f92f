from unittest.mock import Mock
from urllib.error import URLError

import pandas as pd
import pytest
from sklearn.utils import Bunch

from foldwise.data.load import load
from foldwise.errors import InputError


@pytest.mark.parametrize(
    ("name", "shape", "image"),
    [
        ("iris", (150, 4), None),
        ("wine", (178, 13), None),
        ("breast-cancer", (569, 30), None),
        ("digits", (1797, 64), (8, 8)),
    ],
)
def test_bundled_sets_lose_nothing(name, shape, image):
    dataset = load(name)
    assert (dataset.raw.shape, dataset.image, dataset.groups) == (shape, image, None)


def test_openml_names_its_own_target(monkeypatch):
    frame = pd.DataFrame({"x": [1.0, 2.0], "kind": pd.Categorical(["a", "b"])})
    fetch = Mock(return_value=Bunch(frame=frame, target_names=["kind"]))
    monkeypatch.setattr("sklearn.datasets.fetch_openml", fetch)
    assert load("openml:things").target == load("openml:31").target == "kind"
    fetch.assert_called_with(data_id=31)


def test_openml_failure_is_a_message(monkeypatch):
    monkeypatch.setattr("sklearn.datasets.fetch_openml", Mock(side_effect=URLError("no route")))
    with pytest.raises(InputError, match="no route"):
        load("openml:things")

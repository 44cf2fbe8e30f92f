from html.parser import HTMLParser
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression

import foldwise

NAMES = ["awkward", "binary", "images", "tune", "curve", "rank", "heads"]
NAMES += ["paper", "costs", "prices", "prices-tune", "prices-curve"]


class Reader(HTMLParser):
    """A page's text, tags and ids."""

    def __init__(self, html):
        super().__init__()
        self.text, self.tags, self.attributes = "", set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="session")
def read():
    return Reader


@pytest.fixture(scope="session")
def awkward_table():
    """Names and labels that HTML, TeX, rich, format strings and matplotlib's legend would each act on."""
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=120)
    columns = {name: y + rng.normal(size=120) for name in ["<script>alert(1)</script>", "$x$", "[bold]", "100%_横幅"]}
    return pd.DataFrame(columns | {"</title><img src=x>": np.array(["$a^$", "_b", "<i>偽札"])[y]})


@pytest.fixture(scope="session")
def awkward(awkward_table, tmp_path_factory):
    models = {
        "baseline": "baseline",
        "$\\frac$ <b>": "lda",
        "_knn|&": "knn",
        "=mine[red]": (LogisticRegression(), {"alpha": [10, 1]}),
        "broken": LogisticRegression(alpha=-1),
    }
    out = tmp_path_factory.mktemp("awkward") / "run"
    return foldwise.compare(awkward_table, target=awkward_table.columns[-1], models=models, repeats=1, out=out)


def _decisions(root):
    bundle, rng = load_breast_cancer(as_frame=True), np.random.default_rng(0)
    table = bundle.data.iloc[::2, [1, 4, 5, 8, 20]].assign(
        diagnosis=bundle.target.map(dict(enumerate(bundle.target_names)))
    )
    table["site"] = rng.choice(["north", "south"], len(table))
    table.loc[table.index[table.diagnosis == "benign"][:6], "site"] = "only benign"
    table["case"] = [f"P-{each:04}" for each in rng.permutation(len(table))]
    shared = {"target": "diagnosis", "repeats": 1, "cv": 3, "by": "site"}
    paper = {"metric": "roc_auc,brier", "at_least": {"recall": 0.9}, "against": "worst radius", "permutations": 2}
    costs = {"cost": {"malignant": 5}, "weights": rng.uniform(0.5, 2, len(table))}
    return {
        "paper": foldwise.compare(table, models="lda,naive-bayes", out=root / "paper", **shared, **paper),
        "costs": foldwise.compare(table, models="lda,naive-bayes,ensemble", out=root / "costs", **shared, **costs),
    }


def _regressions(root):
    """With errors in the tens of thousands."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"area": rng.normal(120, 30, 300), "age": rng.normal(40, 9, 300)})
    table["town"] = rng.choice(["Ayr", "Ely", "Rye"], 300)
    table["price"] = 4000 * table.area - 900 * table.age + 3e4 * (table.town == "Ely") + rng.normal(0, 4e4, 300)
    shared, models = {"target": "price", "metric": "rmse", "repeats": 1}, ["baseline", "ridge", "knn"]
    return {
        "prices": foldwise.compare(table, models=[*models, "ensemble"], by="town", out=root / "prices", **shared),
        "prices-tune": foldwise.tune(table, model="knn", out=root / "prices-tune", **shared),
        "prices-curve": foldwise.curve(
            table, models=models, sizes=[30, 50, 80, 130, 200], out=root / "sizes", **shared
        ),
    }


@pytest.fixture(scope="session")
def results(awkward, tmp_path_factory):
    """A stored result of each study."""
    root, quick = tmp_path_factory.mktemp("runs"), {"models": ["baseline", "lda", "naive-bayes"], "repeats": 1}
    grid = {"n_neighbors": [1, 5, 15], "weights": ["uniform", "distance"]}
    found = {
        "awkward": awkward,
        "binary": foldwise.compare("breast-cancer", rows=200, out=root / "binary", **quick),
        "images": foldwise.compare("digits", rows=300, out=root / "images", **quick),
        "tune": foldwise.tune("wine", model="knn", grid=grid, repeats=1, out=root / "tune"),
        "curve": foldwise.curve("digits", sizes=[100, 300], out=root / "curve", **quick),
    }
    found |= _decisions(root) | _regressions(root)
    found["rank"] = foldwise.rank(found["binary"], found["images"], out=root / "rank")
    if find_spec("torch"):
        found["heads"] = foldwise.heads("wine", outputs=[3], hidden=[8], epochs=10, seeds=1, out=root / "heads")
    return found


@pytest.fixture(params=NAMES)
def result(request, results):
    if request.param not in results:
        pytest.skip("heads needs PyTorch")
    return results[request.param]

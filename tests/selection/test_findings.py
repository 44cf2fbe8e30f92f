import numpy as np
import pytest
from sklearn.datasets import make_moons

import foldwise

X, Y = make_moons(150, noise=0.1, random_state=0)


def findings(family, grid):
    result = foldwise.compare(X, Y, models={family: (family, grid), "baseline": "baseline"}, repeats=1, jobs=1)
    return {finding["kind"]: finding["message"] for finding in result.summary()["findings"]}


@pytest.mark.parametrize(
    ("family", "grid", "edge"),
    [
        ("knn", {"n_neighbors": [9, 45, 75]}, "knn at n_neighbors=9"),
        ("knn", {"n_neighbors": [1, 45, 75]}, None),  # there is nothing below 1
        ("knn", {"n_neighbors": [9, 75]}, None),  # of two values, each is an edge
        ("svm", {"gamma": [0.01, 2, 5000]}, None),
        ("tree", {"max_depth": [40, 50, 60]}, None),  # all score alike
    ],
)
def test_an_edge_is_named_only_if_a_wider_grid_might_help(family, grid, edge):
    message = findings(family, grid).get("grid-edge")
    assert message is None if edge is None else edge in message


def test_a_solver_that_hit_its_cap_is_named():
    message = findings("logistic", {"max_iter": [1, 100], "tol": [1e-6]})["iteration-cap"]
    assert "logistic hit the iteration cap at 1 of 2 settings" in message


def test_failed_settings_are_named_with_their_cause():
    assert "1 of 2 settings, such as n_neighbors=500" in findings("knn", {"n_neighbors": [3, 500]})["failed-settings"]


def test_a_constant_model_is_named_and_the_baseline_is_not():
    assert findings("tree", {"min_samples_split": [1000]})["one-class"] == "Only one class is ever predicted by tree."
    assert "one-class" not in findings("tree", {"min_samples_split": [2]})


def test_a_model_that_ignores_a_small_class_is_named():
    y = (np.arange(150) % 10 == 0).astype(int)
    summary = foldwise.compare(X, y, models=["logistic"], metric="accuracy", repeats=1, jobs=1).summary()
    [finding] = [each for each in summary["findings"] if each["kind"] == "one-class"]
    assert "balanced_accuracy" in finding["remedy"]

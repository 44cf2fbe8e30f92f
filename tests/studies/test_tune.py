import json

import numpy as np
import pytest
from sklearn import model_selection
from sklearn.datasets import load_wine, make_classification, make_regression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import foldwise
from foldwise import InputError, cli
from foldwise.engine.plan import Candidate
from foldwise.families import built_in
from foldwise.selection.zoom import axes_of, neighbours
from foldwise.studies.tune.grid import parse_grid

X, y = make_classification(120, 6, class_sep=1.5, random_state=0)
QUICK = {"repeats": 1, "jobs": 1}


def test_the_table_is_plain_cross_validation():
    cv, values = model_selection.KFold(4, shuffle=True, random_state=0), [0.03, 1, 30]
    result = foldwise.tune(X, y, model="svm", grid={"C": values, "gamma": [0.1]}, cv=cv, jobs=1)
    pipeline = make_pipeline(StandardScaler(), SVC(gamma=0.1))
    expected = model_selection.GridSearchCV(pipeline, {"svc__C": values}, cv=cv).fit(X, y)
    np.testing.assert_allclose(result.table["mean"], expected.cv_results_["mean_test_score"])
    np.testing.assert_allclose(result.table["std"], expected.cv_results_["std_test_score"])
    assert result.best_params_["C"] == expected.best_params_["svc__C"]
    assert result.optimistic_score == pytest.approx(expected.best_score_)


def test_zoom_steps_past_the_edge_of_the_grid():
    options = {"model": "svm", "grid": {"C": [0.01, 0.1], "gamma": [0.01]}, **QUICK}
    coarse, fine = (foldwise.tune(*load_wine(return_X_y=True), zoom=zoom, **options) for zoom in (False, True))
    assert fine.best_params_["C"] >= 0.3
    assert fine.nested_score > coarse.nested_score + 0.05
    assert fine.table["round"].is_monotonic_increasing


def test_an_outer_splits_zoom_is_blind_to_its_held_out_rows():
    splits = list(model_selection.KFold(4).split(X))
    held_out, scrambled = splits[0][1], X.copy()
    scrambled[held_out] = np.random.default_rng(0).normal(0, 3, (len(held_out), X.shape[1]))
    options = {"model": "svm", "grid": {"C": [0.01, 1], "gamma": [0.01, 1]}, "zoom": True, "cv": splits, "jobs": 1}
    real, other = (foldwise.tune(each, y, **options).summary()["tuning"]["chosen_in_splits"] for each in (X, scrambled))
    assert real[0] == other[0]
    assert real[1:] != other[1:]


@pytest.mark.parametrize(
    ("family", "name", "values", "best", "expected"),
    [
        ("svm", "C", [1, 10, 100], 10, [3.162, 31.62]),
        ("svm", "C", [1, 10, 100], 1, [0.1, 3.162]),
        ("poly-svm", "coef0", [0, 1, 2], 2, [1.5, 3]),
        ("knn", "n_neighbors", [1, 5, 9], 1, [3]),
        ("forest", "n_estimators", [10, 100], 100, [32, 200]),
        ("forest", "min_samples_leaf", [1, 4], 1, [2]),
        ("forest", "max_features", [0.5, 0.75, 1.0], 1.0, [0.875]),
    ],
)
def test_a_round_tries_the_values_that_the_parameter_allows(family, name, values, best, expected):
    candidate = Candidate("", built_in()[family], tuple({name: value} for value in values))
    found = neighbours(candidate.family.estimator, axes_of(candidate), {name: best}, candidate.settings)
    assert [setting[name] for setting in found] == [best, *expected]


def test_the_users_estimator_is_tuned_and_a_failed_setting_is_listed():
    grid = {"kneighborsclassifier__n_neighbors": [3, 500]}
    model = make_pipeline(StandardScaler(), KNeighborsClassifier())
    result = foldwise.tune(X[:90], y[:90], model=model, grid=grid, test=(X[90:], y[90:]), zoom=1, **QUICK)
    failed = result.summary()["tuning"]["settings"][1]
    assert failed["mean"] is None
    assert "n_neighbors" in failed["failure"]
    assert result.nested_score == pytest.approx(result.best_estimator_.score(X[90:], y[90:]))
    assert "failed at" in repr(result)


def test_the_command_stores_a_run_that_loads_predicts_and_draws(tmp_path, capsys):
    command = f"tune iris --model svm --grid C=0.1,10 --grid gamma=0.01,0.1,1 --repeats 1 --out {tmp_path}".split()
    assert cli.run([*command, "--json"]) == 0
    summary, result = json.loads(capsys.readouterr().out), foldwise.load(tmp_path)
    assert result.summary() == summary
    heat = summary["tuning"]["heat_map"]
    assert (heat["down"], heat["columns"]) == ("gamma", [0.1, 10])
    assert [row[0]["mean"] for row in heat["cells"]] == result.table.query("C == 0.1")["mean"].tolist()
    assert "gamma \\ C" in repr(result)
    assert f"is {result.nested_score:.3f}" in " ".join(repr(result).split())
    assert cli.run(["predict", str(tmp_path), "iris"]) == 0
    assert capsys.readouterr().out.splitlines()[1].startswith("setosa")
    assert cli.run([*command, "--zoom"]) == 2  # another search may not take over the folder


def test_a_grid_is_read_as_python_values():
    lines = ["C=1e-2, 1,1", "depth=none,4", "sizes=(64,32),(8,)", "kernel=rbf", "weights={0:1,1:2},True"]
    expected = {"C": [0.01, 1], "depth": [None, 4], "sizes": [(64, 32), (8,)], "kernel": ["rbf"]}
    assert parse_grid(lines) == expected | {"weights": [{0: 1, 1: 2}, True]}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grid": ["C"]}, "Write it as"),
        ({"grid": ["C=1,,2"]}, "Write it as"),
        ({"grid": ["C=1", "C=2"]}, "twice"),
        ({"grid": ["c=1"]}, 'no parameter "c"'),
        ({"grid": ["C=-1,1"]}, "must be a float"),
        ({"grid": ["kernel=rbf,linear"], "zoom": True}, "two or more numbers"),
        ({"model": "smv"}, 'Did you mean "svm"'),
    ],
)
def test_bad_input_names_its_remedy(options, message):
    with pytest.raises(InputError, match=message):
        foldwise.tune(X, y, **{"model": "svm"} | options)


def test_all_the_columns_are_not_taken_for_one_column():
    X, y = make_regression(120, 12, n_informative=1, noise=20, random_state=0)
    result = foldwise.tune(X, y, model="tree", grid=["max_features=1,1.0"], **QUICK)
    one, every = (point["mean"] for point in result.summary()["tuning"]["curves"]["max_features"])
    assert [one, every] == result.table["mean"].tolist() and one < every
    assert "max_features=1.0" in repr(result)

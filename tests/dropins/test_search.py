import logging
import pickle
from inspect import signature

import numpy as np
import pytest
from scipy.stats import loguniform
from sklearn import model_selection
from sklearn.base import clone
from sklearn.datasets import load_digits, make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import Lasso, LogisticRegression, RidgeClassifier
from sklearn.model_selection import LeaveOneOut, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder
from sklearn.svm import SVC

import foldwise
from foldwise.families import ridge
from foldwise.solvers.neighbours import Index

X, y = make_classification(60, 6, weights=[0.6], random_state=0)


class MySVC(SVC):
    pass


def agreeing(estimator, grid, X=X, y=y, fit=None, kind="GridSearchCV", **options):
    """foldwise's search, once its results are found to be scikit-learn's."""
    ours, theirs = (
        getattr(library, kind)(estimator, grid, **{"cv": 3} | options).fit(X, y, **fit or {})
        for library in (foldwise, model_selection)
    )
    assert list(ours.cv_results_) == list(theirs.cv_results_)
    for key in (key for key in theirs.cv_results_ if "test_" in key or "train_" in key):
        np.testing.assert_allclose(ours.cv_results_[key], theirs.cv_results_[key], atol=1e-9, strict=True)
    for name in ("best_index_", "best_params_", "best_score_", "n_splits_", "multimetric_"):
        assert getattr(ours, name, None) == getattr(theirs, name, None)
    return ours


def calls_of(monkeypatch, holder, name):
    calls, real = [], getattr(holder, name)
    monkeypatch.setattr(holder, name, lambda *args, **kwargs: calls.append(args) or real(*args, **kwargs))
    return calls


@pytest.mark.parametrize(
    "name",
    ["GridSearchCV", "RandomizedSearchCV", "cross_val_score", "cross_validate", "validation_curve", "learning_curve"],
)
def test_signatures_are_scikit_learns(name):
    ours, theirs = (getattr(library, name) for library in (foldwise, model_selection))
    assert str(signature(ours)).replace(", device='auto'", "") == str(signature(theirs))
    assert pickle.loads(pickle.dumps(ours)) is ours


def test_a_search_clones_and_pickles_and_delivers_the_users_class():
    search = agreeing(SVC(), [{"C": [1, 10]}, {"kernel": ["linear"]}], n_jobs=2)
    again = pickle.loads(pickle.dumps(search))
    assert type(again.best_estimator_) is SVC
    assert str(again.route) == "9 fits by svm sweep"
    assert (search.cv_results_["mean_fit_time"] > 0).all()
    assert not hasattr(clone(search), "route")
    np.testing.assert_array_equal(clone(search).fit(X, y).predict(X), again.predict(X))


@pytest.mark.parametrize("refit", ["roc_auc", False, lambda results: 1])
def test_several_metrics(refit):
    agreeing(RidgeClassifier(), {"alpha": [1, 300]}, scoring=["accuracy", "roc_auc", "f1"], refit=refit)


def test_random_draws_are_the_same_when_they_share_a_generator_with_the_splitter():
    def search(library):
        rng = np.random.RandomState(0)
        cv = StratifiedKFold(3, shuffle=True, random_state=rng)
        return library.RandomizedSearchCV(RidgeClassifier(), {"alpha": loguniform(1, 1e3)}, cv=cv, random_state=rng)

    ours, theirs = (search(library).fit(X, y).cv_results_ for library in (foldwise, model_selection))
    assert ours["params"] == theirs["params"]
    np.testing.assert_array_equal(ours["split0_test_score"], theirs["split0_test_score"])


@pytest.mark.parametrize(
    ("estimator", "grid", "options", "why"),
    [
        (MySVC(), {"C": [1]}, {}, "MySVC has no fast sweep"),
        (Lasso(), {"alpha": [1]}, {}, "Lasso has no fast sweep"),
        (LogisticRegression(), {"alpha": [1, 2]}, {}, "LogisticRegression has no fast sweep"),
        (SVC(), {"C": [1]}, {"scoring": lambda model, X, y: len(model.support_)}, "needs the fitted estimator"),
        (SVC(), {"C": [1]}, {"fit": {"sample_weight": 1 + y}}, "sample_weight"),
        (SVC(tol=0.5), {"C": [1]}, {}, "tol=0.5"),
        (RidgeClassifier(), {"class_weight": [{0: 0.0, 1: 1}]}, {}, "class_weight"),
        (SVC(), {"C": [1]}, {"cv": [(np.arange(80) % 40, np.arange(40, 60))]}, "repeats training rows"),
        (KNeighborsClassifier(p=1), {"n_neighbors": [1]}, {}, "Euclidean"),
        (KNeighborsClassifier(), {"n_neighbors": [1]}, {"y": np.c_[y, y]}, "one class label"),
        (RidgeClassifier(), {"alpha": [1]}, {"X": X.astype(np.float32)}, "float32"),
        (RandomForestClassifier(2, random_state=0), {"max_depth": [1, 2]}, {}, "no work to share"),
    ],
)
def test_what_is_not_understood_goes_to_scikit_learn(estimator, grid, options, why):
    [leg] = agreeing(estimator, grid, **options).route
    assert leg.path == "scikit-learn"
    assert why in leg.why


def test_failures_are_scikit_learns():
    with pytest.warns(FitFailedWarning, match="'C' parameter of SVC"):
        agreeing(SVC(), {"C": [1, -1]}, error_score=0.25)
    with pytest.raises(ValueError, match="Expected n_neighbors <= n_samples_fit"):
        foldwise.GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 99]}, error_score="raise").fit(X, y)
    with pytest.raises(ValueError, match="Invalid parameter 'c'"):
        foldwise.GridSearchCV(SVC(), {"c": [1]}).fit(X, y)


def test_labels_that_rest_on_rounding_are_left_to_scikit_learn():
    pixels, digits = load_digits(return_X_y=True)
    search = agreeing(SVC(), {"C": [0.001, 10], "gamma": [0.001, 1]}, pixels[:300], digits[:300])
    assert {leg.path for leg in search.route} == {"svm sweep", "scikit-learn"}


def test_a_ranking_of_rows_on_the_margin_is_left_to_scikit_learn():
    [leg] = agreeing(SVC(), {"C": [1, 10]}, 1.0 * (X[:, :2] > 0), scoring="roc_auc").route
    assert "rounding" in leg.why


def test_earlier_steps_are_fitted_once_for_each_split_and_each_of_their_settings(monkeypatch):
    pipeline = Pipeline([("scale", StandardScaler()), ("last", SVC())])
    lasts = [{"last__C": [1, 10]}, {"last": [LogisticRegression()], "last__alpha": [100, 1]}]
    grid = [last | {"scale__with_std": [True, False]} for last in lasts]
    assert str(agreeing(pipeline, grid).route) == "12 fits by svm sweep; 12 fits by shared steps"
    fits = calls_of(monkeypatch, StandardScaler, "fit")
    foldwise.GridSearchCV(pipeline, grid, cv=3, refit=False).fit(X, y)
    assert [len(rows) for _, rows, *_ in fits] == [40] * 6


def test_training_rows_are_scored_as_a_cross_fitting_step_transforms_them():
    takes_splitter = "cv_object" in TargetEncoder._parameter_constraints["cv"]
    encoder = TargetEncoder(cv=StratifiedKFold(3)) if takes_splitter else TargetEncoder(cv=3, shuffle=False)
    pipeline = make_pipeline(encoder, RidgeClassifier())
    search = agreeing(pipeline, {"ridgeclassifier__alpha": [0.1, 9]}, X.round(1), return_train_score=True)
    assert str(search.route) == "6 fits by ridge sweep"


def test_one_forest_serves_every_tree_count(monkeypatch):
    forest, grid = RandomForestClassifier(random_state=0), {"n_estimators": [1, 4, 2]}
    fits = calls_of(monkeypatch, RandomForestClassifier, "fit")
    search = foldwise.GridSearchCV(forest, grid, cv=2, refit=False).fit(X, y)
    assert (len(fits), str(search.route)) == (2, "6 fits by shared trees")


def test_leave_one_out_takes_one_solve_for_ridge(monkeypatch):
    solves = calls_of(monkeypatch, ridge, "ridge_leave_one_out")
    agreeing(RidgeClassifier(), {"alpha": [0.1, 100]}, cv=LeaveOneOut())
    assert len(solves) == 1


def test_leave_one_out_takes_one_search_for_neighbours(monkeypatch):
    searches, twice = calls_of(monkeypatch, Index, "search"), np.arange(40) % 30
    agreeing(KNeighborsClassifier(weights="distance"), {"n_neighbors": [1, 6]}, X[twice], y[twice], cv=LeaveOneOut())
    assert len(searches) == 1


@pytest.mark.parametrize(("name", "options"), [("MLPClassifier", {"hidden_layer_sizes": 4}), ("CNNClassifier", {})])
def test_networks_are_swept(name, options):
    pytest.importorskip("torch")
    pipeline = Pipeline([("scale", StandardScaler()), ("net", getattr(foldwise, name)(random_state=0, **options))])
    search = agreeing(pipeline, {"net__max_iter": [1, 2]}, np.tile(X, 5), cv=2, refit=False)
    assert str(search.route) == f"4 fits by {name[:3].lower()} sweep"


def test_cross_validate_has_the_same_keys_and_tells_its_route(caplog, capsys):
    options = {"scoring": ["accuracy", "neg_log_loss"], "return_train_score": True, "return_indices": True, "cv": 2}
    with caplog.at_level(logging.INFO, "foldwise"):
        ours = foldwise.cross_validate(KNeighborsClassifier(), X, y, verbose=1, **options)
        [model, _] = foldwise.cross_validate(SVC(), X, y, cv=2, return_estimator=True)["estimator"]
    theirs = model_selection.cross_validate(KNeighborsClassifier(), X, y, **options)
    assert list(ours) == list(theirs)
    np.testing.assert_equal(*({k: v for k, v in each.items() if "time" not in k} for each in (ours, theirs)))
    assert type(model) is SVC
    assert "foldwise: 2 fits by knn sweep" in capsys.readouterr().err
    assert caplog.messages[1] == "every fit by scikit-learn (return_estimator needs the fitted estimators)"

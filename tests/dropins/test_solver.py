"""A user's own estimator gets the shared work, and the plain sweep's records."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import ParameterGrid, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier

import foldwise
from foldwise.dropins.solver import solver_for
from foldwise.engine.family import Solver
from foldwise.engine.plain import plain_fit, plain_sweep
from foldwise.engine.sweep import EncodedSplit, Job
from foldwise.workers import open_workers

X, NUMBERS = make_classification(90, 6, n_informative=4, n_classes=3, weights=[0.45, 0.3], random_state=0)
y = np.array(["pear", "fig", "lime"])[NUMBERS]
FRAME = pd.DataFrame(X).add_prefix("x").assign(colour=np.where(X[:, 0] > 0, "red", "blue"))
FOLDS = list(StratifiedKFold(3).split(X, y))
ESTIMATORS = {
    "svc": (SVC(tol=1e-6, max_iter=2_000_000), {"C": [1, 10], "class_weight": [None, {"fig": 3}]}),
    "knn": (KNeighborsClassifier(), {"n_neighbors": [1, 5], "weights": ["uniform", "distance"]}),
    "ridge": (RidgeClassifier(), {"alpha": [0.1, 10]}),
    "forest": (RandomForestClassifier(random_state=0), {"n_estimators": [2, 4]}),
    "boosting": (GradientBoostingClassifier(random_state=0), {"n_estimators": [2, 3]}),
    "own svm": (foldwise.SVMClassifier(tol=1e-6, n_jobs=1), {"C": [1, 10]}),
}
REGRESSORS = {
    "svr": (SVR(tol=1e-6), {"C": [1, 10]}),
    "knn": (KNeighborsRegressor(), {"n_neighbors": [1, 5], "weights": ["uniform", "distance"]}),
    "ridge": (Ridge(), {"alpha": [0.1, 10]}),
    "forest": (RandomForestRegressor(random_state=0), {"n_estimators": [2, 4]}),
}


def job_of(estimator, grid, rows=X, labels=y, scores=True):
    return Job(estimator, [EncodedSplit(rows, labels, *fold) for fold in FOLDS], list(ParameterGrid(grid)), scores)


def piped(step, estimator, grid):
    return Pipeline([("first", step), ("last", estimator)]), {f"last__{name}": each for name, each in grid.items()}


def by_cell(records):
    records = list(records)
    found = {(record.split, record.setting): record for record in records}
    assert len(found) == len(records)
    return found


def swept(job):
    return by_cell(solver_for(job.estimator).sweep(job))


def assert_same(ours, theirs):
    assert ours.keys() == theirs.keys()
    for key, expected in theirs.items():
        assert (ours[key].failure, ours[key].note) == (expected.failure, expected.note)
        for part, values in vars(expected.prediction).items() if expected.prediction else ():
            if values is None:
                assert getattr(ours[key].prediction, part) is None
            else:
                np.testing.assert_allclose(getattr(ours[key].prediction, part), values, atol=1e-4)


def count_fits(monkeypatch, kind):
    fits, real = [], kind.fit
    monkeypatch.setattr(kind, "fit", lambda *args, **kwargs: fits.append(args) or real(*args, **kwargs))
    return fits


@pytest.mark.parametrize("form", ["bare", "labels only", "frame", "sparse"])
@pytest.mark.parametrize("name", ESTIMATORS)
def test_the_records_are_the_plain_sweeps(name, form):
    if form == "frame":
        encoder = make_column_transformer((OneHotEncoder(), ["colour"]), remainder=StandardScaler())
        job = job_of(*piped(encoder, *ESTIMATORS[name]), FRAME)
    elif form == "sparse":
        job = job_of(*piped(MaxAbsScaler(), *ESTIMATORS[name]), sp.csr_matrix(X))
    else:
        job = job_of(*ESTIMATORS[name], scores=form == "bare")
    assert_same(swept(job), by_cell(plain_sweep(job)))


@pytest.mark.parametrize(("name", "fits"), [("svc", 0), ("knn", 0), ("ridge", 0), ("forest", 3)])
def test_the_work_is_shared(monkeypatch, name, fits):
    job = job_of(*piped(StandardScaler(), *ESTIMATORS[name]))
    earlier, last = count_fits(monkeypatch, StandardScaler), count_fits(monkeypatch, type(job.estimator[-1]))
    swept(job)
    assert (len(earlier), len(last)) == (3, fits)


@pytest.mark.parametrize("bare", [True, False])
@pytest.mark.parametrize("name", REGRESSORS)
def test_a_regressor_shares_work_and_gives_the_plain_sweeps_records(monkeypatch, name, bare):
    estimator, grid = REGRESSORS[name]
    job = job_of(*((estimator, grid) if bare else piped(StandardScaler(), estimator, grid)), labels=X[:, 0] + NUMBERS)
    plain, fits = by_cell(plain_sweep(job)), count_fits(monkeypatch, type(estimator))
    assert_same(swept(job), plain)
    assert len(fits) == (3 if name == "forest" else 0)


def test_classes_may_be_floats():
    job = job_of(*ESTIMATORS["svc"], labels=2.0 * NUMBERS + 5)
    assert_same(swept(job), by_cell(plain_sweep(job)))


@pytest.mark.parametrize("bare", [True, False])
@pytest.mark.parametrize("name", ["svc", "ridge", "forest"])
def test_row_weights_reach_the_estimator(name, bare):
    job = job_of(*(ESTIMATORS[name] if bare else piped(StandardScaler(), *ESTIMATORS[name])))
    weights = np.where(NUMBERS == 1, 9.0, 0.1)
    weighted = replace(job, splits=[replace(split, weights=weights) for split in job.splits])
    assert_same(swept(weighted), by_cell(plain_sweep(weighted)))
    with pytest.raises(AssertionError):
        assert_same(swept(weighted), swept(job))


@pytest.mark.parametrize("bare", [True, False])
@pytest.mark.parametrize("name", ["svc", "knn", "forest"])
@pytest.mark.parametrize("study", ["compare", "tune"])
def test_a_study_shares_a_users_estimators_work(monkeypatch, study, name, bare):
    estimator, grid = ESTIMATORS[name] if bare else piped(StandardScaler(), *ESTIMATORS[name])
    fits = count_fits(monkeypatch, type(ESTIMATORS[name][0]))

    def run():
        fits.clear()
        if study == "compare":
            result = foldwise.compare(X, y, models={"mine": (estimator, grid)}, repeats=1, jobs=1)
        else:
            result = foldwise.tune(X, y, model=estimator, grid=grid, repeats=1, jobs=1)
        return result.best_estimator_.predict(X), len(fits)

    labels, few = run()
    monkeypatch.setattr("foldwise.model.resolve.solver_for", lambda estimator: Solver())
    plain_labels, many = run()
    assert list(labels) == list(plain_labels)
    assert few < (0.6 if name == "forest" else 0.2) * many


@pytest.mark.filterwarnings("ignore:Solver terminated early")
def test_what_is_declined_or_fails_is_recorded_as_the_plain_sweep_records_it():
    job = job_of(SVC(tol=1e-6), [{"C": [1, -1]}, {"kernel": ["sigmoid"]}, {"max_iter": [2]}, {"absent": [1]}])
    records = swept(job)
    assert_same(records, by_cell(plain_sweep(job)))
    assert records[0, 1].failure and records[0, 3].note and records[0, 4].failure


def test_splits_may_differ_in_their_rows_and_classes():
    job = job_of(*ESTIMATORS["knn"])
    no_figs = EncodedSplit(X, y, np.flatnonzero(y != "fig"), np.flatnonzero(y == "fig"))
    job = replace(job, splits=[*job.splits, no_figs, EncodedSplit(X[:, :3], NUMBERS, *FOLDS[0])])
    with open_workers(2) as workers:
        assert_same(swept(replace(job, workers=workers)), by_cell(plain_sweep(job)))


def test_held_out_labels_are_never_read():
    job = job_of(*ESTIMATORS["svc"])
    split, hidden = job.splits[0], y.copy()
    hidden[split.test] = "?"
    assert_same(swept(replace(job, splits=[replace(split, y=hidden)])), swept(replace(job, splits=[split])))


def test_it_says_which_parameters_gain_from_one_task():
    assert {"C", "gamma"} <= set(solver_for(SVC()).shared)
    assert solver_for(RandomForestClassifier()).shared == ("n_estimators",)
    shared = solver_for(piped(StandardScaler(), LogisticRegression(), {})[0]).shared
    assert "last__C" in shared and "first__with_std" not in shared


@pytest.mark.parametrize(
    "estimator", [DecisionTreeClassifier(), LogisticRegression(), Pipeline([("last", DecisionTreeClassifier())])]
)
def test_any_other_estimator_gets_the_plain_solver(estimator):
    assert solver_for(estimator) == Solver()


def test_it_travels_to_a_cluster():
    cloudpickle, job = pytest.importorskip("cloudpickle"), job_of(*ESTIMATORS["knn"])
    solver = pickle.loads(cloudpickle.dumps(solver_for(job.estimator)))
    assert solver.fit is plain_fit
    assert_same(by_cell(solver.sweep(job)), swept(job))

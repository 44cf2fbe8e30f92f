from dataclasses import replace

import numpy as np
from sklearn.datasets import load_iris

from foldwise.engine import dispatch
from foldwise.engine.sweep import EncodedSplit, Job
from foldwise.families import built_in

X, y = load_iris(return_X_y=True)
SPLITS = [EncodedSplit(X, y, np.arange(start, 150, 2), np.arange(1 - start, 150, 2)) for start in (0, 1)]


def failures(name, settings, splits=SPLITS):
    family = built_in()[name]
    records = sorted(
        dispatch.sweep(family, Job(family.estimator, splits, settings)), key=lambda r: (r.split, r.setting)
    )
    assert [(r.split, r.setting) for r in records] == list(np.ndindex(len(splits), len(settings)))
    assert all((record.failure is None) != (record.prediction is None) for record in records)
    return [record.failure for record in records]


def test_a_setting_that_breaks_shared_work_fails_alone():
    found = failures("poly-svm", [{"degree": 2, "gamma": 1}, {"degree": 40, "gamma": 1}, {"degree": 1, "gamma": 1}])
    assert [failure is not None and "overflow" in failure for failure in found] == [False, True, False] * 2


def test_an_invalid_setting_fails_with_scikit_learns_message():
    first, second = failures("svm", [{"C": -1}, {"C": 1}], SPLITS[:1])
    assert "'C' parameter" in first and second is None


def test_a_setting_without_a_fast_sweep_runs_on_the_plain_one():
    family, settings = built_in()["knn"], [{"p": 1, "n_neighbors": 9}]
    [record] = dispatch.sweep(
        replace(family, solver=replace(family.solver, sweep=None)), Job(family.estimator, SPLITS[:1], settings)
    )
    expected = type(family.estimator)(**settings[0]).fit(X[::2], y[::2]).predict(X[1::2])
    np.testing.assert_array_equal(record.prediction.labels, expected)


def test_training_rows_of_one_class_predict_that_class():
    assert failures("svm", [{}], [EncodedSplit(X, y, np.arange(50), np.arange(50, 60))]) == [None]

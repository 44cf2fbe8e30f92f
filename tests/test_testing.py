from dataclasses import replace
from importlib.metadata import EntryPoint

import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB

import foldwise
from foldwise.engine.plain import plain_sweep
from foldwise.families import built_in
from foldwise.testing import check_family

FAMILY = foldwise.Family("bayes", "naive Bayes", GaussianNB(), grid=lambda shape: {"var_smoothing": [1e-9, 1.0]})


def with_sweep(sweep):
    return replace(FAMILY, solver=foldwise.Solver(sweep=sweep))


def changed(change):
    return with_sweep(lambda job: (replace(each, prediction=change(each, job)) for each in plain_sweep(job)))


def peeking(record, job):
    split = job.splits[record.split]
    return replace(
        record.prediction, probabilities=record.prediction.probabilities * (1 + 1e-9 * split.y[split.test].sum())
    )


def with_decisions(record, job):
    return replace(record.prediction, decisions=record.prediction.probabilities)


def test_a_sound_family_passes():
    check_family(FAMILY)


@pytest.mark.parametrize(
    ("family", "promise"),
    [
        (changed(lambda record, job: foldwise.Prediction(record.prediction.labels)), "declares probabilities"),
        (changed(lambda record, job: record.prediction[::-1]), "disagree with the plain loop"),
        (changed(peeking), "held-out labels"),
        (changed(with_decisions), "both give decision values"),
        (with_sweep(lambda job: list(plain_sweep(job))[1:]), "one record for each"),
    ],
)
def test_a_broken_promise_is_named(family, promise):
    with pytest.raises(AssertionError, match=promise):
        check_family(family)


def test_a_regression_family_is_checked_on_numbers():
    ridge = built_in("regression")["ridge"]
    check_family(ridge)

    def shifted(job):
        return (
            replace(each, prediction=foldwise.Prediction(each.prediction.labels + 0.01)) for each in plain_sweep(job)
        )

    with pytest.raises(AssertionError, match="disagree"):
        check_family(replace(ridge, solver=foldwise.Solver(sweep=shifted)))


def test_an_installed_family_is_known_by_its_name(monkeypatch):
    entry = EntryPoint("bayes", "unused:FAMILY", "foldwise.families")
    monkeypatch.setattr(EntryPoint, "load", lambda self: FAMILY)
    monkeypatch.setattr("foldwise.model.resolve.entry_points", lambda group, name="bayes": [entry] * (name == "bayes"))
    result = foldwise.compare("iris", models="bayes", repeats=1)
    assert np.mean(result.predictions.bayes == result.predictions.truth) > 0.9

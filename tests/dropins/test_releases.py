"""Parameters that come and go with scikit-learn's releases."""

import numpy as np
import pytest
from sklearn import model_selection
from sklearn.datasets import make_classification
from sklearn.linear_model import RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import foldwise
from foldwise.dropins import known

X, y = make_classification(60, 6, weights=[0.6], random_state=0)


def paths(estimator, grid=None):
    return [leg.path for leg in foldwise.GridSearchCV(estimator, grid or {}, cv=2, refit=False).fit(X, y).route]


def add_parameter(monkeypatch, kind, default):
    """As a later release might."""
    names, defaults = kind._get_param_names(), known.defaults_of

    def construct(self, *args, novel=default, _real=kind.__init__, **kwargs):
        _real(self, *args, **kwargs)
        self.novel = novel

    found = defaults(kind) | {"novel": default}
    monkeypatch.setattr(kind, "__init__", construct)
    monkeypatch.setattr(kind, "novel", default, raising=False)  # for the built-in families' estimators, made earlier
    monkeypatch.setattr(kind, "_get_param_names", classmethod(lambda cls: [*names, "novel"]))
    monkeypatch.setattr(known, "defaults_of", lambda owner: found if owner is kind else defaults(owner))


@pytest.mark.parametrize("default", [None, "auto", ("X_val",), np.nan])
@pytest.mark.parametrize("kind", [SVC, KNeighborsClassifier, RidgeClassifier])
def test_a_new_parameter_costs_the_fast_path_only_when_it_is_set(monkeypatch, kind, default):
    add_parameter(monkeypatch, kind, default)
    assert "scikit-learn" not in paths(kind())
    assert paths(kind(novel=7)) == ["scikit-learn"]


def test_so_does_one_of_a_pipeline(monkeypatch):
    add_parameter(monkeypatch, Pipeline, ("X_val",))
    steps = [("scale", StandardScaler()), ("last", SVC())]
    assert paths(Pipeline(steps)) == paths(Pipeline(steps, transform_input=None)) == ["svm sweep"]
    assert paths(Pipeline(steps, novel=7)) == ["scikit-learn"]


def test_svc_may_lose_probability(monkeypatch):
    names = [name for name in SVC._get_param_names() if name != "probability"]
    monkeypatch.setattr(SVC, "_get_param_names", classmethod(lambda cls: names))
    assert paths(SVC(), {"C": [1, 2]}) == ["svm sweep"]


def test_an_argument_that_is_not_understood_must_be_at_its_default():
    function = model_selection.cross_validate
    assert known.why_unknown(function, {"pre_dispatch": "2*n_jobs", "error_score": float("nan")}, ()) is None
    assert "pre_dispatch" in known.why_unknown(function, {"pre_dispatch": 3}, ())

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from foldwise.engine.model import Fitted
from foldwise.errors import InputError
from foldwise.runs.foreign import Foreign


def test_an_estimator_that_was_saved_before_a_parameter_existed_gets_its_default():
    X, y = load_iris(return_X_y=True)
    given = make_pipeline(StandardScaler(), LogisticRegression(max_iter=500))
    fitted = clone(given).fit(X, y)
    labels = fitted.predict(X)
    del given[-1].alpha, fitted[-1].alpha, fitted[0].copy  # scikit-learn 1.9 had no `alpha`

    params, model = Foreign.of({"model": given}, Fitted(fitted)).open("mine", ())

    for opened in (params["model"], model.estimator):
        found = opened.get_params()
        assert (found["logisticregression__alpha"], found["logisticregression__max_iter"]) == (1, 500)
        assert found["standardscaler__copy"] is True
    np.testing.assert_array_equal(model.estimator.predict(X), labels)


class Saved:
    """A class that can no longer be made as it was saved."""

    def __init__(self):
        self.size = 1


def test_an_object_that_no_longer_loads_is_refused_with_the_way_out(monkeypatch):
    def refuse(self, state):
        raise TypeError("its layout changed")

    foreign = Foreign.of({}, Fitted(Saved()))
    monkeypatch.setattr(Saved, "__setstate__", refuse, raising=False)
    with pytest.raises(InputError, match=r"its layout changed.*versions that the run's summary"):
        foreign.open("mine", [Saved])

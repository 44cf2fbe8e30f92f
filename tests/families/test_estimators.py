import numpy as np
import pytest
from sklearn.datasets import load_digits, load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from foldwise import ForestClassifier, LogisticClassifier, SVMClassifier
from foldwise.families.trees import ForestRegressor


def expected_failures(estimator):
    reason = "the bootstrap draws among the rows, so repeating one changes the draws"
    return {"check_sample_weight_equivalence_on_dense_data": reason} if getattr(estimator, "bootstrap", False) else {}


@parametrize_with_checks(
    [ForestClassifier(20), ForestRegressor(20), LogisticClassifier()],
    expected_failed_checks=expected_failures,
)
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("params", [{}, {"kernel": "poly", "coef0": 1}, {"class_weight": {13: 0.01}}])
def test_the_svm_gives_the_decision_values_of_svc(params):
    X, y = load_digits(return_X_y=True)
    X, y = X[:400] / 16, 10 + y[:400] % 4
    ours, theirs = (kind(tol=1e-6, **params).fit(X[:300], y[:300]) for kind in (SVMClassifier, SVC))
    np.testing.assert_allclose(ours.decision_function(X[300:]), theirs.decision_function(X[300:]), atol=1e-4)


def test_logistic_converges_on_unscaled_columns():
    X, y = load_wine(return_X_y=True)
    ours, theirs = LogisticClassifier().fit(X, y), LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-4)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=1e-3)


@pytest.mark.parametrize("estimator", [SVMClassifier(max_iter=3), LogisticClassifier(max_iter=1)])
def test_stopping_at_the_cap_warns(estimator):
    with pytest.warns(ConvergenceWarning, match="iteration cap"):
        estimator.fit(*load_wine(return_X_y=True))

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from foldwise import LogisticClassifier
from foldwise.solvers.logistic import iterative, newton

pytestmark = pytest.mark.filterwarnings("ignore:.*[lL]ine [sS]earch", "error::sklearn.exceptions.ConvergenceWarning")
FORMS = [np.asarray, sp.csr_array]


@pytest.fixture(autouse=True, params=["direct if small", "iterative, in parts"])
def either_solver(request, monkeypatch):
    if request.param != "direct if small":
        monkeypatch.setattr(newton, "MOST_DIRECT", 0)
        monkeypatch.setattr(iterative, "PART", 250)


def table(seed, rows, columns, classes):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    y = (X[:, :4] @ rng.normal(size=(4, classes)) + rng.gumbel(size=(rows, classes))).argmax(axis=1)
    y[:classes] = range(classes)
    return X, y


def objective(model, X, y, C):
    own = model.predict_proba(X)[np.arange(len(y)), y]
    return -np.log(own).sum() + (model.coef_**2).sum() / (2 * C)


@given(
    st.integers(0, 1000),
    st.sampled_from([5, 40, 200, 1300]),
    st.integers(2, 6),
    st.sampled_from([0.01, 1, 100]),
    st.booleans(),
)
def test_the_optimum_is_scikit_learns(seed, columns, classes, C, sparse):
    X, y = table(seed, 120, columns, classes)
    X = sp.csr_array(X * (X > 0.5)) if sparse else X
    ours = LogisticClassifier(C=C).fit(X, y)
    theirs = LogisticRegression(alpha=1 / C, solver="newton-cg", tol=1e-10).fit(X, y)
    assert objective(ours, X, y, C) == pytest.approx(objective(theirs, X, y, C), rel=1e-5)


@given(
    st.integers(0, 1000), st.integers(2, 4), st.sampled_from(["scales", "offsets", "collinear"]), st.sampled_from(FORMS)
)
def test_without_a_penalty_no_change_of_coordinates_matters(seed, classes, change, form):
    X, y = table(seed, 400, 4, classes)
    changed = {
        "scales": X * np.random.default_rng(seed).permutation([1e10, 1e4, 1, 0.1]),
        "offsets": X + 1e9,
        "collinear": 1e5 * X[:, :1] + X,
    }[change]
    plain, other = (LogisticClassifier(C=1e9).fit(each, y).predict_proba(each) for each in (X, form(changed)))
    np.testing.assert_allclose(other, plain, atol=2e-3)


@given(st.integers(0, 1000), st.integers(2, 4))
def test_a_wild_row_on_its_own_side_moves_nothing(seed, classes):
    X, y = table(seed, 300, 4, classes)
    plain = LogisticClassifier().fit(X, y)
    wild = 1e9 * np.eye(4)[[np.abs(plain.coef_).max(axis=0).argmax()]]
    other = LogisticClassifier().fit(np.vstack([X, wild]), np.append(y, plain.predict(wild)))
    np.testing.assert_allclose(other.predict_proba(X), plain.predict_proba(X), atol=2e-3)


@pytest.mark.parametrize("form", FORMS)
def test_columns_that_never_vary_leave_the_class_shares(form):
    X, y = form(np.zeros((10, 1300))), np.repeat([0, 1, 2], [5, 3, 2])
    np.testing.assert_allclose(softmax(LogisticClassifier().fit(X, y).intercept_), [0.5, 0.3, 0.2], atol=1e-4)

"""Using the delivered model, fresh and from a stored run."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import foldwise
from foldwise.families import built_in
from tests.tables import mixed


class Mine(LogisticRegression):
    pass


@pytest.mark.parametrize("name", [name for name, family in built_in().items() if not family.extra])
def test_a_built_in_winner_is_stored_as_plain_data(name, tmp_path):
    if name in ("mlp", "cnn"):
        pytest.importorskip("torch")
    (X, y), (new, _) = mixed(90), mixed(20, seed=1)
    fresh = foldwise.compare(X, y, models=[name], cv="train-val-test", out=tmp_path)

    loaded = foldwise.load(tmp_path)

    assert loaded.summary() == fresh.summary()
    pd.testing.assert_frame_equal(loaded.predictions, fresh.predictions)
    assert type(loaded.best_estimator_.delivered_.members[0].model).__module__.startswith(
        ("foldwise.solvers", "foldwise.families")
    )
    together = loaded.best_estimator_.predict_proba(new)
    np.testing.assert_array_equal(together, fresh.best_estimator_.predict_proba(new))
    np.testing.assert_allclose(loaded.best_estimator_.predict_proba(new[7:8]), together[7:8], atol=1e-6)
    np.testing.assert_array_equal(loaded.best_estimator_.predict(new), np.array(["no", "yes"])[together.argmax(1)])


@pytest.fixture(scope="module")
def winner():
    return foldwise.compare(*mixed(200), models=["logistic"], repeats=1).best_estimator_


def test_columns_are_matched_by_name(winner):
    X, _ = mixed(30, seed=1)
    shuffled = X[X.columns[::-1]].drop(columns="id").assign(extra=1)
    np.testing.assert_array_equal(winner.predict_proba(shuffled), winner.predict_proba(X))
    with pytest.raises(foldwise.InputError, match="colour"):
        winner.predict(X.drop(columns="colour"))


def test_unseen_categories_are_counted(winner):
    X = mixed(5, seed=1)[0].assign(colour=["red", "mauve", "mauve", None, "blue"])
    assert winner.unseen_categories(X) == {"colour": 2}
    with pytest.warns(UserWarning, match='"colour" holds a category that training lacked in 2 of 5 rows'):
        assert len(winner.predict(X)) == 5


@pytest.mark.parametrize("labels", [[False, True], [-1, 1], ["偽札", "真札"], ["10", "9"], [0.0, 2.0]])
@pytest.mark.parametrize("model", ["lda", LogisticRegression()])
def test_labels_come_back_as_given(labels, model, tmp_path):
    y = [labels[row % 2] for row in range(40)]
    X = np.random.default_rng(0).normal(size=(40, 5)) + 3 * (np.arange(40) % 2)[:, np.newaxis]
    foldwise.compare(X, y, models={"m": model}, cv="holdout", out=tmp_path)
    assert repr(foldwise.load(tmp_path).best_estimator_.predict(X).tolist()) == repr(y)


@pytest.mark.parametrize(("name", "weights"), [("svm", None), ("naive-bayes", None), ("svm", [0.9])])
def test_probabilities_are_calibrated(name, weights):
    X, y = make_classification(6000, 12, n_informative=3, n_redundant=8, class_sep=0.7, weights=weights, random_state=0)
    shares = foldwise.compare(X[:1000], y[:1000], models=[name], repeats=1).best_estimator_.predict_proba(X[1000:])
    bins = np.array_split(np.argsort(shares[:, 1]), 5)
    assert np.mean([abs(shares[rows, 1].mean() - y[1000:][rows].mean()) for rows in bins]) < 0.05
    assert log_loss(y[1000:], shares) < log_loss(y[1000:], np.full(5000, y.mean()))


def test_a_many_class_svm_is_less_sure_of_its_mistakes():
    X, y = load_digits(return_X_y=True)
    winner = foldwise.compare(X[:600], y[:600], models=["svm"], repeats=1).best_estimator_
    sureness, right = winner.predict_proba(X[600:]).max(axis=1), winner.predict(X[600:]) == y[600:]
    assert sureness[right].mean() > sureness[~right].mean() + 0.2


def test_a_class_of_ones_own_loads_only_when_trusted(tmp_path):
    X, y = make_classification(60, random_state=0)
    fresh = foldwise.compare(X, y, models={"mine": make_pipeline(StandardScaler(), Mine())}, repeats=1, out=tmp_path)
    untrusting = foldwise.load(tmp_path)
    assert untrusting.summary() == fresh.summary()
    with pytest.raises(foldwise.InputError, match=r"Mine.*--trust"):
        untrusting.best_estimator_.predict(X)
    trusted = foldwise.load(tmp_path, trusted=[Mine]).best_estimator_
    np.testing.assert_array_equal(trusted.predict_proba(X), fresh.best_estimator_.predict_proba(X))


def test_a_winner_that_cannot_be_stored_is_named_and_loses_nothing_else(tmp_path):
    X, y = make_classification(60, random_state=0)
    pipeline = make_pipeline(FunctionTransformer(lambda rows: 2 * rows), LogisticRegression())
    fresh = foldwise.compare(X, y, models={"mine": pipeline}, repeats=1, out=tmp_path)
    assert "unsaved-winner" in [finding["kind"] for finding in fresh.findings]
    with pytest.raises(foldwise.InputError, match="could not be saved"):
        foldwise.load(tmp_path).best_estimator_.predict(X)


@pytest.mark.parametrize("name", ["summary.json", "details.npz", "models.npz", "model-0.npz"])
def test_a_damaged_run_gives_a_message(name, tmp_path):
    foldwise.compare("iris", models=["lda"], cv="holdout", out=tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:300])
    with pytest.raises(foldwise.InputError, match="damaged"):
        foldwise.load(tmp_path).best_estimator_.predict([[1, 2, 3, 4]])


def test_a_given_schema_changes_nothing_about_labels_and_weights():
    X, y = make_classification(200, 4, flip_y=0.2, random_state=0)
    y, weights = np.where(np.arange(200) < 5, np.nan, y), np.linspace(0, 1e-4, 200)
    afresh = foldwise.TableClassifier("ridge").fit(X, y, weights)
    given = foldwise.TableClassifier("ridge", schema=afresh.schema_).fit(X, y, weights)
    assert given.classes_.tolist() == [0, 1]
    np.testing.assert_allclose(given.predict_proba(X), afresh.predict_proba(X), atol=1e-6)
    with pytest.raises(foldwise.InputError, match="0 or more"):
        given.fit(X, y, weights - 5e-5)
    with pytest.raises(foldwise.InputError, match="one value a row"):
        given.fit(X, y[:100])

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.model_selection import KFold, ShuffleSplit, TimeSeriesSplit

from foldwise.engine.plain import plain_sweep
from foldwise.engine.sweep import EncodedSplit, Job
from foldwise.families import ridge

SPLITTERS = [KFold(5, shuffle=True, random_state=0), KFold(3), TimeSeriesSplit(4), ShuffleSplit(3, random_state=0)]


def answers(sweep, job):
    predictions = {(each.split, each.setting): each.prediction for each in sweep(job)}
    return np.concatenate(
        [each.labels if each.decisions is None else each.decisions for _, each in sorted(predictions.items())]
    )


@given(st.integers(0, 999), st.sampled_from([0, 2, 3]), st.sampled_from(SPLITTERS), st.booleans(), st.booleans())
def test_splits_that_share_their_folds_give_scikit_learns_answers(seed, classes, splitter, weighted, intercept):
    random = np.random.default_rng(seed)
    X = random.normal(size=(200, 4)) * [1, 1e3, 1e-3, 1] + np.linspace(0, 50, 200)[:, np.newaxis]
    y = random.integers(classes, size=200) if classes else X[:, 0] + random.normal(size=200)
    weights = random.uniform(0.1, 3, 200) if weighted else None
    splits = [EncodedSplit(X, y, train, test, weights=weights) for train, test in splitter.split(X)]
    estimator = (RidgeClassifier if classes else Ridge)(fit_intercept=intercept)
    job = Job(estimator, splits, [{"alpha": 0.01}, {"alpha": 100.0}], scores=True)
    assert bool(ridge._parts(splits)) == (not isinstance(splitter, ShuffleSplit))
    np.testing.assert_allclose(answers(ridge.sweep, job), answers(plain_sweep, job), atol=1e-6)


def test_a_splits_model_owes_nothing_to_its_held_out_rows():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(100, 3)), random.normal(size=100)
    spoilt = np.where(np.arange(100) < 20, 1e12, y)

    def first_split(y):
        splits = [EncodedSplit(X, y, train, test) for train, test in KFold(5).split(X)]
        return next(ridge.sweep(Job(Ridge(), splits, [{}]))).prediction.labels

    np.testing.assert_array_equal(first_split(spoilt), first_split(y))

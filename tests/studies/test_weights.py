import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier

import foldwise

DETERMINISTIC = {"classification": ["logistic", "lda", "naive-bayes", "tree"], "regression": ["ridge", "lasso", "tree"]}


def table(task):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(150, 3)), columns=list("abc")).assign(kind=rng.choice(list("pqr"), 150))
    y = (X.a - X.b**2 + (X.kind == "p") + rng.normal(size=150)).to_numpy()
    return X.mask(rng.random(X.shape) < 0.05), y if task == "regression" else y > 0, rng.integers(1, 4, 150)


@pytest.mark.parametrize("task", DETERMINISTIC)
def test_whole_weights_give_the_answers_of_repeated_rows_kept_in_one_fold(task):
    X, y, weights = table(task)
    copies, folds = np.repeat(np.arange(150), weights), list(KFold(5, shuffle=True, random_state=0).split(X))
    copied_folds = [tuple(np.flatnonzero(np.isin(copies, part)) for part in fold) for fold in folds]
    grids = {"tree": {"max_depth": [3]}, "logistic": {"C": [1]}, "lda": {"shrinkage": [0.1]}, "naive-bayes": {}}
    grids |= {"ridge": {"alpha": [10]}, "lasso": {"alpha": [0.01]}}
    names = DETERMINISTIC[task]
    options = {"models": {name: (name, grids[name]) for name in names}, "jobs": 1}
    weighted = foldwise.compare(X, y, weights=weights, cv=folds, **options)
    repeated = foldwise.compare(
        X.iloc[copies].reset_index(drop=True), y[copies], groups=copies, cv=copied_folds, **options
    )
    for name in names:
        ours, theirs = (each.leaderboard.set_index("model").score[name] for each in (weighted, repeated))
        assert ours == pytest.approx(theirs, abs=1e-4), name
        first, second = (each.model(name)._prediction(X) for each in (weighted, repeated))
        np.testing.assert_allclose(first.labels, second.labels, atol=1e-3)
        if task == "classification":
            np.testing.assert_allclose(first.probabilities, second.probabilities, atol=2e-3)


def test_a_family_that_takes_no_weights_says_so():
    X, y, weights = table("classification")
    result = foldwise.compare(X, y, weights=weights, models=["boosting", "knn", KNeighborsClassifier()], repeats=1)
    assert result.summary()["skipped"] == dict.fromkeys(["knn", "KNeighborsClassifier"], "it cannot take row weights")

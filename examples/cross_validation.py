"""Iris, from a single hold-out to nested cross-validation. Run it with `python examples/cross_validation.py`."""

import numpy as np
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, LeaveOneOut, ShuffleSplit, train_test_split
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, add_dummy_feature
from sklearn.svm import SVC

from foldwise import GridSearchCV, cross_val_score, tune

X, y = load_iris(return_X_y=True)
TRAIN, TEST = train_test_split(np.arange(len(y)), random_state=0)
TENS = [0.001, 0.01, 0.1, 1, 10, 100]
GRID = {"C": TENS, "gamma": TENS}


def schemes():
    """One model's accuracy in each split of each scheme."""
    # The tutorial's solver penalises the intercept, as it would the weight of a constant column.
    one_against_rest = OneVsRestClassifier(LogisticRegression(fit_intercept=False, solver="newton-cholesky"))
    logistic = make_pipeline(FunctionTransformer(add_dummy_feature), one_against_rest)
    splitters = {
        "hold-out": [(TRAIN, TEST)],
        "five stratified folds": 5,
        "three plain folds": KFold(3),  # iris is sorted by class, so each fold holds out a whole class
        "leave-one-out": LeaveOneOut(),
        "ten shuffles, half and half": ShuffleSplit(10, train_size=0.5, test_size=0.5, random_state=0),
        "ten shuffles, half and a fifth": ShuffleSplit(10, train_size=0.5, test_size=0.2, random_state=0),
    }
    return {name: cross_val_score(logistic, X, y, cv=cv) for name, cv in splitters.items()}


def search(cv):
    """Choose on the training rows, refit on all of them, and only then score the test rows."""
    found = GridSearchCV(SVC(), GRID, cv=cv).fit(X[TRAIN], y[TRAIN])
    return found, found.score(X[TEST], y[TEST])


def nested():
    """This judges the search as a procedure, and yields no model."""
    return cross_val_score(GridSearchCV(SVC(), GRID, cv=5), X, y, cv=5)


def main():
    for name, scores in schemes().items():
        print(f"{name:32}{scores.mean():.4f}", scores.round(4) if 1 < len(scores) <= 5 else "")
    for name, cv in {"one validation part": ShuffleSplit(1, test_size=0.25, random_state=1), "five folds": 5}.items():
        found, test = search(cv)
        print(f"search on {name}: best {found.best_score_:.4f} at {found.best_params_}, test {test:.4f}")
    print("nested, five by five:", nested().round(4), end="\n\n")
    print(tune(X, y, model="svm", grid=GRID, zoom=True))


if __name__ == "__main__":
    main()

"""Do a CNN and an MLP beat an SVM on the breast cancer table? The published protocol, then a fair one.

Run it as `python examples/networks_against_svm.py`.
"""

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.preprocessing import scale

import foldwise

SEEDS, ORDERS = 10, 9
TRAINING = {"batch_size": 32, "learning_rate_init": 0.001}
RECIPES = {
    "mlp": TRAINING
    | {
        "hidden_layer_sizes": (25, 20, 12, 8, 4),
        "batch_norm": True,
        "alpha": tuple(2 * 32 * penalty for penalty in (0.03, 0.02, 0.015, 0.01, 0.005)),
    },
    "cnn": TRAINING | {"channels": (8, "pool", 16, 16, "pool", 32), "alpha": 0},
}
SVM_GRID = {"C": [0.01, 1, 100, 10_000], "gamma": [0.0001, 0.01, 1]}


def published(X, y):
    """The scaler sees every row, and a network's figure is its best epoch on the test rows."""
    X_train, X_test, y_train, y_test = train_test_split(scale(X), y, test_size=0.3, random_state=0)
    for name, network in {"mlp": foldwise.MLPClassifier, "cnn": foldwise.CNNClassifier}.items():
        fits = (
            network(**RECIPES[name], max_iter=100, random_state=seed).fit(X_train, y_train, X_val=X_test, y_val=y_test)
            for seed in range(SEEDS)
        )
        curves = np.array([fit.validation_scores_ for fit in fits])  # (seeds, epochs)
        print(f"{name}: best epoch {curves.max(axis=1).mean():.3f}, last epoch {curves[:, -1].mean():.3f}")
    search = GridSearchCV(foldwise.SVMClassifier(), SVM_GRID, cv=3)
    print(f"svm: best cell {search.fit(scale(X), y).best_score_:.3f}", end=", ")
    print(f"on the networks' test rows {search.fit(X_train, y_train).score(X_test, y_test):.3f}")


def with_epochs(name):
    """A family with the published recipe, whose epoch count is left to the inner folds."""
    return name, {parameter: [value] for parameter, value in RECIPES[name].items()} | {
        "max_iter": [10, 25, 50, 75, 100]
    }


def fair(X, y):
    """Every model meets the same folds, and nothing is chosen on the rows that are scored."""
    models = {
        "mlp": with_epochs("mlp"),
        "cnn": with_epochs("cnn"),
        "svm": ("svm", SVM_GRID),
        "poly-svm": ("poly-svm", SVM_GRID | {"degree": [2, 3, 4, 5, 6]}),
    }
    print(foldwise.compare(X, y, models=models))


def column_order(X, y):
    """If neighbouring columns matter to the CNN, shuffling them should cost it."""
    random = np.random.default_rng(0)
    orders = [np.arange(X.shape[1]), *(random.permutation(X.shape[1]) for _ in range(ORDERS))]
    results = (foldwise.compare(X[:, order], y, models={"cnn": with_epochs("cnn")}, repeats=1) for order in orders)
    given, *shuffled = (result.leaderboard["score"][0] for result in results)
    print(f"given order {given:.3f}; shuffled {np.mean(shuffled):.3f}, from {min(shuffled):.3f} to {max(shuffled):.3f}")
    print(f"{sum(score >= given for score in shuffled)} of {ORDERS} shuffled orders do at least as well")


if __name__ == "__main__":
    for part in (published, fair, column_order):
        print(f"\n== {part.__name__.replace('_', ' ')} ==")
        part(*load_breast_cancer(return_X_y=True))

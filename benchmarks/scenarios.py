"""Simulated tables from which any number of fresh rows can be drawn, and the studies that are run on them.

A table's left and right halves are equally telling and independent given the class. Each family sees one half,
so that one family on both halves makes a pair that is equally good by construction.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.signal import lfilter
from sklearn.model_selection import GroupShuffleSplit

from foldwise.arrays import Array

HALF = 5  # columns
MEMORY = 0.9  # the correlation of neighbours in time
GRIDS = {
    "ridge": {"alpha": [100.0, 1.0]},
    "lda": {"shrinkage": [0.9, 0.1]},
    "naive-bayes": {"var_smoothing": [1.0, 1e-9]},
    "centroid": {},
    "knn": {"n_neighbors": [15, 3]},
    "tree": {"max_depth": [2, 4]},
    "forest": {"n_estimators": [30], "min_samples_split": [15, 2]},
    "boosting": {"n_estimators": [5, 15], "num_leaves": [4], "learning_rate": [0.3], "min_child_samples": [5]},
}


@dataclass(frozen=True)
class Sample:
    X: Array
    y: Array
    options: dict[str, Any] = field(default_factory=dict)  # its groups or times


def independent(rng: np.random.Generator, rows: int, shares: Array) -> Sample:
    """The classes have exactly their shares."""
    y = rng.permutation(np.searchsorted(shares.cumsum(), (np.arange(rows) + 0.5) / rows))
    return Sample(rng.normal(size=(rows, 2 * HALF)), y)


def grouped(rng: np.random.Generator, rows: int, shares: Array) -> Sample:
    """Groups of 12 rows on average and very unequal sizes. Each has one class, and half of the noise in common."""
    count = rows // 12
    groups = np.repeat(range(count), 1 + rng.multinomial(rows - count, rng.dirichlet(np.ones(count))))
    each = independent(rng, count, shares)
    return Sample((each.X[groups] + rng.normal(size=(rows, 2 * HALF))) / 2**0.5, each.y[groups], {"groups": groups})


def timed(rng: np.random.Generator, rows: int, shares: Array) -> Sample:
    """A class lasts for a spell, and the noise wanders."""
    spells = np.cumsum(rng.random(rows) > MEMORY)
    shocks = rng.normal(size=(rows + 100, 2 * HALF))
    noise = lfilter([(1 - MEMORY**2) ** 0.5], [1, -MEMORY], shocks, axis=0)[100:]
    return Sample(noise, rng.choice(len(shares), rows + 1, p=shares)[spells], {"time": np.arange(rows)})


@dataclass(frozen=True)
class Scenario:
    name: str
    rows: int
    metric: str
    families: tuple[str, ...]  # the first runs on both halves
    gap: float = 1.5  # between the classes' means within a half, in standard deviations
    shares: tuple[float, ...] = (0.5, 0.5)
    layout: Callable[[np.random.Generator, int, Array], Sample] = independent
    options: dict[str, Any] = field(default_factory=dict)
    test_rows: int = 0

    @property
    def is_noise(self) -> bool:
        return self.gap == 0

    def draw(self, rng: np.random.Generator, rows: int) -> Sample:
        sample = self.layout(rng, rows, np.array(self.shares))
        return replace(sample, X=sample.X + np.tile(np.eye(HALF)[sample.y], 2) * self.gap / 2**0.5)


_ONCE, _THREE = {"repeats": 1}, (0.5, 0.3, 0.2)
_TINY = (0.6, 0.392, 0.004, 0.004)
_SPLITTER = {"cv": GroupShuffleSplit(1, test_size=0.3, random_state=0)}
SCENARIOS = (
    Scenario("noise", 100, "accuracy", ("ridge", "knn", "tree"), gap=0),
    Scenario("more noise", 500, "accuracy", ("ridge", "knn", "tree"), gap=0),
    Scenario("three classes", 300, "f1_macro", ("lda", "knn"), shares=_THREE),
    Scenario("rare class", 300, "balanced_accuracy", ("lda", "knn"), gap=3, shares=(0.93, 0.07), options=_ONCE),
    Scenario("large", 2000, "balanced_accuracy", ("lda", "tree"), shares=(0.85, 0.15)),
    Scenario("unstratified", 150, "roc_auc", ("lda", "knn"), gap=2, options={"cv": "kfold", "repeats": 2}),
    Scenario("few positives", 400, "average_precision", ("lda", "knn"), shares=(0.9, 0.1), options=_ONCE),
    Scenario("one positive in 100", 1200, "average_precision", ("lda",), gap=1, shares=(0.99, 0.01)),
    Scenario("classes of two rows", 500, "balanced_accuracy", ("lda", "tree"), gap=3, shares=_TINY, options=_ONCE),
    Scenario("probabilities", 200, "neg_log_loss", ("lda", "knn"), gap=2, options=_ONCE),
    Scenario("ensembles", 200, "matthews_corrcoef", ("forest", "boosting"), options=_ONCE),
    Scenario("unequal groups", 360, "accuracy", ("lda", "knn"), layout=grouped, options={"repeats": 2}),
    Scenario("time order", 600, "accuracy", ("lda", "knn"), layout=timed),
    Scenario("shuffles", 200, "f1", ("lda", "knn"), shares=(0.7, 0.3), options={"cv": "shuffle:6,0.7,0.2"}),
    Scenario("leave one out", 30, "accuracy", ("centroid",), gap=2, options={"cv": "loo"}),
    Scenario("hold-out", 400, "neg_log_loss", ("lda", "naive-bayes"), shares=_THREE, options={"cv": "holdout"}),
    Scenario("validation part", 400, "matthews_corrcoef", ("lda", "tree"), options={"cv": "train-val-test"}),
    Scenario("test file", 200, "accuracy", ("lda", "knn"), options=_ONCE, test_rows=200),
    Scenario("own splitter", 720, "roc_auc", ("lda", "knn"), layout=grouped, options=_SPLITTER),
)

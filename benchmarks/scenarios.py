"""Simulated tables from which any number of fresh rows can be drawn, and the studies that are run on them.

A table's left and right halves are equally telling and independent given the class. Each family sees one half,
so that one family on both halves makes a pair that is equally good by construction.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from scipy.signal import lfilter
from sklearn.model_selection import GroupShuffleSplit

from foldwise.arrays import Array

FRESH_ROWS = 10_000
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


def classes(rng, rows, shares=(0.7, 0.3), gap=1.5, layout=independent, weighted=False) -> Sample:
    sample = layout(rng, rows, np.array(shares))
    weights = {"weights": rng.lognormal(size=rows)} if weighted else {}
    return Sample(sample.X + np.tile(np.eye(HALF)[sample.y], 2) * gap / 2**0.5, sample.y, sample.options | weights)


def numbers(rng, rows, noise="normal", slope=1.0) -> Sample:
    X, shocks, options = rng.normal(size=(rows, 2 * HALF)), rng.normal(size=rows), {}
    if noise == "heavy":
        shocks = rng.standard_t(3, rows)
    elif noise == "skewed":
        shocks = np.exp(shocks)
    elif noise == "unequal":
        shocks *= np.exp((X[:, 1] + X[:, HALF + 1]) / 2)
    elif noise == "grouped":
        sample = grouped(rng, rows, np.ones(1))
        X, options = sample.X, sample.options
        shocks = (shocks + rng.normal(size=rows)[options["groups"]]) / 2**0.5
    return Sample(X, slope * (X[:, 0] + X[:, HALF]) + shocks, options)


def chequered(rng, rows) -> Sample:
    """Each half also tells the class by a chequered pattern, which takes many rows to learn and which no line can."""
    sample = classes(rng, rows, shares=(0.5, 0.5), gap=1.5)
    for first in (2, HALF + 2):
        agrees = np.sign(np.sin(3 * sample.X[:, first]) * np.sin(3 * sample.X[:, first + 1])) == 2 * sample.y - 1
        sample.X[~agrees & (rng.random(rows) < 0.75), first] *= -1
    return sample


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
    fresh_rows: int = FRESH_ROWS  # that give the truth, which must be far surer than the score that is checked
    source: Callable[[np.random.Generator, int], Sample] | None = None  # in place of the gap, shares and layout
    best: str | None = None  # the family that is best on all the rows, where a race might never let it show that

    @property
    def is_noise(self) -> bool:
        return self.gap == 0

    def draw(self, rng: np.random.Generator, rows: int) -> Sample:
        return self.source(rng, rows) if self.source else classes(rng, rows, self.shares, self.gap, self.layout)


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
    Scenario("costs", 400, "cost", ("lda", "knn"), shares=(0.75, 0.25), options=_ONCE | {"cost": {1: 5}}),
    Scenario("floor on recall", 400, "recall", ("lda",), options=_ONCE | {"at_least": {"recall": 0.9}}),
    Scenario("what a floor leaves", 400, "specificity", ("lda",), options=_ONCE | {"at_least": {"recall": 0.9}}),
    Scenario("weighted rows", 400, "accuracy", ("lda", "tree"), options=_ONCE, source=partial(classes, weighted=True)),
    Scenario("race", 20_000, "accuracy", ("lda", "knn"), source=chequered, best="knn left", fresh_rows=60_000),
    Scenario("noise of numbers", 100, "r2", ("ridge", "knn"), gap=0, options=_ONCE, source=partial(numbers, slope=0)),
    *(
        Scenario(name, 360, metric, ("ridge", "knn"), options=_ONCE, source=partial(numbers, noise=noise))
        for name, metric, noise in [
            ("heavy tails", "mae", "heavy"),
            ("unequal noise", "r2", "unequal"),
            ("grouped numbers", "rmse", "grouped"),
        ]
    ),
)

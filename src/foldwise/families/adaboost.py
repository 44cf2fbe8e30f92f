"""AdaBoost, fitted by scikit-learn: one run to the last round serves all round counts."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeClassifier

from foldwise.arrays import Array, Matrix, Prediction
from foldwise.engine.plain import configured
from foldwise.engine.sweep import Family, Grid, Job, Record, Shape
from foldwise.families._paths import frozen_by
from foldwise.solvers.linear import probabilities
from foldwise.solvers.trees.forest import Forest
from foldwise.solvers.trees.growing import ONE, Trees
from foldwise.stored import stored
from foldwise.workers import Workers


@stored("adaboost")
@dataclass(frozen=True)
class WeightedVote:
    forest: Forest  # each leaf gives its tree's weight to one class

    def predict(self, X: Matrix, workers: Workers) -> Prediction:
        shares, others = self.forest.predict(X, workers).probabilities, self.forest.classes - 1
        assert shares is not None
        decisions = shares - (1 - shares) / others
        decisions = np.diff(decisions) if others == 1 else decisions
        return Prediction.from_decisions(decisions, probabilities(decisions / others))


def _convert(tree: Any, weight: float) -> Trees:
    """scikit-learn's tree, laid out breadth first so that children lie side by side."""
    order, child = [0], []
    for position, node in enumerate(order):
        leaf = tree.children_left[node] < 0
        child.append(position if leaf else len(order))
        order += [] if leaf else [tree.children_left[node], tree.children_right[node]]
    nodes, exact = np.arange(len(order)), np.where(tree.feature[order] < 0, np.inf, tree.threshold[order])
    rounded = exact.astype(np.float32)

    def whole(values: Any) -> Array:
        return np.array(values, np.uint32)

    return Trees(
        roots=whole([0, len(order)]),
        column=whole(tree.feature[order].clip(0)),
        threshold=np.where(rounded > exact, np.nextafter(rounded, np.float32(-np.inf)), rounded),
        child=whole(child),
        size=whole(tree.n_node_samples[order]),
        entries=whole(np.column_stack([nodes, nodes + 1])),
        classes=whole(tree.value[order, 0].argmax(axis=1)),
        shares=whole(np.full(len(order), ONE * weight)),
    )


def _freeze(fitted: AdaBoostClassifier) -> WeightedVote:
    pairs = zip(fitted.estimators_, fitted.estimator_weights_, strict=False)  # it may have stopped early
    trees = [tuple(_convert(tree.tree_, min(weight, 255))) for tree, weight in pairs]
    return WeightedVote(Forest(trees, fitted.n_classes_))


def sweep(job: Job) -> Iterator[Record]:
    for at, split in enumerate(job.splits):
        for group in job.paths("n_estimators"):
            job.workers.check()
            longest = max(group, key=lambda setting: job.params[setting]["n_estimators"])
            estimator = configured(job.estimator, job.settings[longest])
            whole = _freeze(estimator.fit(split.X_train, split.y_train)).forest
            for setting in group:
                part = Forest(whole.batches[: job.params[setting]["n_estimators"]], whole.classes)
                yield Record(at, setting, WeightedVote(part).predict(split.X_test, job.workers))


def _grid(shape: Shape) -> Grid:
    """Stumps can name only two classes, so more classes get deeper trees."""
    return {
        "estimator__max_depth": [1, 3] if shape.classes == 2 else [3, 8],
        "estimator__max_features": ["sqrt" if shape.columns > 30 else None],
        "n_estimators": [10, 25, 50, 100],
    }


FAMILIES = (
    Family(
        name="adaboost",
        about="AdaBoost on shallow trees",
        estimator=AdaBoostClassifier(DecisionTreeClassifier(max_depth=1)),
        grid=_grid,
        sweep=sweep,
        fit=frozen_by(_freeze),
        shared=("n_estimators",),
        view="unscaled",
        cost=0.5,
        default=False,
    ),
)

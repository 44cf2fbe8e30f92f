"""The target as each family takes it: classes under the names that it knows, and numbers on a scale that suits it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from foldwise.arrays import Array
from foldwise.data.columns.labels import find_class
from foldwise.data.dataset import Dataset
from foldwise.engine.family import Family
from foldwise.engine.plain import configured
from foldwise.engine.sweep import EncodedSplit, Setting
from foldwise.stats.scale import Scale, fit_scale

LOG_TARGET = "log_target"  # a setting of any regression, which the engine handles and no family sees


def with_familys_target(
    split: EncodedSplit, family: Family, setting: Setting, data: Dataset
) -> tuple[EncodedSplit, Scale | None]:
    """The split, and for numbers the scale from which the family's answers are to be restored."""
    if not split.is_regression:
        return _with_labels(split, family, data), None
    log = bool(setting.get(LOG_TARGET))
    if family.can.labels != "numbers" and not log:
        return split, Scale()
    scale, y = fit_scale(split.y_train, split.weights_train, log=log), np.zeros(len(split.y))
    y[split.train] = scale(split.y_train)
    return replace(split, y=y), scale


def _with_labels(split: EncodedSplit, family: Family, data: Dataset) -> EncodedSplit:
    if family.can.labels == "given":
        return replace(split, y=_names(family, data)[split.y])
    if family.can.labels == "positions":
        return replace(split, y=np.searchsorted(split.classes, split.y))
    return split


def in_familys_terms(family: Family, settings: Sequence[Setting], data: Dataset) -> tuple[BaseEstimator, list[Setting]]:
    """The estimator and the settings, with every `class_weight` keyed as the family's rows are labelled."""

    def rekeyed(params: Setting) -> dict[str, Any]:
        return {name: _weights(value, family, data) for name, value in params.items() if _names_classes(name, value)}

    fixed = rekeyed(family.params)
    estimator = configured(family.estimator, fixed) if fixed else family.estimator
    own = ({name: value for name, value in setting.items() if name != LOG_TARGET} for setting in settings)
    return estimator, [setting | rekeyed(setting) for setting in own]


def _names_classes(name: str, value: Any) -> bool:
    return name.rpartition("__")[2] == "class_weight" and isinstance(value, Mapping)


def _weights(given: Mapping[Any, float], family: Family, data: Dataset) -> dict[Any, float]:
    by_number = {find_class(data.classes, label, "class_weight"): weight for label, weight in given.items()}
    return {name: by_number.get(number, 1.0) for number, name in enumerate(_names(family, data).tolist())}


def _names(family: Family, data: Dataset) -> Array:
    """What the family calls each class. It gets the labels only if scikit-learn would order them alike."""
    labels = np.array(data.classes.tolist())
    usable = labels.dtype.kind in "biuU" and np.array_equal(np.unique(labels), labels)
    return labels if usable and family.can.labels == "given" else np.arange(len(labels))

"""Users name classes by their labels. Here those become what each family takes, in its rows and in its settings."""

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


def with_familys_labels(split: EncodedSplit, family: Family, data: Dataset) -> EncodedSplit:
    """`split` holds class numbers."""
    if family.can.labels == "given":
        return replace(split, y=_names(family, data)[split.y])
    if family.can.labels == "positions":
        return replace(split, y=np.searchsorted(split.classes, split.y))
    return split


def in_familys_terms(family: Family, settings: Sequence[Setting], data: Dataset) -> tuple[BaseEstimator, list[Setting]]:
    """The estimator and the settings, with every `class_weight` keyed as the family's rows are labelled."""

    def rekeyed(params: Setting) -> dict[str, Any]:
        return {name: _weights(value, family, data) for name, value in params.items() if _names_classes(name, value)}

    fixed = rekeyed(family.estimator.get_params())
    estimator = configured(family.estimator, fixed) if fixed else family.estimator
    return estimator, [{**setting, **rekeyed(setting)} for setting in settings]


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

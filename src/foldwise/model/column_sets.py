"""The sets of columns whose importance is measured: those that carry the same information go together."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from foldwise.arrays import Array, Rows, dense
from foldwise.data.columns.schema import Schema
from foldwise.data.dataset import Dataset
from foldwise.data.encoding.choice import between_classes, commonest
from foldwise.data.features import UNSEEN, Features

MOST_COLUMNS = 60
PATCHES = 7  # along each side of an image
SAMPLE_ROWS = 2000
MOST_LEVELS = 12  # of a category, that are compared
ALIKE = 0.85  # the share of their variance that two columns must have in common


@dataclass(frozen=True)
class ColumnSets:
    sets: list[list[int]]  # positions in the schema's names
    patches: tuple[int, int] | None = None  # for images: the sets are patches, in a grid of this shape


def column_sets(data: Dataset, rows: Rows) -> ColumnSets:
    """Only the labels of `rows` are read, so that other rows can judge the choice."""
    names = data.schema.names
    if data.image is not None:
        down, across = (np.array_split(range(side), min(side, PATCHES)) for side in data.image)
        pixels = np.arange(len(names)).reshape(data.image)
        patches = [pixels[np.ix_(*patch)].ravel().tolist() for patch in product(down, across)]
        return ColumnSets(patches, (len(down), len(across)))
    rows = rows[:: 1 + len(rows) // SAMPLE_ROWS]
    features = data.features[rows]
    tried = range(len(names)) if len(names) <= MOST_COLUMNS else _most_related(data.schema, features, data.y[rows])
    axes = {at: _axes(data.schema, features, names[at]) for at in tried}
    sets: list[list[int]] = []
    for column in tried:
        alike = (each for each in sets if all(_likeness(axes[column], axes[other]) >= ALIKE for other in each))
        if (found := next(alike, None)) is None:
            sets.append([column])
        else:
            found.append(column)
    return ColumnSets(sets)


def column_values(schema: Schema, features: Features, name: str) -> Array:
    """A category's codes, or the numbers of a number or a date."""
    if name in schema.categories:
        return features.codes[:, schema.categories.index(name)]
    return dense(features.numbers[:, [schema.measured.index(name)]]).ravel()


def _most_related(schema: Schema, features: Features, y: Array) -> list[int]:
    """The columns with the largest share of their variance between the classes. No model learns from this."""
    shares = np.concatenate([between_classes(part, y) for part in (features.numbers, features.codes)])
    names, positions = [*schema.measured, *schema.categories], {name: at for at, name in enumerate(schema.names)}
    ranked = [*schema.texts, *(names[column] for column in np.argsort(-shares, kind="stable")[:MOST_COLUMNS])]
    return [positions[name] for name in ranked[:MOST_COLUMNS]]


def _axes(schema: Schema, features: Features, name: str) -> Array:
    """(rows, axes): an orthonormal basis of a number's centred ranks, or of a category's centred flags."""
    if name in schema.texts:
        return np.empty((len(features), 0))
    values = column_values(schema, features, name)
    if name in schema.categories:
        columns = 1.0 * (values[:, np.newaxis] == commonest(np.bincount(values - UNSEEN), MOST_LEVELS) + UNSEEN)
    else:
        ranks = pd.Series(values).rank()
        columns = ranks.fillna((ranks.count() + 1) / 2).to_numpy()[:, np.newaxis]
    columns = columns - columns.mean(axis=0)
    variances, directions = np.linalg.eigh(columns.T @ columns)
    return columns @ directions[:, variances > 1e-6] / np.sqrt(variances[variances > 1e-6])


def _likeness(first: Array, second: Array) -> float:
    """The mean squared canonical correlation, less what chance gives.

    That is the square of Spearman's correlation, of the correlation ratio or of Cramer's V, by the columns' kinds.
    """
    fewer, more = sorted((first.shape[1], second.shape[1]))
    chance = more / max(1, len(first) - 1)
    if not fewer or chance >= 1:
        return 0.0
    return (float(np.square(first.T @ second).sum()) / fewer - chance) / (1 - chance)

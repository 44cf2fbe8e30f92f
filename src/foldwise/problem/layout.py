"""A sketch of which rows train and which are held out, for the report."""

import numpy as np

from foldwise.arrays import Array
from foldwise.problem.folds import Folds, Split

SKETCHED, SKETCH_WIDTH = 5, 80
UNUSED, TRAINING, HELD_OUT = range(3)  # the roles of a row in a split


def layout(folds: Folds, rows: int) -> dict[str, str]:
    """A sketch of the first splits, with a letter for each sampled row: t for training, H for held out, else a dot."""
    if folds.outer:
        inner = {f"inner 1.{at}": split for at, split in enumerate(folds.outer[0].inner[:SKETCHED], 1)}
        outer = {f"split {at}": each.split for at, each in enumerate(folds.outer[:SKETCHED], 1)}
    else:
        inner, outer = {}, {f"tuning {at}": split for at, split in enumerate(folds.final[:SKETCHED], 1)}
    if not outer:
        return {}
    roles = {name: _roles(split, rows) for name, split in (outer | inner).items()}
    # Sorting by role, split after split, turns shuffled folds into blocks. Forward splits stay in the order of time.
    leaves_rows_out = (roles[next(iter(outer))] == UNUSED).any()
    left_to_right = [TRAINING, HELD_OUT, UNUSED] if leaves_rows_out else [HELD_OUT, TRAINING, UNUSED]
    ranks = np.argsort(left_to_right).astype(np.int8)
    order = np.lexsort([ranks[role] for role in reversed(roles.values())])
    sample = order[np.linspace(0, rows - 1, min(rows, SKETCH_WIDTH)).round().astype(int)]
    names = [*list(outer)[:1], *inner, *list(outer)[1:]]
    return {name: "".join(".tH"[role] for role in roles[name][sample]) for name in names}


def _roles(split: Split, rows: int) -> Array:
    roles = np.full(rows, UNUSED, np.int8)
    roles[split.train], roles[split.test] = TRAINING, HELD_OUT
    return roles

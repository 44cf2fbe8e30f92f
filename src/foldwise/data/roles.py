"""Give each column its part: the target, the groups, the time, a feature or none."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.arrays import Array, Rows
from foldwise.data.cells import distinct
from foldwise.data.containers import as_cells, as_column, given_column
from foldwise.data.infer import Conventions, infer
from foldwise.data.labels import Labels, read_labels
from foldwise.data.options import Reading, Selection
from foldwise.data.table import Cells, Table, counted, listed
from foldwise.errors import InputError

_TARGET_NAME = re.compile(r"(?i)target|label|class|outcome|^y$")


@dataclass(frozen=True)
class Roles:
    """A selection, with its columns under the names that they have in the table."""

    target: str | None  # None when the labels come beside the table
    groups: str | None
    time: str | None
    wanted: list[str]  # the candidates for features, in the table's order
    keep: frozenset[str]
    set_aside: dict[str, str]  # column name -> reason
    automatic_groups: bool  # whether an identifier may become the grouping
    group_copies: bool


def assign(table: Table, selection: Selection, *, has_labels: bool) -> Roles:
    if has_labels and selection.target is not None:
        raise InputError("Both y and a target column were given. Give one of them.")
    target = None if has_labels else _target(table, selection.target)
    switched_off = selection.groups is False or (
        _is_name(selection.groups) and selection.groups == "none" and "none" not in table.positions
    )
    groups = (
        table.find(selection.groups, "--groups") if _is_name(selection.groups) and not switched_off else None
    )
    time = table.find(selection.time, "--time") if _is_name(selection.time) else None
    features, drop = (
        _find_all(table, selection.features, "--features"),
        _find_all(table, selection.drop, "--drop"),
    )
    beside = {"target"} if target is None else set()  # the name of labels that are no column
    keep = _find_all(table, [name for name in _each(selection.keep) if name not in beside], "--keep")
    keep |= beside & set(_each(selection.keep))
    for option, names in (("--features", features), ("--groups", {groups}), ("--time", {time})):
        if target is not None and target in names:
            raise InputError(f'The target "{target}" cannot be in {option} too. Remove it from there.')
    set_aside = {name: "dropped" for name in table.names if name in drop and name != target}
    set_aside |= {
        name: role
        for name, role in ((groups, "groups"), (time, "time"))
        if name and name not in keep | features
    }
    chosen = (name for name in table.names if not features or name in features)
    wanted = [name for name in chosen if name != target and name not in set_aside]
    automatic = selection.groups is None and selection.group_pattern is None and selection.time is None
    return Roles(
        target,
        groups,
        time,
        wanted,
        frozenset(keep),
        set_aside,
        automatic,
        not switched_off and selection.time is None,
    )


def labels_of(table: Table, y: Any, target: str | None, reading: Reading) -> Labels:
    if y is not None:
        name = getattr(y, "name", None)
        name = name if isinstance(name, str) and name else "target"
        return read_labels(name, as_column(y, len(table), "y"), reading, from_file=False)
    if target is None:
        return read_labels("target", table.labels, reading, from_file=True)
    if table.given is None:
        return read_labels(target, table[target], reading, from_file=True)
    return read_labels(target, given_column(table.given, table.positions[target]), reading, from_file=False)


def beside(values: Any, length: int, rows: Rows, role: str) -> Cells | None:
    """The cells of groups or times that were given as an array, for the rows in use."""
    if values is None or values is False or _is_name(values):
        return None
    return as_cells(as_column(values, length, role)[rows])


def read_time(table: Table, name: str, reading: Reading) -> Array:
    column = infer(name, Conventions(table, reading))
    if column.rule.kind == "category":
        raise InputError(
            f'--time needs numbers or dates, and "{name}" holds {listed(column.levels[:3].to_pylist())}.'
        )
    if gaps := int(np.isnan(column.values).sum()):
        raise InputError(
            f'--time needs a value in every row, and "{name}" lacks {counted(gaps, "value")}. Fill them in.'
        )
    return column.values


def _target(table: Table, wanted: str | None) -> str | None:
    if wanted is not None or table.target is not None:
        return table.find(table.target if wanted is None else wanted, "--target")
    if table.labels is not None:
        return None
    if table.reading.get("format") == "idx":
        raise InputError(
            'No labels lie beside the images. Their file has "labels-idx1" for "images-idx3" in its name.'
        )
    likely = _likely_targets(table)
    hint = (
        f"Likely columns: {listed(likely, 8)}." if likely else f"The columns are {listed(table.names, 20)}."
    )
    raise InputError(f"Name the column to predict with --target. {hint}")


def _likely_targets(table: Table) -> list[str]:
    """Columns of a few values: those named like a target first, then from the last column back."""
    names = [*table.names[:-51:-1], *table.names[:-50][:50]]
    head = table.take(np.arange(0, len(table), max(1, len(table) // 2000)))
    few = [name for name in names if 2 <= len(distinct(head[name])[0]) <= min(30, max(2, len(head) / 2))]
    return sorted(
        few, key=lambda name: (not _TARGET_NAME.search(name), name not in (names[0], table.names[0]))
    )


def _find_all(table: Table, names: Any, option: str) -> set[str]:
    """A name may hold commas, so it is tried whole before it is taken for a list."""
    parts = (part for name in _each(names) for part in ([name] if table.match(name) else name.split(",")))
    return {table.find(part, option) for part in parts}


def _each(names: Any) -> list[str]:
    return [names] if isinstance(names, str) else [] if names is None else [str(name) for name in names]


def _is_name(value: Any) -> bool:
    return isinstance(value, str | int) and not isinstance(value, bool)

"""Give each column its part: the target, the groups, the time, a feature or none."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foldwise.arrays import Array, Rows
from foldwise.data.columns.infer import Conventions, infer
from foldwise.data.options import Reading, Selection
from foldwise.data.reading.cells import distinct
from foldwise.data.reading.containers import as_cells
from foldwise.data.reading.table import Cells, Table
from foldwise.data.target import UNNAMED, one_a_row
from foldwise.errors import InputError
from foldwise.wording import counted, listed

_TARGET_NAME = re.compile(r"(?i)target|label|class|outcome|^y$")


@dataclass(frozen=True)
class Roles:
    """A selection, with its columns under the names that they have in the table."""

    target: str | None  # None when the labels come beside the table
    wanted: list[str]  # the candidates for features, in the table's order
    keep: set[str]
    kinds: dict[str, str]  # the columns that the user has said hold a "category" or "text"
    set_aside: dict[str, str]  # column name -> reason
    groups: str | None
    time: str | None
    arrays: dict[str, Cells]  # "groups", "time" and "weights", where they were given as arrays
    group_pattern: str | None
    automatic_groups: bool  # whether rows may be grouped unasked
    automatic_time: bool  # whether they may be put in time order unasked
    keep_synthetic: bool
    task: str | None
    weights: str | None
    by: list[str]
    against: list[str]

    def for_rows(self, rows: Rows) -> Roles:
        return replace(self, arrays={role: cells.take(rows) for role, cells in self.arrays.items()})


def assign(table: Table, selection: Selection, labels_name: str | None) -> Roles:
    """`labels_name` is set when the caller has labels of their own."""
    if labels_name and selection.target is not None:
        raise InputError("Both y and a target column were given. Give one of them.")
    target = None if labels_name else _target(table, selection.target)
    ungrouped, unordered = _is_off(selection.groups), _is_off(selection.time)
    given = {"groups": None if ungrouped else selection.groups, "time": None if unordered else selection.time}
    given["weights"] = selection.weights
    columns = {role: table.find(value, f"--{role}") for role, value in given.items() if isinstance(value, str | int)}
    arrays = {
        role: as_cells(one_a_row(table, value, role))
        for role, value in given.items()
        if value is not None and role not in columns
    }
    features, drop = (
        _find_all(table, selection.features, "--features"),
        _find_all(table, selection.drop, "--drop"),
    )
    keep = set(selection.keep) & {labels_name or UNNAMED}
    keep |= _find_all(table, [name for name in selection.keep if name not in keep], "--keep")
    by, against = _find_all(table, selection.by, "--by"), _find_all(table, selection.against, "--against")
    parts = {"features": features, "by": by, "against": against} | {role: {name} for role, name in columns.items()}
    if clashes := [option for option, names in parts.items() if target in names]:
        raise InputError(f'The target "{target}" cannot be in --{clashes[0]} too. Remove it there.')
    set_aside = {name: "dropped" for name in table.names if name in drop and name != target}
    set_aside |= {name: why for name, why in table.set_aside.items() if name not in {*keep, *features, target}}
    set_aside |= {name: role for role, name in columns.items() if name not in keep | features}
    set_aside |= {name: "against" for name in table.names if name in against and name not in keep | features}
    kinds = dict.fromkeys(_find_all(table, selection.categories, "--categories"), "category")
    kinds |= dict.fromkeys(_find_all(table, selection.text, "--text"), "text")
    chosen = (name for name in table.names if not features or name in features)
    return Roles(
        target,
        [name for name in chosen if name != target and name not in set_aside],
        keep | kinds.keys(),
        kinds,
        set_aside,
        columns.get("groups"),
        columns.get("time"),
        arrays,
        selection.group_pattern,
        automatic_groups=not ungrouped and given["time"] is None,
        automatic_time=selection.time is None,
        keep_synthetic=selection.keep_synthetic,
        task=selection.task or ("classification" if (target or labels_name or UNNAMED) in keep else None),
        weights=columns.get("weights"),
        by=[name for name in table.names if name in by],
        against=[name for name in table.names if name in against],
    )


def _is_off(option: Any) -> bool:
    return option is False or (isinstance(option, str) and option == "none")


def read_time(table: Table, roles: Roles, reading: Reading) -> Array | None:
    if "time" in roles.arrays:
        table, name = Table(("time",), [roles.arrays["time"]]), "time"
    elif roles.time:
        name = roles.time
    else:
        return None
    column = infer(name, Conventions(table, reading))
    if not column.rule.is_measured:
        raise InputError(f'--time needs numbers or dates, and "{name}" holds {listed(column.levels[:3].to_pylist())}.')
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
        raise InputError('No labels lie beside the images. Their file has "labels-idx1" for "images-idx3" in its name.')
    likely = _likely_targets(table)
    hint = f"Likely columns: {listed(likely, 8)}." if likely else f"The columns are {listed(table.names, 20)}."
    raise InputError(f"Name the column to predict with --target. {hint}")


def _likely_targets(table: Table) -> list[str]:
    """Columns of a few values: those named like a target, the last one, then those with fewest."""
    names = [*table.names[:-51:-1], *table.names[:-50][:50]]
    head = table.take(np.arange(0, len(table), max(1, len(table) // 2000)))
    counts = {name: len(distinct(head[name])[0]) for name in names}
    few = [name for name in names if 2 <= counts[name] <= min(30, max(2, len(head) / 2))]
    return sorted(few, key=lambda name: (not _TARGET_NAME.search(name), name != table.names[-1], counts[name]))


def _find_all(table: Table, names: Sequence[str], option: str) -> set[str]:
    """A name may hold commas, so it is tried whole before it is taken for a list."""
    parts = (part for name in names for part in ([name] if table.match(name) else name.split(",")))
    return {table.find(part, option) for part in parts}

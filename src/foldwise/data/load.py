"""From a file or a Python object to a `Dataset`, and from new rows to what a trained model takes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from foldwise.arrays import Rows
from foldwise.data.columns.coded import Coded, find_image
from foldwise.data.columns.infer import Conventions, adapt
from foldwise.data.columns.labels import Labels, align, blank_labels, check_classes, small_classes
from foldwise.data.columns.rule import NUMBER
from foldwise.data.columns.schema import Schema, blank_out
from foldwise.data.dataset import Dataset
from foldwise.data.features import GAP, Features
from foldwise.data.finding import Finding, with_columns
from foldwise.data.options import Reading, Selection
from foldwise.data.reading.cells import as_strings, is_text
from foldwise.data.reading.containers import cut
from foldwise.data.reading.source import read
from foldwise.data.reading.table import Cells, Table
from foldwise.data.sample import sample_rows
from foldwise.data.screening.drift import date_columns
from foldwise.data.screening.groups import Grouping, group_by
from foldwise.data.screening.roles import Roles, assign, labels_of, name_of, read_time
from foldwise.data.screening.rows import screen_rows
from foldwise.data.screening.screen import Screening, find_groups, screen_columns
from foldwise.data.screening.shared import mark_shared
from foldwise.errors import InputError
from foldwise.wording import listed


@dataclass(frozen=True)
class NewRows:
    """Rows to predict: one for each row of the table, in order."""

    features: Features
    raw: Any
    identifiers: pd.DataFrame
    findings: tuple[Finding, ...] = ()


def load(
    source: Any,
    y: Any = None,
    selection: Selection = Selection(),
    reading: Reading = Reading(),
    seed: int = 0,
) -> Dataset:
    """Read a labelled table, type its columns, and deal with whatever would make a score dishonest.

    `source` is a path, a bundled name, `openml:NAME`, an array, a frame or a sparse matrix. The labels are
    `y`, the column `selection.target`, or those that the format holds. `seed` draws `selection.rows`.
    """
    expected = [] if selection.target is None else [str(selection.target)]
    whole = _with_rows(read(source, reading, expected))
    roles = assign(whole, selection, labels_name=None if y is None else name_of(y))
    table, labels, rows = _labelled(whole, y, roles.target, reading)
    roles = roles.for_rows(rows)
    check_classes(labels, insisted=labels.name in roles.keep)
    table = blank_out(table, reading.gaps)

    coded = Coded.of(
        table, [name for name in table.names if name != roles.target], set(roles.wanted), reading, roles.kinds
    )
    image = _image(table, coded, roles)
    screening = Screening() if image else screen_columns(table, coded, roles, labels.y)
    left_out = roles.set_aside | screening.left_out
    names = _feature_names(roles, left_out)
    features, rules = coded.features(names)
    strays = [finding for name, finding in coded.strays.items() if name in names]

    grouping = find_groups(table, coded, screening, roles, labels.y)
    findings = (*table.findings, *labels.findings, *strays, *screening.findings)
    identifiers = {*screening.row_names, grouping.column if grouping else None}
    schema = replace(
        Schema.of(table, names, rules, features),
        target=roles.target or "",
        identifiers=tuple(name for name in table.names if name in identifiers),
        gaps=tuple(reading.gaps),
    )
    dataset = replace(
        _dataset(table, schema, features, labels, rows, grouping),
        time=read_time(table, roles, reading),
        time_column=roles.time,
        image=image or (None if rules else find_image(features.numbers[_evenly(len(table))])),
        left_out=left_out,
        findings=findings + (grouping.findings if grouping else ()),
        keep_shared=selection.keep_shared,
        keep_synthetic=selection.keep_synthetic,
    )
    dataset = sample_rows(screen_rows(dataset, date_columns(coded), roles), selection.rows, seed)
    used = labels if dataset.y is labels.y else Labels(labels.name, dataset.y, dataset.classes)
    return replace(dataset, findings=(*dataset.findings, *small_classes(used)))


def load_rows(source: Any, schema: Schema, reading: Reading = Reading()) -> NewRows:
    """Read rows to predict. The target may be absent."""
    table, schema = _read_like(source, schema, reading)
    features = schema.code_table(table)
    identifiers = {name: _as_typed(table[name]) for name in schema.identifiers if name in table.positions}
    frame = pd.DataFrame(identifiers, index=pd.RangeIndex(len(table)))
    findings = (*table.findings, *schema.findings(table, features))
    return NewRows(features, schema.select_table(table, features), frame, findings)


def load_test(source: Any, y: Any, train: Dataset, reading: Reading = Reading()) -> Dataset:
    """Read labelled rows and code them as `train` was coded. Nothing is learned from them."""
    whole, schema = _read_like(source, train.schema, reading)
    target = whole.match(train.target) if y is None and whole.labels is None else None
    if y is None and whole.labels is None and target is None:
        raise InputError(f'The test rows lack the target "{train.target}". Give --test a table with labels.')
    table, labels, rows = _labelled(whole, y, target, replace(reading, gaps=schema.gaps))
    if not len(rows):
        raise InputError(f'No test row has a value for "{train.target}". Give --test a table with labels.')
    labels = align(replace(labels, name=train.target), train.classes)
    features = schema.code_table(table)
    column = train.groups_column
    grouping = group_by(table[column], column, train.group_pattern) if column and column in table.positions else None
    test = replace(
        _dataset(table, schema, features, labels, rows, grouping),
        schema=train.schema,
        given=schema.select_table(table, features),
        image=train.image,
        left_out=train.left_out,
        findings=(*table.findings, *labels.findings, *schema.findings(table, features)),
    )
    return mark_shared(train, test, grouping)


def _with_rows(table: Table) -> Table:
    if not len(table.names) or not len(table):
        raise InputError("The table has no rows or no columns. Check that it is the right one, and whole.")
    return table


def _labelled(table: Table, y: Any, target: str | None, reading: Reading) -> tuple[Table, Labels, Rows]:
    """The rows that have a label, their labels, and their positions in `table`."""
    labels = labels_of(table, y, target, reading)
    rows = np.flatnonzero(labels.y != GAP)
    empty = int((labels.y[table.empty_rows] == GAP).sum())
    blank = len(table) - len(rows) - empty
    findings = (*labels.findings, *blank_labels(labels.name, blank))
    table = table.take(rows).counting({"empty rows": empty, "rows without a label": blank})
    given = None if table.given is None else cut(table.given, rows)
    return replace(table, given=given), replace(labels, y=cut(labels.y, rows), findings=findings), rows


def _image(table: Table, coded: Coded, roles: Roles) -> tuple[int, int] | None:
    """The images' shape if every column is a pixel, in which case none may be left out."""
    if coded.special or len(roles.wanted) != len(coded.measured):
        return None
    return table.image or find_image(coded.numbers(_evenly(len(table))))


def _evenly(rows: int) -> Rows:
    return np.arange(0, rows, max(1, rows // 200))


def _feature_names(roles: Roles, left_out: dict[str, str]) -> tuple[str, ...]:
    if names := tuple(name for name in roles.wanted if name not in left_out):
        return names
    if not left_out:
        raise InputError("The table has no column besides the target. If it should, set --separator.")
    reasons = listed([f"{name} ({reason})" for name, reason in left_out.items()])
    restorable = [name for name in left_out if left_out[name] != "dropped"]
    remedy = f"Pass {with_columns('--keep', restorable)} to use what is left out." if restorable else "Drop fewer."
    raise InputError(f"No column is left to predict from. Left out: {reasons}. {remedy}")


def _dataset(
    table: Table, schema: Schema, features: Features, labels: Labels, rows: Rows, grouping: Grouping | None
) -> Dataset:
    given = None if table.given is None else schema.select_table(table, features)
    dataset = Dataset(features, schema, given, labels.y, labels.classes, labels.name, rows, reading=dict(table.reading))
    if grouping is None:
        return dataset
    return replace(
        dataset,
        groups=grouping.groups,
        groups_column=grouping.column,
        group_pattern=grouping.pattern,
        group_names=grouping.names,
    )


def _read_like(source: Any, schema: Schema, reading: Reading) -> tuple[Table, Schema]:
    """New rows under training's column names, and the schema as `reading` amends it for them."""
    schema = replace(schema, gaps=(*schema.gaps, *reading.gaps))
    table = schema.conform(_with_rows(read(source, reading, schema.names if schema.named else ())))
    if table.matrix is not None:
        return table, schema
    conventions = Conventions(table, reading)
    rules = {name: adapt(name, schema.rule(name), conventions) for name in schema.names}
    return table, replace(schema, rules={name: rule for name, rule in rules.items() if rule != NUMBER})


def _as_typed(cells: Cells) -> Any:
    return pd.array(as_strings(cells), dtype="str") if is_text(cells) else cells

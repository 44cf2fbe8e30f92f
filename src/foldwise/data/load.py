"""From a file or a Python object to a `Dataset`, and from new rows to what a trained model takes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foldwise.arrays import Array, Rows
from foldwise.data.columns.beside import Beside
from foldwise.data.columns.coded import Coded, find_image
from foldwise.data.columns.labels import Labels, align, blank_labels, small_classes
from foldwise.data.columns.schema import Schema, blank_out
from foldwise.data.dataset import Dataset
from foldwise.data.features import Features
from foldwise.data.finding import Finding, with_columns
from foldwise.data.new_rows import read_like, with_rows
from foldwise.data.options import Reading, Selection
from foldwise.data.reading.containers import cut
from foldwise.data.reading.source import read
from foldwise.data.reading.table import Table
from foldwise.data.rivals import read_rival
from foldwise.data.sample import sample_rows
from foldwise.data.screening.drift import date_columns
from foldwise.data.screening.extremes import extreme_targets
from foldwise.data.screening.groups import Grouping, group_by
from foldwise.data.screening.roles import Roles, assign, read_time
from foldwise.data.screening.rows import screen_rows
from foldwise.data.screening.screen import Screening, find_groups, screen_columns
from foldwise.data.screening.shared import mark_shared
from foldwise.data.screening.targets import Targets
from foldwise.data.subgroups import read_subgroups
from foldwise.data.target import name_of, read_classes, read_numbers, read_target
from foldwise.data.weights import read_weights, scaled, weightless
from foldwise.errors import InputError
from foldwise.wording import listed
from foldwise.workers import single_threaded_numpy


@dataclass(frozen=True)
class _Used:
    """The rows that have a label, and a weight above 0."""

    table: Table
    labels: Labels
    rows: Rows  # their positions in the whole table
    weights: Array | None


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
    whole = with_rows(read(source, reading, expected))
    roles = assign(whole, selection, labels_name=None if y is None else name_of(y))
    beside = Beside(reading)
    labels = read_target(whole, y, roles.target, beside, roles.task)
    weights = Table(("weights",), [roles.arrays["weights"]]) if "weights" in roles.arrays else None
    used = _used_rows(whole, labels, beside, roles.weights, weights)
    table, labels, roles = blank_out(used.table, reading.gaps), used.labels, roles.for_rows(used.rows)
    labels = labels if used.weights is None else _still_varying(labels)
    targets = Targets.of(labels.y)

    unread = {roles.target, roles.weights, *roles.against}.difference(roles.wanted)
    typed = [name for name in table.names if name not in unread]
    coded = Coded.of(table, typed, set(roles.wanted), reading, roles.kinds)
    image = _image(table, coded, roles)
    with single_threaded_numpy:
        screening = Screening() if image else screen_columns(table, coded, roles, targets)
    left_out = roles.set_aside | screening.left_out
    names = _feature_names(roles, left_out)
    features, rules = coded.features(names)
    strays = [finding for name, finding in coded.strays.items() if name in names]

    grouping = find_groups(table, coded, screening, roles, targets.classes)
    findings = (*table.findings, *labels.findings, *strays, *screening.findings)
    identifiers = {*screening.row_names, grouping.column if grouping else None}
    schema = replace(
        Schema.of(table, names, rules, features),
        target=roles.target or "",
        identifiers=tuple(name for name in table.names if name in identifiers),
        gaps=tuple(reading.gaps),
    )
    dataset = replace(
        _dataset(table, schema, features, labels, used.rows, grouping),
        time=read_time(table, roles, reading),
        time_column=roles.time,
        image=image or (None if rules else find_image(features.numbers[_evenly(len(table))])),
        left_out=left_out,
        findings=findings + (grouping.findings if grouping else ()),
        keep_shared=selection.keep_shared,
        keep_synthetic=selection.keep_synthetic,
        weights=used.weights,
        weights_column=roles.weights,
        subgroups={name: read_subgroups(table, name, beside) for name in roles.by},
        rivals={name: read_rival(table, name, beside, labels.classes) for name in roles.against},
        rules_beside=beside.rules,
    )
    with single_threaded_numpy:  # the checks have threads of their own, and BLAS's would spin beside them
        dataset = sample_rows(screen_rows(dataset, targets, date_columns(coded), roles), selection.rows, seed)
    small = small_classes(Labels(labels.name, dataset.y, dataset.classes))
    return _with_scaled_weights(replace(dataset, findings=(*dataset.findings, *small, *extreme_targets(dataset))))


def load_test(source: Any, y: Any, train: Dataset, reading: Reading = Reading()) -> Dataset:
    """Read labelled rows and code them as `train` was coded. Nothing is learned from them."""
    whole, schema = read_like(source, train.schema, reading)
    target = whole.match(train.target) if y is None and whole.labels is None else None
    if y is None and whole.labels is None and target is None:
        raise InputError(f'The test rows lack the target "{train.target}". Give --test a table with labels.')
    beside = Beside(replace(reading, gaps=schema.gaps), train.rules_beside)
    labels = (read_classes if len(train.classes) else read_numbers)(whole, y, target, beside)
    if not labels.present.any():
        raise InputError(f'No test row has a value for "{train.target}". Give --test a table with labels.')
    wanted = [*filter(None, [train.weights_column]), *train.subgroups, *train.rivals]
    lacking = [name for name in wanted if name not in whole.positions]
    weights_column = None if train.weights_column in lacking else train.weights_column
    used = _used_rows(whole, labels, beside, weights_column)
    table, labels = used.table, replace(used.labels, name=train.target)
    labels = align(labels, train.classes) if len(train.classes) else labels
    features = schema.code_table(table)
    column = train.groups_column
    grouping = group_by(table[column], column, train.group_pattern) if column and column in table.positions else None
    test = replace(
        _dataset(table, schema, features, labels, used.rows, grouping),
        schema=train.schema,
        given=schema.select_table(table, features),
        image=train.image,
        left_out=train.left_out,
        findings=(*table.findings, *labels.findings, *schema.findings(table, features), *_lacking(train, lacking)),
        weights=used.weights,
        weights_column=weights_column,
        subgroups={
            name: read_subgroups(table, name, beside, known)
            for name, known in train.subgroups.items()
            if name not in lacking
        },
        rivals={name: read_rival(table, name, beside, train.classes) for name in train.rivals if name not in lacking},
    )
    with single_threaded_numpy:
        return mark_shared(train, _with_scaled_weights(test), grouping)


def _used_rows(table: Table, labels: Labels, beside: Beside, column: str | None, apart: Table | None = None) -> _Used:
    """The weights are in `column`, or are the only column of a table `apart`."""
    present, weights = labels.present, None
    rows = np.flatnonzero(present)
    empty = int((~present[table.empty_rows]).sum())
    skipped = {"empty rows": empty, "rows without a label": len(table) - len(rows) - empty}
    findings = [*labels.findings, *blank_labels(labels.name, skipped["rows without a label"])]
    if column is not None or apart is not None:
        name = column or "weights"
        weights = read_weights(blank_out((apart or table).take(rows), beside.reading.gaps), name, beside)
        skipped["rows of weight 0"] = int((weights == 0).sum())
        findings += weightless(name, skipped["rows of weight 0"])
        rows, weights = rows[weights > 0], weights[weights > 0]
    given = None if table.given is None else cut(table.given, rows)
    table = replace(table.take(rows).counting(skipped), given=given)
    return _Used(table, replace(labels, y=cut(labels.y, rows), findings=tuple(findings)), rows, weights)


def _still_varying(labels: Labels) -> Labels:
    """Without the classes that had no weight."""
    present, y = np.unique(labels.y, return_inverse=True)
    if len(present) < 2:
        raise InputError(f'The rows of weight above 0 all have the same "{labels.name}". Check --weights.')
    return replace(labels, y=y, classes=labels.classes[present]) if len(labels.classes) else labels


def _with_scaled_weights(dataset: Dataset) -> Dataset:
    return dataset if dataset.weights is None else replace(dataset, weights=scaled(dataset.weights))


def _lacking(train: Dataset, names: list[str]) -> list[Finding]:
    """What the test rows cannot be scored by, for want of these columns."""
    findings = []
    if train.weights is not None and (train.weights_column is None or train.weights_column in names):
        message = "The test rows have no weights, so each counts once in the test score."
        remedy = "To weight them, give both tables a column of weights, and name it with --weights."
        findings.append(Finding("unweighted-test", (), message, remedy))
    if others := [name for name in names if name != train.weights_column]:
        message = f"The test rows lack {listed(others)}, so no subgroup or rival there is scored on them."
        findings.append(Finding("absent-column", tuple(others), message, "Add what is lacking to the test table."))
    return findings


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
    identifiers = {name: table[name] for name in schema.identifiers if name in table.positions}
    dataset = replace(dataset, identifiers=identifiers)
    if grouping is None:
        return dataset
    return replace(
        dataset,
        groups=grouping.groups,
        groups_column=grouping.column,
        group_pattern=grouping.pattern,
        group_names=grouping.names,
    )

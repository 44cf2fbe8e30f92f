"""Act on the checks of rows: leave some out, keep others together or in order, and say so."""

from dataclasses import replace

import numpy as np

from foldwise.arrays import Array
from foldwise.data.dataset import Dataset
from foldwise.data.finding import Finding
from foldwise.data.sample import take_rows
from foldwise.data.screening.copies import comparable, find_copies
from foldwise.data.screening.drift import find_drift
from foldwise.data.screening.groups import merge
from foldwise.data.screening.near_copies import find_near_copies
from foldwise.data.screening.roles import Roles
from foldwise.data.screening.runs import find_runs
from foldwise.data.screening.space import Space
from foldwise.data.screening.synthetic import find_synthetic
from foldwise.data.screening.targets import Targets
from foldwise.wording import counted, listed


def screen_rows(dataset: Dataset, targets: Targets, dates: dict[str, Array], roles: Roles) -> Dataset:
    """`dates` holds the table's date columns, whether they are features or not."""
    space = Space.of(comparable(dataset.features))
    if not roles.keep_synthetic and (synthetic := find_synthetic(space, targets)) is not None:
        dataset = _without_synthetic(dataset, synthetic)
        dates = {name: values[~synthetic] for name, values in dates.items()}
        space, targets = Space.of(comparable(dataset.features)), Targets.of(dataset.y)
    ungrouped = dataset.groups is None
    if roles.automatic_groups:
        dataset = _group_copies(dataset, targets, space)
    if roles.automatic_time:
        dataset = _order_by_drift(dataset, targets, dates)
    if roles.automatic_groups and ungrouped and dataset.time is None:
        dataset = _group_runs(dataset, targets, space)
    return dataset


def _without_synthetic(dataset: Dataset, synthetic: Array) -> Dataset:
    count, which, others = int(synthetic.sum()), "", "two others"
    if len(dataset.classes):
        which = f" labelled {listed(dataset.classes[np.unique(dataset.y[synthetic])].tolist())}"
        others += " of its class"
    message = (
        f"Left out {counted(count, 'row')}{which}: each lies on the line between {others}, as rows made by SMOTE "
        "do. Scoring them would reward a model for knowing those two."
    )
    finding = Finding("synthetic-rows", (), message, "Pass --keep-synthetic if they were observed.")
    dataset = take_rows(dataset, np.flatnonzero(~synthetic))
    return _noting(replace(dataset, reading={**dataset.reading, "synthetic rows": count}), finding)


def _group_copies(dataset: Dataset, targets: Targets, space: Space) -> Dataset:
    remedy = "Remove the copies, or pass --groups none if they are separate cases."
    if (copies := find_copies(space.features, targets)) is not None:
        message = f"Chance does not explain {counted(_extra(copies), 'repeated row')}. "
        message += "A row and its copies stay in one fold."
        dataset = _grouped(dataset, copies, Finding("copied-rows", (), message, remedy))
    if (copies := find_near_copies(space, targets)) is not None:
        message = f"Found {counted(_extra(copies), 'row')} all but equal to another, as rounding, jitter or a new "
        message += "time stamp leaves a copy. A row and its near copies stay in one fold."
        dataset = _grouped(dataset, copies, Finding("near-copies", (), message, remedy))
    return dataset


def _group_runs(dataset: Dataset, targets: Targets, space: Space) -> Dataset:
    if (runs := find_runs(space, targets, dataset.groups)) is None:
        return dataset
    message = (
        f"Adjacent rows are far more alike than chance would make them, as one subject's are. The {len(runs):,} rows "
        f"form {runs.max() + 1:,} runs, and each run stays in one fold."
    )
    remedy = "Name the subjects' column with --groups, or pass --groups none if each row is a separate case."
    return _grouped(dataset, runs, Finding("adjacent-rows", (), message, remedy))


def _order_by_drift(dataset: Dataset, targets: Targets, dates: dict[str, Array]) -> Dataset:
    if (drift := find_drift(dates, targets, dataset.groups)) is None:
        return dataset
    name, time = drift
    message = (
        f'The rows are in order of "{name}", and the target drifts with it. Each model is scored on rows later than '
        "those that it was trained on."
    )
    finding = Finding("drift", (name,), message, "Pass --time none if new rows will come from the same period.")
    return _noting(replace(dataset, time=time, time_column=name), finding)


def _grouped(dataset: Dataset, sets: Array, finding: Finding) -> Dataset:
    """With `sets` kept whole too. There is nothing to report if they are already."""
    if dataset.groups is None:
        return _noting(replace(dataset, groups=sets), finding)
    groups = merge(dataset.groups, sets)
    return dataset if groups.max() == dataset.groups.max() else _noting(replace(dataset, groups=groups), finding)


def _noting(dataset: Dataset, finding: Finding) -> Dataset:
    return replace(dataset, findings=(*dataset.findings, finding))


def _extra(sets: Array) -> int:
    return len(sets) - int(sets.max()) - 1

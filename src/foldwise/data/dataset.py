"""A labelled table, with its columns coded once as arrays."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from foldwise.arrays import Array, Rows, TaskKind
from foldwise.data.columns.rule import Rule
from foldwise.data.columns.schema import Schema
from foldwise.data.features import Features
from foldwise.data.finding import Finding
from foldwise.data.subgroups import Subgroups


@dataclass(frozen=True)
class Dataset:
    features: Features
    schema: Schema  # codes new rows as these were coded
    given: Any  # the same rows and feature columns uncoded; None where `features` can spell them out again
    y: Array  # (rows,) positions in `classes`; for a regression, the values as float64
    classes: Array  # the labels as they were given, sorted; none for a regression
    target: str
    source_rows: Rows  # (rows,) each row's position in the table as given
    groups: Array | None = None  # (rows,) numbers from 0; rows that share one stay in one fold
    time: Array | None = None  # (rows,) numbers that order the rows
    image: tuple[int, int] | None = None  # height and width, when the columns are pixels
    left_out: dict[str, str] = field(default_factory=dict)  # column name -> reason
    findings: tuple[Finding, ...] = ()
    reading: dict[str, str | int] = field(default_factory=dict)  # how the source was read, for people
    groups_column: str | None = None  # where `groups` came from
    group_pattern: str | None = None  # what extracts a group from that column's cells
    group_names: Any = None  # what the groups are called in that column, as Arrow text
    time_column: str | None = None
    shared: Array | None = None  # (rows,) of test rows: whether each shares a subject or a copy with training
    keep_shared: bool = False  # this and the next are the user's word on how test rows are to be screened
    keep_synthetic: bool = False
    weights: Array | None = None  # (rows,) float64, all above 0
    weights_column: str | None = None
    subgroups: dict[str, Subgroups] = field(default_factory=dict)  # by column name
    rivals: dict[str, Array] = field(default_factory=dict)  # column name -> (rows,) an existing rule's scores
    identifiers: dict[str, Any] = field(default_factory=dict)  # the cells that name each row, NumPy or Arrow
    rules_beside: dict[str, Rule] = field(default_factory=dict)  # how these columns and the target were read

    @property
    def task(self) -> TaskKind:
        return "classification" if len(self.classes) else "regression"

    @cached_property
    def raw(self) -> Any:
        """The rows as the user's own estimators take them."""
        return self.schema.decode(self.features) if self.given is None else self.given

    def summary(self) -> dict[str, Any]:
        counts = np.bincount(self.y, minlength=len(self.classes)) if len(self.classes) else ()
        summary = {
            "rows": len(self.y),
            "target": self.target,
            "task": self.task,
            "classes": {str(label): int(count) for label, count in zip(self.classes, counts, strict=True)},
            "features": self.schema.kinds,
            "left_out": dict(self.left_out),
            "reading": dict(self.reading),
        }
        if self.task == "regression":
            measures: dict[str, Any] = {
                "min": np.min,
                "median": np.median,
                "max": np.max,
                "mean": np.mean,
                "sd": np.std,
            }
            summary["target_range"] = {name: float(measure(self.y)) for name, measure in measures.items()}
        if self.weights is not None:
            summary["weights"] = {"column": self.weights_column, "total": float(self.weights.sum())}
        if self.groups is not None:
            summary["groups"] = {"column": self.groups_column, "count": len(np.unique(self.groups))}
        if self.time is not None:
            summary["time"] = {"column": self.time_column, "count": len(np.unique(self.time))}
        return summary

"""The training table's feature columns, and how to code new rows as those were coded."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from foldwise.arrays import Array, Matrix, dense, is_sparse, scipy_sparse
from foldwise.data.columns.coded import as_floats, date_positions, side_by_side
from foldwise.data.columns.dates import as_moments
from foldwise.data.columns.numerals import parse_numbers
from foldwise.data.columns.records import CellMemory, as_records
from foldwise.data.columns.rule import NUMBER, Rule, find_strays, stray_cells, unseen_cells
from foldwise.data.columns.tally import Tally
from foldwise.data.columns.text import read_text
from foldwise.data.features import UNSEEN, Features
from foldwise.data.finding import Finding
from foldwise.data.reading.cells import among, is_text, map_parts, strings, tidy
from foldwise.data.reading.containers import as_pandas_text, cut, from_python
from foldwise.data.reading.table import Cells, Table
from foldwise.errors import InputError
from foldwise.wording import listed


@dataclass(frozen=True)
class Schema:
    names: tuple[str, ...]  # the features, in the table's order
    rules: dict[str, Rule] = field(default_factory=dict)  # for those that are not plain numbers
    layout: tuple[str, ...] = ()  # every column of the training table, to match columns by position
    target: str = ""
    named: bool = True
    identifiers: tuple[str, ...] = ()
    gaps: tuple[str, ...] = ()  # the user's own marks for a gap
    sparse: bool = False
    single: bool = False  # whether numbers are float32
    raw: str = "given"  # what `Dataset.raw` is: the caller's container, or a file's "frame" or "matrix"

    @classmethod
    def of(cls, table: Table, names: tuple[str, ...], rules: dict[str, Rule], features: Features) -> Self:
        sparse = is_sparse(features.numbers)
        bare = sparse or (table.matrix is not None and not table.named)
        return cls(
            names,
            rules,
            layout=table.names,
            named=table.named,
            sparse=sparse,
            single=features.numbers.dtype == np.float32,
            raw="given" if table.given is not None else "matrix" if bare else "frame",
        )

    @property
    def kinds(self) -> dict[str, str]:
        return {name: self.rule(name).kind for name in self.names}

    @cached_property
    def categories(self) -> list[str]:
        """The columns of `Features.codes`."""
        return [name for name, rule in self.rules.items() if rule.kind == "category"]

    @cached_property
    def measured(self) -> list[str]:
        """The columns of `Features.numbers`."""
        return [name for name in self.names if self.rule(name).is_measured]

    @cached_property
    def texts(self) -> list[str]:
        """The columns of `Features.texts`."""
        return [name for name, rule in self.rules.items() if rule.kind == "text"]

    def __getstate__(self) -> dict[str, Any]:
        """Without what it has worked out or remembered, so that use changes neither its pickle nor its hash."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def rule(self, name: str) -> Rule:
        return self.rules.get(name, NUMBER)

    def code(self, X: Any) -> Features:
        return self.code_table(self.conform(from_python(X)))

    def read(self, X: Any) -> tuple[Features, list[Finding]]:
        """New rows from Python, and what the user should know about them."""
        if (features := self._code_records(X)) is None:
            table = self.conform(from_python(X))
            features = self.code_table(table)
            return features, self.findings(table, features)
        if features.codes.min(initial=0) > UNSEEN:
            return features, []
        return features, [unseen_cells(name, count, len(features)) for name, count in self.unseen(features).items()]

    def _code_records(self, X: Any) -> Features | None:
        """The quick way for a few dicts. None where it takes a table to read them, or to say what is wrong."""
        if self.sparse or self.texts or (records := as_records(X)) is None:
            return None
        try:
            columns = [code([record[name] for record in records]) for name, code in self._memories.items()]
            lines = np.array(columns, float).T
        except KeyError, OverflowError:
            return None
        numbers = lines[:, : len(self.measured)].astype(np.float32 if self.single else np.float64, order="C")
        return Features(numbers, lines[:, len(self.measured) :].astype(np.int32, order="C"), self._dates)

    @cached_property
    def _dates(self) -> tuple[int, ...]:
        return date_positions(self.measured, self.rules)

    @cached_property
    def _memories(self) -> dict[str, CellMemory]:
        marks = set(_marked_numbers(self.gaps).tolist()) if self.gaps else set()
        rules = {name: self.rule(name) for name in (*self.measured, *self.categories)}
        return {
            name: CellMemory(
                partial(_code_cells, rule, self.gaps), rule.levels, marks if rule.kind == "number" else None
            )
            for name, rule in rules.items()
        }

    def findings(self, table: Table, features: Features) -> list[Finding]:
        """The cells of new rows that could not be read, and the categories that training lacked."""
        return self.tally(table, features).findings()

    def tally(self, table: Table, features: Features) -> Tally:
        columns = zip(self.measured, dense(features.numbers).T, strict=True) if table.matrix is None else ()
        strays = {name: each for name, values in columns if (each := find_strays(self.rule(name), table[name], values))}
        return Tally(len(table), strays, Counter(self.unseen(features)))

    def select(self, X: Any) -> Any:
        """The feature columns in training's order and form, for estimators that do their own encoding."""
        return self.select_table(self.conform(from_python(X)))

    def unseen(self, features: Features) -> dict[str, int]:
        """How many cells of each column hold a category that training lacked."""
        counts = (features.codes == UNSEEN).sum(axis=0)
        return {name: int(count) for name, count in zip(self.categories, counts, strict=True) if count}

    def conform(self, table: Table) -> Table:
        """`table` with its columns under their names in training, and training's marks for gaps applied."""
        if table.omits_zeros:
            return _with_zeros(table, self.names)
        if table.names != self.layout:
            table = replace(table, names=self._rename(table))
        return blank_out(table, self.gaps)

    def code_table(self, table: Table) -> Features:
        def coded(names: list[str]) -> list[Array]:
            return map_parts(lambda name: self.rule(name).code(table[name]), names, len(table))

        measured, dates = self.measured, self._dates
        if table.matrix is not None and not dates:
            numbers = as_floats(cut(table.matrix, columns=[table.positions[name] for name in measured]))
        else:
            numbers = side_by_side(coded(measured), len(table), float)
        numbers = scipy_sparse().csr_array(numbers) if self.sparse else dense(numbers)
        dtype = np.float32 if self.single else np.float64
        codes = side_by_side(coded(self.categories), len(table), np.int32)
        texts = tuple(read_text(table[name], letters=self.rules[name].letters) for name in self.texts)
        return Features(numbers.astype(dtype, copy=False), codes, dates, texts)

    def select_table(self, table: Table, features: Features | None = None) -> Any:
        if self.raw == "given" and table.given is not None:
            return cut(table.given, columns=self._positions(table))
        return self.decode(self.code_table(table) if features is None else features, table)

    def decode(self, features: Features, table: Table | None = None) -> Any:
        """Coded rows in the form of `Dataset.raw`. Their `table` spells the categories that training lacked."""
        if not self.rules and (self.raw == "matrix" or (self.raw == "given" and not self.named)):
            return features.numbers
        frame = pd.DataFrame(dense(features.numbers), columns=self.measured, copy=False)
        for name, codes in zip(self.categories, features.codes.T, strict=True):
            frame[name] = self.rules[name].spell(codes, None if table is None else table[name])
        for name in frame.columns[list(features.dates)]:
            frame[name] = as_moments(frame[name].to_numpy())
        for name, text in zip(self.texts, features.texts, strict=True):
            frame[name] = as_pandas_text(strings(text.cells))
        return frame[list(self.names)]

    def _positions(self, table: Table) -> list[int]:
        return [table.positions[name] for name in self.names]

    def _rename(self, table: Table) -> tuple[str, ...]:
        missing = [name for name in self.names if table.match(name) is None]
        if table.named and not missing:
            known = {table.match(name): name for name in self.layout if name not in table.positions}
            renamed = tuple(name if name in self.layout else known.get(name, name) for name in table.names)
            missing = sorted(set(self.names) - set(renamed))
            if not missing:
                return renamed
        if table.named and self.named:
            raise InputError(f"The new rows lack the columns {listed(missing, 20)}, which the model needs.")
        unlabelled = tuple(name for name in self.layout if name != self.target)
        for layout in (self.layout, unlabelled, self.names):
            if len(layout) == len(table.names):
                return layout
        raise InputError(
            f"The new rows have {len(table.names):,} columns, where training had {len(unlabelled):,} and the "
            "target. Without names on both sides, give the same columns in the same order."
        )


def _code_cells(rule: Rule, marks: Sequence[str], cells: Cells) -> Array | None:
    """None if some cannot be read."""
    [cells] = blank_out(Table(("",), [cells]), marks).columns
    values = rule.code(cells)
    return None if stray_cells("", rule, cells, values) else values


def _marked_numbers(marks: Sequence[str]) -> Array:
    return parse_numbers(strings(marks), "point")


def blank_out(table: Table, marks: Sequence[str]) -> Table:
    """Empty the cells that hold one of the user's marks for a gap."""
    if not marks:
        return table
    numbers = _marked_numbers(marks)

    def blank(cells: Cells) -> Cells:
        if is_text(cells):
            text = tidy(cells)
            marked = among(text, marks) | (
                np.isfinite(numbers).any() and np.isin(parse_numbers(text, "point"), numbers)
            )
            return pc.if_else(marked, "", cells)
        return cells if cells.dtype.kind == "M" else np.where(np.isin(cells, numbers), np.nan, cells)

    if table.matrix is None:
        return replace(table, columns=[blank(cells) for cells in table.columns])
    if not is_sparse(matrix := table.matrix):
        return replace(table, matrix=blank(matrix))
    cells = (blank(matrix.data), matrix.indices, matrix.indptr)
    return replace(table, matrix=scipy_sparse().csr_array(cells, matrix.shape))


def _with_zeros(table: Table, names: tuple[str, ...]) -> Table:
    """Exactly the named columns, of which the absent ones are zero."""
    sp = scipy_sparse()
    spare: Matrix = sp.hstack([table.matrix, sp.csr_array((len(table), 1))], format="csr")
    positions = [table.positions.get(name, len(table.names)) for name in names]
    if min(positions) == len(table.names) and not names[0].isdecimal():
        raise InputError(f"The new rows are in libsvm format, and the model needs the columns {listed(names)}.")
    return replace(table, names=names, matrix=spare[:, positions])

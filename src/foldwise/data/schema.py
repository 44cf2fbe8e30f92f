"""The training table's feature columns, and how to code new rows as those were coded."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from foldwise.data.columns import Rule
from foldwise.data.containers import cut, from_python
from foldwise.data.dataset import UNSEEN, Features
from foldwise.data.table import Table, listed
from foldwise.errors import InputError
from foldwise.stored import stored


@stored("schema")
@dataclass(frozen=True)
class Schema:
    names: tuple[str, ...]
    rules: dict[str, Rule] = field(default_factory=dict)

    @property
    def kinds(self) -> dict[str, str]:
        return {name: self.rules.get(name, Rule()).kind for name in self.names}

    def code(self, X: Any) -> Features:
        return self.code_table(from_python(X))

    def select(self, X: Any) -> Any:
        table = from_python(X)
        return cut(table.given, columns=self._locate(table))

    def unseen(self, features: Features) -> dict[str, int]:
        names = [name for name, kind in self.kinds.items() if kind == "category"]
        counts = (features.codes == UNSEEN).sum(axis=0)
        return {name: int(count) for name, count in zip(names, counts, strict=True) if count}

    def code_table(self, table: Table) -> Features:
        positions = self._locate(table)
        if table.matrix is not None:
            numbers = cut(table.matrix, columns=positions)
            return Features(
                numbers.astype(np.result_type(numbers.dtype, np.float32)), np.empty((len(table), 0), np.int32)
            )
        coded = [
            self.rules.get(n, Rule()).code(table.columns[p])
            for n, p in zip(self.names, positions, strict=True)
        ]
        parts = ([each for each in coded if each.dtype == dtype] for dtype in (np.float64, np.int32))
        numbers, codes = (
            np.column_stack(part) if part else np.empty((len(table), 0), np.int32) for part in parts
        )
        return Features(numbers.astype(float), codes)

    def _locate(self, table: Table) -> list[int]:
        if not table.named and len(table.names) == len(self.names):
            return list(range(len(self.names)))
        if missing := [name for name in self.names if name not in table.positions]:
            raise InputError(f"The new rows lack {listed(missing)}.")
        return [table.positions[name] for name in self.names]

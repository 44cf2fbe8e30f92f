"""Read a column that stands beside the features: a continuous target, the weights, a rival or subgroups."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from foldwise.data.columns.infer import Column, Conventions, adapt, infer
from foldwise.data.columns.rule import NUMBER, Rule
from foldwise.data.options import Reading
from foldwise.data.reading.table import Table


@dataclass(frozen=True)
class Beside:
    """Types columns as the features are typed, and notes each rule, so that test rows are read by the same."""

    reading: Reading
    known: Mapping[str, Rule] = field(default_factory=dict)  # from the training rows
    rules: dict[str, Rule] = field(default_factory=dict)

    def column(self, table: Table, name: str) -> Column:
        conventions = Conventions(table, self.reading)
        if name in self.known and self.known[name].is_measured:
            rule = adapt(name, self.known[name], conventions)
            return Column(rule, rule.code(table[name]))
        column = infer(name, conventions)
        self.rules[name] = column.rule
        return column

    def numbers(self, table: Table, name: str) -> Column | None:
        """None unless the column holds numbers. A cell that is none is NaN."""
        column = self.column(table, name)
        if column.rule.kind == "number":
            return column
        # Numbers that look like dates, or that the source declares to be categories.
        if (values := NUMBER.code_plain(table[name])) is None:
            return None
        self.rules[name] = NUMBER
        return Column(NUMBER, values)

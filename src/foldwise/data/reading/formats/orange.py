"""Orange's extended header: under the names, a row of types and perhaps a row of roles."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from foldwise.data.reading.formats.layout import is_value
from foldwise.data.reading.table import Table, distinct_names

_NUMBER_TYPES = {"c", "continuous"}
_CATEGORY_TYPE = re.compile(r"d|discrete|\S+(?: \S+)+")  # the last lists the values
_OTHER_TYPES = {"", "s", "string", "text", "t", "time", "basket"}
_ROLES = {"c": "class", "m": "meta", "i": "ignore", "w": "weight"}
_SET_ASIDE = {"meta": "marked as meta in the file", "ignore": "marked as ignored in the file", "weight": "row weights"}


@dataclass(frozen=True)
class Declarations:
    names: tuple[str, ...]
    types: Sequence[str]
    roles: Sequence[set[str]]  # empty if the file has no such row

    @classmethod
    def find(cls, rows: Sequence[Sequence[str]]) -> Self | None:
        """From a table's first four rows. Data can hold the letters c, d and s too, so those alone are not enough."""
        if len(rows) < 4 or not all(map(_is_type, rows[1])):
            return None
        names, types, third, fourth = rows
        has_roles = _is_row_of_roles(third)
        first_data = fourth if has_roles else third
        above_numbers = any(
            kind in _NUMBER_TYPES and is_value(cell) for kind, cell in zip(types, first_data, strict=True)
        )
        in_full = bool({"continuous", "discrete"} & set(types) - {*third, *fourth})
        if not (has_roles or above_numbers or in_full):
            return None
        return cls(distinct_names(names), types, [_roles(cell) for cell in third] if has_roles else [])

    @property
    def rows(self) -> int:
        """Below the names."""
        return 2 if self.roles else 1

    def apply(self, table: Table) -> Table:
        categories = (name for name, kind in zip(self.names, self.types, strict=True) if _CATEGORY_TYPE.fullmatch(kind))
        classes = self._with_role("class")
        return replace(
            table,
            categories=frozenset(categories),
            target=classes[0] if len(classes) == 1 else None,
            set_aside={name: reason for role, reason in _SET_ASIDE.items() for name in self._with_role(role)},
        )

    def _with_role(self, role: str) -> list[str]:
        return [name for name, roles in zip(self.names, self.roles, strict=False) if role in roles]


def _is_type(cell: str) -> bool:
    return cell in _NUMBER_TYPES or cell in _OTHER_TYPES or _CATEGORY_TYPE.fullmatch(cell) is not None


def _roles(cell: str) -> set[str]:
    """Without the attributes of the form key=value, in which a space is escaped."""
    return {_ROLES.get(word, word) for word in re.findall(r"(?:\\.|\S)+", cell) if "=" not in word}


def _is_row_of_roles(row: Sequence[str]) -> bool:
    known = set(_ROLES.values())
    return any(row) and ("" in row or "class" in row) and all(_roles(cell) <= known for cell in row)

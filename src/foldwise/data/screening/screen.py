"""Act on the checks of columns: leave some out, group rows by another, and say so."""

from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np

from foldwise.arrays import Array, is_sparse
from foldwise.data.columns.coded import Coded
from foldwise.data.finding import Finding, with_columns
from foldwise.data.reading.cells import all_differ
from foldwise.data.reading.table import Table
from foldwise.data.screening.formulas import Formula, find_formulas
from foldwise.data.screening.groups import Grouping, automatic_grouping, group_by, matches_all
from foldwise.data.screening.identifiers import Identifier, find_identifiers, whole_number_columns
from foldwise.data.screening.leaks import find_leaks
from foldwise.data.screening.likeness import category_names
from foldwise.data.screening.names import says_person, says_unit
from foldwise.data.screening.roles import Roles
from foldwise.data.screening.targets import Targets
from foldwise.data.screening.units import Unit, find_units
from foldwise.errors import InputError
from foldwise.wording import listed

_MOST_NAMED = 30  # in a message; a finding's columns and its remedy have them all
_WHY = {
    "identifier": "names rows instead of describing them",
    "row number": "numbers the rows, so a model could learn the file's order from it",
    "empty": "has no values",
    "leak": "gives the target away by its values or by its blanks",
}


@dataclass(frozen=True)
class Screening:
    left_out: dict[str, str] = field(default_factory=dict)
    identifiers: list[Identifier] = field(default_factory=list)
    units: list[Unit] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    @property
    def row_names(self) -> list[str]:
        """The columns by which a person would recognise a row among predictions."""
        return [found.name for found in self.identifiers]


def screen_columns(table: Table, coded: Coded, roles: Roles, targets: Targets) -> Screening:
    """Identifiers are sought among all columns, since one that was dropped still tells the groups."""
    whole = whole_number_columns(coded)
    identifiers = find_identifiers(coded, whole, targets.strata)
    units = [unit for unit in _units(coded, whole, identifiers, targets) if unit.name not in roles.keep]
    units = [unit for unit in units if unit.named] or units[:1]
    identifiers += [Identifier(unit.name, "identifier") for unit in units if not unit.measured]
    identifiers = [found for found in identifiers if found.name not in roles.keep]
    reasons = dict.fromkeys(_empty_columns(coded), "empty") | {found.name: found.reason for found in identifiers}
    leaks, strong = find_leaks(coded, [name for name in roles.wanted if name not in reasons], targets)
    reasons |= dict.fromkeys(leaks, "leak")
    remaining = [name for name in roles.wanted if name not in reasons]
    formulas = find_formulas(coded, remaining, targets.values) if targets.continuous else []
    terms = [name for formula in formulas for name in formula.culprits]
    left_out = {name: reasons[name] for name in roles.wanted if name in reasons and name not in roles.keep}
    findings = [
        _left_out(reason, names)
        for reason in _WHY
        if (names := [name for name in left_out if left_out[name] == reason])
    ]
    findings += [_formula(formula, roles.keep) for formula in formulas]
    left_out |= {name: "leak" for name in terms if name not in roles.keep}
    if strong := [name for name in (*leaks, *strong) if name not in left_out]:
        findings.append(_strong(strong))
    identifiers.sort(key=lambda found: table.positions[found.name])
    return Screening(left_out, identifiers, units, findings)


def _units(coded: Coded, whole: list[str], identifiers: list[Identifier], targets: Targets) -> list[Unit]:
    """If each row has a person of its own, whatever recurs beside them is a category."""
    if any(says_person(found.name) and all_differ(coded[found.name].values) for found in identifiers):
        return []
    unique = {found.name for found in identifiers}
    return find_units(
        coded, whole, [name for name in (*coded.measured, *category_names(coded)) if name not in unique], targets
    )


def find_groups(table: Table, coded: Coded, screening: Screening, roles: Roles, y: Array) -> Grouping | None:
    """The groups that the user asked for, or else those that an identifier implies."""
    if roles.groups:
        return group_by(table[roles.groups], roles.groups, roles.group_pattern)
    if "groups" in roles.arrays:
        return group_by(roles.arrays["groups"], None, roles.group_pattern)
    if roles.group_pattern is not None:
        return _group_by_pattern(table, screening.identifiers, roles.group_pattern)
    return _group_by_identifier(table, coded, screening, y) if roles.automatic_groups else None


def _group_by_identifier(table: Table, coded: Coded, screening: Screening, y: Array) -> Grouping | None:
    """Of several identifiers that repeat, one of people is preferred, and then the coarsest."""
    names = dict.fromkeys([*screening.row_names, *(unit.name for unit in screening.units)])
    options = [
        (not says_unit(name), grouping.count, at, grouping)
        for at, name in enumerate(names)
        if (grouping := automatic_grouping(name, table[name], coded[name].values, y))
    ]
    if not options:
        return None
    grouping = min(options)[-1]
    what = "is a repeating stem plus a counter" if grouping.pattern else "repeats"
    message = (
        f'The identifier "{grouping.column}" {what}, so the {len(y):,} rows form {grouping.count:,} groups, '
        "and each group stays in one fold."
    )
    remedy = "Choose other groups with --groups or --group-pattern, or pass --groups none."
    return replace(grouping, findings=(Finding("groups", (str(grouping.column),), message, remedy),))


def _group_by_pattern(table: Table, identifiers: list[Identifier], pattern: str) -> Grouping:
    """Apply --group-pattern to the one identifier that it fits, when no column was named."""
    fitting = [found.name for found in identifiers if matches_all(table[found.name], pattern)]
    options = [each for name in fitting if (each := group_by(table[name], name, pattern)).count < len(table)]
    if len(options) != 1:
        found = f"groups each of {listed([each.column for each in options])}" if options else "groups no identifier"
        raise InputError(f"--group-pattern {pattern} {found}. Check it, and name its column with --groups.")
    return options[0]


def _empty_columns(coded: Coded) -> list[str]:
    empty = [name for name, column in coded.special.items() if column.levels is not None and not len(column.levels)]
    if is_sparse(coded.source):
        return empty
    suspects = compress(coded.measured, np.isnan(coded.numbers(np.arange(1))[0]))
    return empty + [name for name in suspects if np.isnan(coded[name].values).all()]


def _left_out(reason: str, names: list[str]) -> Finding:
    message = f"Left out {listed(names, _MOST_NAMED)}: {_it(names)} {_WHY[reason]}."
    keep = f"Pass {with_columns('--keep', names)} to use {_them(names)}."
    remedy = "Fill in the values." if reason == "empty" else keep
    return Finding(reason.replace(" ", "-"), tuple(names), message, remedy)


def _formula(formula: Formula, keep: set[str]) -> Finding:
    fact = f"the target can be worked out from {formula}"
    if names := [name for name in formula.culprits if name not in keep]:
        remedy = f"Pass {with_columns('--keep', names)} to use {_them(names)}, if known before the outcome."
        return Finding("leak", tuple(names), f"Left out {listed(names, _MOST_NAMED)}: {fact}.", remedy)
    names = list(formula.culprits)
    return replace(_strong(names), message=f"Kept {listed(names, _MOST_NAMED)}, though {fact}.")


def _strong(names: list[str]) -> Finding:
    message = f"Kept {listed(names, _MOST_NAMED)}, though {_it(names)} predicts the target almost perfectly on its own."
    drop = with_columns("--drop", names) if len(names) <= _MOST_NAMED else "--drop"
    remedy = f"If {_it(names)} is known only after the outcome, leave {_them(names)} out with {drop}."
    return Finding("strong-column", tuple(names), message, remedy)


def _it(names: list[str]) -> str:
    return "it" if len(names) == 1 else "each"


def _them(names: list[str]) -> str:
    return "it" if len(names) == 1 else "them"

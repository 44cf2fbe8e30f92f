"""An input for each column, and its coding: the graph's `Schema`."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.data.columns.numerals import parse_numbers
from foldwise.data.columns.rule import Rule
from foldwise.data.columns.schema import Schema, blank_out
from foldwise.data.features import UNSEEN
from foldwise.data.reading.cells import GAPS, strings
from foldwise.data.reading.table import Table
from foldwise.model.export.graph import Graph, Value, hstack, where

PREDICTION, PROBABILITIES = OUTPUTS = ("prediction", "probabilities")
HOW_TO_PASS = {
    "number": "float64, without its unit; a gap is NaN",
    "date": "float64 days since 1970-01-01, with the time of day as the fraction; a gap is NaN",
    "category": 'a string, spelled as in "levels"; a gap is the empty string, and any other is an unseen category',
}


@dataclass(frozen=True)
class Coded:
    """`Features`, in a graph."""

    inputs: list[Value]  # each (rows,)
    numbers: Value | None  # (rows, number and date columns), in float64
    codes: list[Value]  # each (rows, 1)
    precision: type  # in which the model's own code holds the numbers


def input_names(schema: Schema) -> dict[str, str]:
    """Each column's input. It has the column's name, with "_" added to one that is empty or an output's."""
    names, taken = {}, {"", *OUTPUTS, *schema.names}
    for column in schema.names:
        name = column
        while column in ("", *OUTPUTS) and name in taken:
            name += "_"
        names[column] = name
    return names


def describe_inputs(schema: Schema) -> list[dict[str, Any]]:
    def described(column: str, name: str) -> dict[str, Any]:
        rule = schema.rule(column)
        entry: dict[str, Any] = {"name": name, "column": column, "kind": rule.kind}
        if rule.kind == "category":
            entry["levels"] = list(rule.levels)
        elif unit := "seconds" if rule.notation == "duration" else rule.unit:
            entry["unit"] = unit
        return entry

    return [described(*pair) for pair in input_names(schema).items()]


def add_inputs(graph: Graph, schema: Schema) -> Coded:
    inputs = {
        column: Value(graph, name, np.dtype(float if schema.rule(column).is_measured else object))
        for column, name in input_names(schema).items()
    }
    precision, numbers = np.float32 if schema.single else np.float64, None
    if measured := schema.measured:
        numbers = _without_marks(hstack([inputs[name].reshape(1) for name in measured]), schema).rounded_to(precision)
    codes = [_codes(inputs[name], schema.rule(name), schema.gaps) for name in schema.categories]
    return Coded(list(inputs.values()), numbers, codes, precision)


def _without_marks(numbers: Value, schema: Schema) -> Value:
    """The user's own marks for a gap, such as -999, become NaN."""
    marks = parse_numbers(strings(schema.gaps), "point") if schema.gaps else np.empty(0)
    plain = np.array([schema.rule(name).kind == "number" for name in schema.measured])
    for mark in marks[~np.isnan(marks)]:
        numbers = where(numbers.equals(mark) & plain, np.nan, numbers)
    return numbers


def _codes(cells: Value, rule: Rule, marks: tuple[str, ...]) -> Value:
    """ONNX cannot change case without a locale, so the usual spellings are listed, each coded by the rule itself."""
    words = (*rule.levels, *GAPS, *marks, "NaN")
    spellings = sorted({spelling for word in words for spelling in _spellings(word)})
    codes = rule.code(blank_out(Table(("cells",), [strings(spellings)]), marks)["cells"])
    known = np.flatnonzero(codes != UNSEEN)
    table = {"keys_strings": [spellings[at] for at in known], "values_int64s": codes[known].tolist()}
    return _trimmed(cells).apply("LabelEncoder", dtype=np.int64, default_int64=UNSEEN, **table)


def _spellings(word: str) -> set[str]:
    forms = {word, word.rstrip("."), f"{word}."}
    with suppress(ValueError):
        number = float({"true": "1", "false": "0"}.get(word.lower(), word))
        forms |= {repr(number), repr(number).removesuffix(".0"), {0.0: "false", 1.0: "true"}.get(number, word)}
    return {case(form) for form in forms for case in (str, str.lower, str.upper, str.title, str.capitalize)}


def _trimmed(cells: Value) -> Value:
    """(rows, 1) without spaces at either end. Splitting gives no column if all are blank, so a word goes first."""
    graph = cells.graph
    [word] = graph.add("Constant", [], [object], value_strings=["word"])
    padded = word.apply("Concat", cells, axis=0)
    pieces, _ = graph.add("StringSplit", [padded], [object, np.int64], maxsplit=0)
    return pieces.apply("Slice", cells.integers([1]), cells.integers([np.iinfo(np.int64).max]))

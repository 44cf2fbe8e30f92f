"""Decide what a column holds, and code its cells by that rule ever after."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foldwise.arrays import Array
from foldwise.data.cells import GAP_WORDS, GAPS, among, distinct, is_text, parse_numbers, plain_numbers, tidy
from foldwise.data.dataset import GAP, UNSEEN
from foldwise.data.table import Cells
from foldwise.stored import stored


@stored("column-rule")
@dataclass(frozen=True)
class Rule:
    kind: str = "number"
    decimal: str = "point"
    levels: tuple[str, ...] = ()

    def code(self, cells: Cells) -> Array:
        if self.kind != "category" and not is_text(cells):
            return cells.astype(float)
        text, index = distinct(cells)
        text = tidy(text)
        if self.kind != "category":
            return parse_numbers(text, self.decimal)[index]
        codes = pc.index_in(text, pa.array(self.levels, pa.string())).fill_null(UNSEEN).to_numpy()
        return np.where(among(text, GAPS), GAP, codes).astype(np.int32)[index]


def infer(cells: Cells) -> tuple[Rule, Array]:
    numbers = plain_numbers(cells) if is_text(cells) else cells.astype(float)
    if numbers is not None:
        return Rule(), numbers
    text = tidy(distinct(cells)[0])
    for rule in (Rule(), Rule(decimal="comma")):
        if (among(text, GAPS + GAP_WORDS) | ~np.isnan(rule.code(text))).all():
            return rule, rule.code(cells)
    rule = Rule("category", levels=tuple(sorted(set(text.filter(~among(text, GAPS)).to_pylist()))))
    return rule, rule.code(cells)

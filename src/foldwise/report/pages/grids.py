"""A family's scores over its grid: a curve for one parameter, and a heat map for more."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from numbers import Real
from typing import Any

import numpy as np

from foldwise.arrays import Array
from foldwise.report.blocks import Axis, Chart, Heat, Line, Plot, styled
from foldwise.report.measure import Measure
from foldwise.report.text import settings_text, shortened, value_text
from foldwise.wording import joined

MOST_VALUES = 24  # along a heat map's side
MOST_LINES, EVEN_STEPS, LEAST_GAP = 6, 8, 0.005
TICK_CELLS = 44  # the characters that fit beneath a curve


@dataclass(frozen=True)
class Grid:
    settings: Sequence[Mapping[str, Any]]
    scores: Array  # (settings,) NaN where one failed
    chosen: int
    measure: Measure

    @cached_property
    def values(self) -> dict[str, list[str]]:
        """The values of each parameter that varies, as text and in order, the parameter with the most first."""
        names = dict.fromkeys(name for setting in self.settings for name in setting)
        values = {name: in_order([setting.get(name, "default") for setting in self.settings]) for name in names}
        return {name: values[name] for name in sorted(values, key=lambda name: -len(values[name])) if values[name][1:]}

    def place(self, setting: int, names: Sequence[str]) -> tuple[str, ...]:
        return tuple(value_text(self.settings[setting].get(name, "default")) for name in names)

    def best(self, names: Sequence[str]) -> dict[tuple[str, ...], float]:
        """The best score at each combination of these parameters' values."""
        found: dict[tuple[str, ...], float] = {}
        for setting, score in enumerate(self.scores):
            place = self.place(setting, names)
            found[place] = np.fmax(found.get(place, np.nan), score)
        return found

    def caption(self, shown: Sequence[str]) -> str:
        chosen = {name: value for name, value in self.settings[self.chosen].items() if name in self.values}
        hidden = [name for name in self.values if name not in shown]
        return f"Chosen: {settings_text(chosen)}." + (f" Best over {joined(hidden)}." if hidden else "")


def grid_charts(grid: Grid, title: str, name: str, *, epochs: bool = False) -> Iterator[Chart]:
    """With `epochs`, the family is a network, and `max_iter` is a count of them."""
    varied = list(grid.values)
    if epochs and "max_iter" in varied:
        yield curves(grid, title, name, "max_iter", label="epochs")
    elif len(varied) == 1:
        yield curves(grid, title, name, varied[0])
    elif varied:
        yield heat_map(grid, title, name)


def curves(grid: Grid, title: str, name: str, along: str, *, label: str | None = None, apart: bool = True) -> Plot:
    """With `apart`, a line for each value of another parameter, if one has few."""
    by = [each for each, values in grid.values.items() if apart and each != along and len(values) <= MOST_LINES][:1]
    steps, best = grid.values[along], grid.best([along, *by])
    lines, (places, x) = [], _axis(label or along, steps)
    for position, rest in enumerate(product(*(grid.values[each] for each in by))):
        scores = [grid.measure.shown(best.get((step, *rest), np.nan)) for step in steps]
        legend = settings_text(dict(zip(by, rest, strict=True)))
        lines.append(Line(legend, places, scores, dots="filled", **styled(position)))
    score, y = grid.measure.shown(best[grid.place(grid.chosen, [along, *by])]), Axis(grid.measure.title)
    marked = places[steps.index(grid.place(grid.chosen, [along])[0])], score
    return Plot(title, grid.caption([along, *by]), name=name, lines=lines, x=x, y=y, marked=marked)


def _axis(label: str, steps: list[str]) -> tuple[Array, Axis]:
    """Few values are spaced evenly and each is labelled. Many numbers, as zooming leaves, go on a true scale."""
    if len(steps) > EVEN_STEPS:
        with suppress(ValueError):
            places = np.array(steps, float)
            if np.isfinite(places).all():
                return places, Axis(label, "log" if 0 < 20 * places.min() < places.max() else "linear")
    ticks = [shortened(step, 16) for step in steps]
    stride = -(-len(steps) * (1 + max(map(len, ticks))) // TICK_CELLS)
    return np.arange(len(steps)), Axis(label, ticks=dict(list(enumerate(ticks))[::stride]))


def heat_map(grid: Grid, title: str, name: str, *, wide: bool = False) -> Heat:
    """Of the two parameters with the most values. The longer runs down a small map, and across a wide one."""
    names = list(grid.values)[:2][:: -1 if wide else 1]
    chosen, best = grid.place(grid.chosen, names), grid.best(names)
    rows, columns = (_around(grid.values[each], value) for each, value in zip(names, chosen, strict=True))
    scores = np.array([[best.get((row, column), np.nan) for column in columns] for row in rows])
    texts = [[_cell(grid.measure, best.get((row, column))) for column in columns] for row in rows]
    cut = len(rows) * len(columns) < len(grid.values[names[0]]) * len(grid.values[names[1]])
    return Heat(
        title,
        grid.caption(names) + (" Only the values nearest to it are shown." if cut else ""),
        name=name,
        rows=rows,
        columns=columns,
        shades=shades(scores / (grid.measure.size or 1)),
        texts=texts,
        row_title=names[0],
        column_title=names[1],
        marked=(rows.index(chosen[0]), columns.index(chosen[1])),
        wide=wide,
    )


def in_order(values: Sequence[Any]) -> list[str]:
    """Numbers ascend, and the rest follow as they come."""
    ordered = sorted(values, key=lambda value: float(value) if isinstance(value, Real) else np.inf)
    return list(dict.fromkeys(map(value_text, ordered)))


def _around(values: list[str], chosen: str) -> list[str]:
    start = max(0, min(values.index(chosen) - MOST_VALUES // 2, len(values) - MOST_VALUES))
    return values[start : start + MOST_VALUES]


def _cell(measure: Measure, score: float | None) -> str:
    return "" if score is None else "failed" if np.isnan(score) else measure.text(score)


def shades(scores: Array) -> Array:
    """A shade halves with each typical gap from the best, so that hopeless settings do not hide small differences."""
    if np.isnan(scores).all():
        return scores
    gaps = np.nanmax(scores) - scores
    return 0.5 ** (gaps / max(min(np.nanmedian(gaps), np.nanmax(gaps) / 4), LEAST_GAP))

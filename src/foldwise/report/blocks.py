"""What a page is made of, as plain data. Templates turn blocks into HTML, and `drawing` turns charts into figures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from foldwise.arrays import Array

# Okabe and Ito's colours, less the yellow that white paper swallows. A dash or a label always backs them up.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
LEADER = "#aab1bb"
BLUE, RED, GREY, FAINT, INK = COLOURS[0], COLOURS[1], "#6b7480", "#c9ced6", "#1b2430"
DASHES: tuple[tuple[float, ...], ...] = ((), (4, 1.5), (1, 1.2), (5, 1.2, 1, 1.2), (2.5, 2.5))
LONGEST = 3  # times the median interval, on each side of a point
PALEST, DEEPEST = np.array([247, 250, 253]), np.array([84, 160, 218])  # dark text reads well on both


@dataclass(frozen=True)
class Block:
    title: str
    caption: str = ""
    wide: bool = field(default=False, kw_only=True)  # whether it takes a whole row of the page


@dataclass(frozen=True, kw_only=True)
class Text(Block):
    """A title and its caption, and perhaps some code."""

    code: str = ""


@dataclass(frozen=True, kw_only=True)
class Table(Block):
    rows: Sequence[Sequence[str]]
    headers: Sequence[str] = ()
    numbers: Sequence[int] = ()  # the columns to align as numbers
    marked: int | None = None  # a row to stand out


@dataclass(frozen=True, kw_only=True)
class Chart(Block):
    name: str  # what `Result.figure` knows it by


@dataclass(frozen=True)
class Span:
    label: str
    value: float
    low: float
    high: float
    strong: bool = True
    cells: Sequence[str] = ()
    tag: str = ""


@dataclass(frozen=True, kw_only=True)
class Intervals(Chart):
    """A table with an interval drawn in each row. A narrow page keeps only the first of its `headers`."""

    spans: Sequence[Span]
    axis: str
    headers: Sequence[str] = ()
    reference: float | None = None

    @cached_property
    def limits(self) -> tuple[float, float]:
        """An interval that is far longer than most runs off the axis, so that it does not squeeze the rest."""
        usual = float(np.median([span.high - span.low for span in self.spans]))
        reach = max(LONGEST * usual, float(np.ptp([span.value for span in self.spans]))) or np.inf
        ends = [max(span.low, span.value - reach) for span in self.spans]
        ends += [min(span.high, span.value + reach) for span in self.spans]
        ends += [] if self.reference is None else [self.reference]
        margin = 0.04 * (max(ends) - min(ends))
        margin = margin if margin > 1e-9 * abs(ends[0]) else 0.01 * abs(ends[0]) or 0.01
        return min(ends) - margin, max(ends) + margin

    def place(self, value: float) -> float:
        """How far along the axis `value` lies, in percent."""
        low, high = self.limits
        return round(100 * (min(high, max(low, value)) - low) / (high - low), 2)


@dataclass(frozen=True, kw_only=True)
class Heat(Chart):
    rows: Sequence[str]
    columns: Sequence[str]
    shades: Array  # (rows, columns) from 0 to 1, or NaN for nothing
    texts: Sequence[Sequence[str]]
    row_title: str = ""
    column_title: str = ""
    marked: tuple[int, int] | None = None

    @property
    def crowded(self) -> bool:
        """Whether the columns' labels must stand upright to fit."""
        longest = max(map(len, self.columns))
        return longest > 3 and longest * len(self.columns) > (130 if self.wide else 48)

    def colour(self, row: int, column: int) -> str:
        shade = np.nan_to_num(self.shades[row, column])
        return "#{:02x}{:02x}{:02x}".format(*np.rint(PALEST + shade * (DEEPEST - PALEST)).astype(int))


@dataclass(frozen=True)
class Line:
    label: str
    x: Sequence[float] | Array
    y: Sequence[float] | Array
    band: tuple[Any, Any] | None = None  # the low and the high at each x
    colour: str = BLUE
    dashes: tuple[float, ...] = ()
    dots: Literal["none", "filled", "hollow", "cloud"] = "none"  # a cloud is dots that no line joins
    width: float = 1.6  # in points: of the line, or of a cloud's dots

    @property
    def dot_size(self) -> float:
        return self.width if self.dots == "cloud" else 6 if len(self.x) == 1 else 3.5


def guide(x: Sequence[float], y: Sequence[float]) -> Line:
    """A faint line to judge the others by."""
    return Line("", x, y, colour=GREY, dashes=(3, 3), width=0.7)


def styled(position: int) -> dict[str, Any]:
    """A `Line`'s colour and dashes, which together differ for thirty lines."""
    return {"colour": COLOURS[position % len(COLOURS)], "dashes": DASHES[position % len(DASHES)]}


@dataclass(frozen=True)
class Axis:
    label: str
    scale: Literal["linear", "share", "count", "log", "seconds"] = "linear"
    ticks: Mapping[float, str] | None = None
    holds: Sequence[float] = ()  # values that it must reach, beside those that are drawn


@dataclass(frozen=True, kw_only=True)
class Plot(Chart):
    lines: Sequence[Line]
    x: Axis
    y: Axis
    marked: tuple[float, float] | None = None
    naming: Literal["legend", "beside", "near"] = "legend"  # "beside" the right edge, or "near" each last point

    @property
    def legend(self) -> list[Line]:
        return [line for line in self.lines if line.label and self.naming == "legend"]


@dataclass(frozen=True, kw_only=True)
class Bands(Chart):
    """Bars that are cut into runs. Each run is a kind, which `KINDS` colours, and a length."""

    bars: Mapping[str, Sequence[tuple[str, int]]]


KINDS = {"training": "#b9d4ea", "held out": RED, "unused": "#f1f3f5"}


@dataclass(frozen=True, kw_only=True)
class Gallery(Chart):
    images: Array  # (images, height, width)
    labels: Sequence[tuple[str, str]]

    @property
    def greys(self) -> Array:
        """The images as bytes, with the least value white."""
        images = np.nan_to_num(self.images.astype(float))
        return np.rint(255 * (images.max() - images) / (np.ptp(images) or 1)).astype(np.uint8)


@dataclass(frozen=True)
class Section:
    title: str
    lead: str
    blocks: Sequence[Block]
    small: bool = False  # three blocks to a row, not two


@dataclass(frozen=True)
class Tile:
    """A score for the first screen."""

    label: str
    value: str
    interval: str


@dataclass(frozen=True)
class Page:
    title: str
    about: str
    verdict: Sequence[str]  # paragraphs, of which the first is the headline
    findings: Sequence[Mapping[str, Any]]
    main: Sequence[Block]  # what the first screen shows
    sections: Sequence[Section]
    pictures: Sequence[str] = ()  # the charts that a run folder also gets as images
    tiles: Sequence[Tile] = ()  # the first is the one to quote

    @property
    def charts(self) -> dict[str, Chart]:
        blocks = (*self.main, *(block for section in self.sections for block in section.blocks))
        return {block.name: block for block in blocks if isinstance(block, Chart)}

"""Lines and points on matplotlib axes, with few artists, since each one costs time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from rich.cells import cell_len

from foldwise.report.blocks import GREY, INK, RED, Axis, Line, Plot
from foldwise.report.labels import place_near, spread_out
from foldwise.report.text import duration, inert, shortened

LABEL_CELLS, LEADER = 20, "#aab1bb"
LEAST_RATIO = 10
LABEL_HEIGHT, CELL_WIDTH = 0.15, 0.07  # inches
LEFT, BOTTOM, TOP, RIGHT = 0.62, 0.42, 0.1, 0.22


def size(plot: Plot, *, small: bool = False) -> tuple[float, float]:
    """In inches, with room for the labels beside the lines."""
    width, height = (3.5, 2.4) if small else (4.2, 2.7)
    return width, max(height, BOTTOM + TOP + LABEL_HEIGHT * len(_named(plot)))


def frame(plot: Plot, *, small: bool = False) -> tuple[float, float, float, float]:
    """Where the axes lie in the figure."""
    width, height = size(plot, small=small)
    right = RIGHT + (max(map(_width, _named(plot))) if plot.naming == "beside" else 0)
    return LEFT / width, BOTTOM / height, 1 - (LEFT + right) / width, 1 - (BOTTOM + TOP) / height


def draw(axes: Axes, plot: Plot) -> list[Line2D]:
    """Returns the artist of each line."""
    artists = [_line(axes, line) for line in plot.lines]
    if plot.marked is not None:
        axes.plot(*plot.marked, "o", markersize=11, markerfacecolor="none", color=RED, markeredgewidth=1.8)
    if plot.naming == "near":
        axes.margins(0.12)
    _axis(axes, "x", plot.x)
    _axis(axes, "y", plot.y)
    axes.tick_params(length=0, pad=4, labelcolor="#4a5461")
    axes.grid(axis="y")
    axes.spines["left"].set_visible(plot.y.ticks != {})
    if plot.naming != "legend":
        axes.grid(False)
        _name_lines(axes, plot)
    return artists


def add_legend(axes: Axes, plot: Plot, artists: Sequence[Line2D]) -> None:
    if plot.legend:
        named = [artist for artist, line in zip(artists, plot.lines, strict=True) if line.label]
        axes.legend(named, [shortened(line.label, 40) for line in plot.legend])


def round_numbers(low: float, high: float, most: int) -> list[float]:
    found = ticker.MaxNLocator(most, steps=[1, 2, 2.5, 5, 10]).tick_values(low, high)
    return [round(float(value), 12) + 0.0 for value in found if low <= value <= high]


def _named(plot: Plot) -> list[Line]:
    return [line for line in plot.lines if line.label and plot.naming != "legend"]


def _label(line: Line) -> str:
    return shortened(line.label, LABEL_CELLS)


def _width(line: Line) -> float:
    return CELL_WIDTH * (1 + cell_len(_label(line)))


def _line(axes: Axes, line: Line) -> Line2D:
    if line.band is not None:
        axes.fill_between(line.x, *line.band, color=line.colour, alpha=0.13, linewidth=0)
    look: dict[str, Any] = {"color": line.colour, "linewidth": line.width}
    if line.dashes:
        look["dashes"] = line.dashes
    if line.dots != "none":
        face = line.colour if line.dots == "filled" else "white"
        look |= {"marker": "o", "markersize": 6 if len(line.x) == 1 else 3.5, "markerfacecolor": face}
    return axes.plot(line.x, line.y, **look)[0]


def _axis(axes: Axes, side: str, wanted: Axis) -> None:
    axis = axes.xaxis if side == "x" else axes.yaxis
    axis.set_label_text(shortened(wanted.label, 40))
    if wanted.scale in ("log", "seconds"):
        axes.set(**{f"{side}scale": "log"})
        axis.set_minor_locator(ticker.NullLocator())
    if wanted.scale == "share":
        axes.set(**{f"{side}lim": (-0.02, 1.02)})
    low, high = sorted(axes.get_xlim() if side == "x" else axes.get_ylim())
    if wanted.scale == "seconds" and high < LEAST_RATIO * low:  # a closer view would magnify the clock's noise
        low, high = np.sqrt(low * high * np.array([1 / LEAST_RATIO, LEAST_RATIO]))
        axes.set(**{f"{side}lim": (low, high)})
    ticks = _ticks(wanted.scale, low, high) if wanted.ticks is None else wanted.ticks
    axis.set_ticks(list(ticks), [inert(label) for label in ticks.values()], parse_math=False)


def _ticks(scale: str, low: float, high: float) -> dict[float, str]:
    if scale == "share":
        return {0: "0", 0.5: "0.5", 1: "1"}
    if scale in ("log", "seconds"):
        return {
            value: duration(value).replace(".0 ", " ") if scale == "seconds" else f"{value:,g}"
            for value in _powers(low, high)
        }
    values = [value for value in round_numbers(low, high, 5) if scale != "count" or value.is_integer()]
    return {value: f"{value:,g}" for value in values}


def _powers(low: float, high: float) -> list[float]:
    """Two to five round values for a log axis."""
    decades = range(int(np.floor(np.log10(low))), int(np.ceil(np.log10(high))) + 1)
    for steps in ((1,), (1, 3), (1, 2, 5)):
        values = [value for power in decades for step in steps if low <= (value := step * 10.0**power) <= high]
        if len(values) >= 3:
            return values[:: -(-len(values) // 5)]
    return round_numbers(low, high, 3)


def _name_lines(axes: Axes, plot: Plot) -> None:
    """Each name is led to its line's last point. Places are shares of the axes, so they survive a resize."""
    lines, room = _named(plot), np.multiply(size(plot), frame(plot)[2:])
    ends = (axes.transData + axes.transAxes.inverted()).transform([(line.x[-1], line.y[-1]) for line in lines])
    halves = np.array([(_width(line), LABEL_HEIGHT) for line in lines]) / room / 2
    if plot.naming == "near":
        places = place_near(ends * room, 2 * halves * room, room) / room
        leaders = [[end, end.clip(at - half, at + half)] for end, at, half in zip(ends, places, halves, strict=True)]
    else:
        places = np.column_stack([np.full(len(ends), 1.06), spread_out(ends[:, 1], LABEL_HEIGHT / room[1])])
        leaders = [[end, (0.99, end[1]), (1.05, at[1])] for end, at in zip(ends, places, strict=True)]
    shares: dict[str, Any] = {"transform": axes.transAxes, "clip_on": False}
    axes.add_collection(LineCollection(leaders, colors=LEADER, linewidths=0.6, zorder=1.8, **shares), autolim=False)
    align = "center" if plot.naming == "near" else "left"
    for line, (x, y) in zip(lines, places, strict=True):
        axes.text(x, y, _label(line), ha=align, va="center", color=GREY if line.colour == GREY else INK, **shares)

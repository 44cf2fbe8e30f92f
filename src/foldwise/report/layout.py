"""Where everything in a plot goes. The page's SVG and a matplotlib figure are both drawn from this."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from rich.cells import cell_len

from foldwise.arrays import Array
from foldwise.report.blocks import GREY, INK, Line, Plot
from foldwise.report.labels import place_near, spread_out
from foldwise.report.rulers import Ruler, ruler
from foldwise.report.text import shortened

LABEL_CELLS = 20
LABEL_HEIGHT, CELL_WIDTH = 0.15, 0.07  # inches, as every length here is
LEFT, BOTTOM, TOP, RIGHT = 0.62, 0.42, 0.1, 0.22
Y_LABEL = 0.27  # the room that it takes beside the ticks


@dataclass(frozen=True)
class Name:
    """A line's name on the plot. Places are shares of the axes, so they survive a resize."""

    text: str
    colour: str
    place: Array  # (2,)
    leader: Array  # (points, 2) from the line's last point


@dataclass(frozen=True)
class Layout:
    size: tuple[float, float]
    corner: tuple[float, float]  # of the axes, from the lower left
    room: tuple[float, float]  # inside the axes
    x: Ruler
    y: Ruler
    names: list[Name]


def lay_out(plot: Plot, *, small: bool = False) -> Layout:
    named = [line for line in plot.lines if line.label and plot.naming != "legend"]
    margin = 0.12 if plot.naming == "near" else 0.05
    x = ruler(plot.x, np.hstack([line.x for line in plot.lines]), margin)
    y = ruler(plot.y, np.hstack([part for line in plot.lines for part in (line.y, *(line.band or ()))]), margin)

    width, height = (3.5, 2.4) if small else (4.2, 2.7)
    height = max(height, BOTTOM + TOP + LABEL_HEIGHT * len(named))
    left = max(LEFT, Y_LABEL + CELL_WIDTH * max(map(cell_len, y.ticks.values()), default=0))
    right = RIGHT + (max(map(_width, named), default=0) if plot.naming == "beside" else 0)
    room = width - left - right, height - BOTTOM - TOP
    ends = np.array([(x.share(line.x[-1]), y.share(line.y[-1])) for line in named]).reshape(-1, 2)
    names = list(_names(named, np.nan_to_num(ends, neginf=0), np.array(room), near=plot.naming == "near"))
    return Layout((width, height), (left, BOTTOM), room, x, y, names)


def _names(lines: list[Line], ends: Array, room: Array, *, near: bool) -> Iterator[Name]:
    if not lines:
        return
    halves = np.array([(_width(line), LABEL_HEIGHT) for line in lines]) / room / 2
    if near:
        places = place_near(ends * room, 2 * halves * room, room) / room
    else:
        places = np.column_stack([np.full(len(ends), 1.06), spread_out(ends[:, 1], LABEL_HEIGHT / room[1])])
    for line, end, place, half in zip(lines, ends, places, halves, strict=True):
        leader = [end, end.clip(place - half, place + half)] if near else [end, (0.99, end[1]), (1.05, place[1])]
        yield Name(_label(line), GREY if line.colour == GREY else INK, place, np.array(leader))


def _label(line: Line) -> str:
    return shortened(line.label, LABEL_CELLS)


def _width(line: Line) -> float:
    return CELL_WIDTH * (1 + cell_len(_label(line)))

"""Charts as matplotlib figures. Neither pyplot nor the caller's settings are involved."""

import warnings
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import NullLocator

from foldwise.report.blocks import BLUE, GREY, KINDS, LEADER, RED, Bands, Chart, Gallery, Heat, Intervals, Line, Plot
from foldwise.report.layout import lay_out
from foldwise.report.rulers import round_numbers
from foldwise.report.text import inert, shortened, tick_text

STYLE = Path(__file__).parent / "templates" / "charts.mplstyle"
JAPANESE_FONTS = ("Noto Sans CJK JP", "Noto Sans JP", "Hiragino Sans", "Yu Gothic", "Meiryo", "IPAexGothic")
GALLERY_COLUMNS = 8


class ShownFigure(Figure):
    """A notebook shows a plain figure only once pyplot has been imported."""

    def _repr_png_(self) -> bytes:
        buffer = BytesIO()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            self.savefig(buffer, format="png", dpi=150)
        return buffer.getvalue()


def figure(chart: Chart) -> ShownFigure:
    """The chart with its title and legend, to show, change or save."""
    with matplotlib.style.context(["default", STYLE, {"font.family": _fonts()}]):
        drawn = ShownFigure(layout="constrained")
        if isinstance(chart, Gallery):
            _gallery(drawn, chart)
            return drawn
        axes = drawn.add_subplot()
        axes.set_title(inert(chart.title))
        axes.tick_params(length=0, labelsize=8.5, labelcolor="#4a5461")
        match chart:
            case Plot():
                _plot(axes, chart)
            case Intervals():
                _intervals(axes, chart)
            case Heat():
                _heat(axes, chart)
            case Bands():
                _bands(axes, chart)
        return drawn


def as_png(chart: Chart) -> bytes:
    return figure(chart)._repr_png_()


@cache
def _fonts() -> list[str]:
    installed = {font.name for font in fontManager.ttflist}
    return ["DejaVu Sans", *(name for name in JAPANESE_FONTS if name in installed)]


def _resize(axes: Axes, width: float, height: float) -> None:
    assert isinstance(axes.figure, Figure)
    axes.figure.set_size_inches(width, height)


def _label_rows(axes: Axes, labels: list[str]) -> None:
    axes.set_yticks(range(len(labels)), [shortened(label, 40) for label in labels], parse_math=False)
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.spines["left"].set_visible(False)


def _plot(axes: Axes, plot: Plot) -> None:
    layout = lay_out(plot)
    _resize(axes, *np.multiply(layout.size, 1.2))
    artists = [_line(axes, line) for line in plot.lines]
    if plot.marked is not None:
        axes.plot(*plot.marked, "o", markersize=11, markerfacecolor="none", color=RED, markeredgewidth=1.8)
    for side, axis, ruler in (("x", axes.xaxis, layout.x), ("y", axes.yaxis, layout.y)):
        axes.set(**{f"{side}scale": "log" if ruler.is_log else "linear", f"{side}label": ruler.label})
        axis.set_ticks(list(ruler.ticks), list(ruler.ticks.values()), parse_math=False)
        axis.set_minor_locator(NullLocator())
    axes.set(xlim=(layout.x.low, layout.x.high), ylim=(layout.y.low, layout.y.high))
    axes.grid(plot.naming == "legend", axis="y")
    axes.spines["left"].set_visible(bool(layout.y.ticks))

    shares: dict[str, Any] = {"transform": axes.transAxes, "clip_on": False}
    leaders = LineCollection([name.leader for name in layout.names], colors=LEADER, linewidths=0.6, zorder=1, **shares)
    leaders.set_in_layout(False)
    axes.add_collection(leaders, autolim=False)
    for name in layout.names:
        (x, y), align = name.place, "center" if plot.naming == "near" else "left"
        axes.text(x, y, name.text, ha=align, va="center", color=name.colour, **shares)
    if plot.legend:
        named = [artist for artist, line in zip(artists, plot.lines, strict=True) if line.label]
        axes.legend(named, [shortened(line.label, 60) for line in plot.legend])


def _line(axes: Axes, line: Line) -> Line2D:
    if line.band is not None:
        axes.fill_between(line.x, *line.band, color=line.colour, alpha=0.13, linewidth=0)
    look: dict[str, Any] = {"color": line.colour, "linewidth": line.width}
    if line.dashes:
        look["dashes"] = line.dashes
    if line.dots != "none":
        face = "white" if line.dots == "hollow" else line.colour
        look |= {"marker": "o", "markersize": line.dot_size, "markerfacecolor": face}
    if line.dots == "cloud":
        look |= {"linestyle": "none", "markeredgewidth": 0, "alpha": 0.45}
    return axes.plot(line.x, line.y, **look)[0]


def _intervals(axes: Axes, chart: Intervals) -> None:
    _resize(axes, 6, 0.9 + 0.26 * len(chart.spans))
    for row, span in enumerate(chart.spans):
        colour = BLUE if span.strong else GREY
        axes.plot([span.low, span.high], [row, row], color=colour, linewidth=2 if span.strong else 1.2)
        axes.plot(span.value, row, "o", color=colour, markerfacecolor=colour if span.strong else "white")
        low, high = chart.limits
        for end, arrow, is_beyond in ((low, "<", span.low < low), (high, ">", span.high > high)):
            if is_beyond:
                axes.plot(end, row, arrow, color=colour, clip_on=False)
    if chart.reference is not None:
        axes.axvline(chart.reference, color=GREY, linewidth=0.8, linestyle="--", zorder=1)
    _label_rows(axes, [span.label for span in chart.spans])
    ticks = round_numbers(*chart.limits, 6)
    axes.set_xticks(ticks, map(tick_text, ticks))
    axes.set(xlim=chart.limits, xlabel=inert(chart.axis))
    axes.grid(axis="x")


def _heat(axes: Axes, chart: Heat) -> None:
    rows, columns = chart.shades.shape
    cell = 0.16 + 0.08 * max(2, *(len(text) for line in chart.texts for text in line))
    _resize(axes, max(4.5, 1.8 + cell * columns), 1.6 + 0.32 * rows)
    colours = [[to_rgb(chart.colour(row, column)) for column in range(columns)] for row in range(rows)]
    axes.imshow(colours, aspect="auto", interpolation="nearest")
    for row, column in np.ndindex(rows, columns):
        if text := chart.texts[row][column]:
            axes.text(column, row, text, ha="center", va="center", in_layout=False)
    if chart.marked is not None:
        corner = (chart.marked[1] - 0.5, chart.marked[0] - 0.5)
        axes.add_patch(Rectangle(corner, 1, 1, fill=False, edgecolor=RED, linewidth=2.5, clip_on=False))
    labels = [shortened(label, 40) for label in chart.columns]
    axes.set_xticks(range(columns), labels, rotation=90 * chart.crowded, parse_math=False)
    _label_rows(axes, list(chart.rows))
    axes.set(xlabel=inert(chart.column_title), ylabel=inert(chart.row_title))
    axes.spines["bottom"].set_visible(False)


def _bands(axes: Axes, chart: Bands) -> None:
    _resize(axes, 6, 0.9 + 0.24 * len(chart.bars))
    for row, runs in enumerate(chart.bars.values()):
        kinds, lengths = zip(*runs, strict=True)
        axes.barh(row, lengths, left=np.cumsum(lengths) - lengths, color=[KINDS[kind] for kind in kinds])
    _label_rows(axes, list(chart.bars))
    axes.set(xticks=[], xlabel="rows")
    axes.spines["bottom"].set_visible(False)
    keys = [Patch(color=colour, label=kind) for kind, colour in KINDS.items()]
    axes.legend(handles=keys, loc="upper left", bbox_to_anchor=(1, 1))


def _gallery(drawn: Figure, chart: Gallery) -> None:
    rows = -(-len(chart.labels) // GALLERY_COLUMNS)
    drawn.set_size_inches(1.1 * GALLERY_COLUMNS, 0.4 + 1.3 * rows)
    drawn.suptitle(inert(chart.title), fontweight="bold")
    for position, (image, label) in enumerate(zip(chart.greys, chart.labels, strict=True), 1):
        axes = drawn.add_subplot(rows, GALLERY_COLUMNS, position)
        axes.imshow(image, cmap="gray", vmin=0, vmax=255)
        axes.set_title("\n".join(shortened(line, 18) for line in label), loc="center", size=7.5, weight="normal")
        axes.set_axis_off()

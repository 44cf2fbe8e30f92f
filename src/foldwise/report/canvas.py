"""A plot's coordinates as SVG has them: in points, from the upper left. The template `plot.html` does the drawing."""

import numpy as np
from numpy.typing import ArrayLike

from foldwise.arrays import Array
from foldwise.report.blocks import Line, Plot
from foldwise.report.layout import lay_out

POINTS = 72  # to an inch


class Canvas:
    def __init__(self, plot: Plot, small: bool) -> None:
        self.layout = lay_out(plot, small=small)
        self.width, self.height = (round(POINTS * each, 1) for each in self.layout.size)
        (self.left, self.bottom), (self.right, self.top) = self.place([(0, 0), (1, 1)]).tolist()

    def place(self, shares: ArrayLike) -> Array:
        """From (..., 2) shares of the axes."""
        places = POINTS * (np.multiply(shares, self.layout.room) + self.layout.corner)
        return np.round(places * (1, -1) + (0, self.height), 1)

    def points(self, x: ArrayLike, y: ArrayLike) -> Array:
        """From values to (points, 2)."""
        return self.place(np.column_stack([self.layout.x.share(x), self.layout.y.share(y)]))

    def x_ticks(self) -> list[tuple[float, str]]:
        ticks = self.layout.x.ticks
        return list(zip(self.points([*ticks], [1] * len(ticks))[:, 0], ticks.values(), strict=True))

    def y_ticks(self) -> list[tuple[float, str]]:
        ticks = self.layout.y.ticks
        return list(zip(self.points([1] * len(ticks), [*ticks])[:, 1], ticks.values(), strict=True))

    def band(self, line: Line) -> str:
        assert line.band is not None
        low, high = line.band
        return self.path(self.points(np.append(line.x, np.flip(line.x)), np.append(low, np.flip(high))))

    @staticmethod
    def path(points: Array) -> str:
        """A point that is not a number breaks the line."""
        known = np.isfinite(points.sum(axis=1))
        moves = np.where(np.append(False, known[:-1]), " ", "M")
        return "".join(f"{move}{x:g},{y:g}" for move, (x, y) in zip(moves[known], points[known].tolist(), strict=True))

    @staticmethod
    def dots(points: Array) -> str:
        """Lines of no length, which round caps make into dots. It is far shorter than a circle for each."""
        return "".join(f"M{x:g},{y:g}h0" for x, y in points[np.isfinite(points.sum(axis=1))].tolist())

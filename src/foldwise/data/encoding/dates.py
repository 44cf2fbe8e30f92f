"""A date's place in the week, the year and the day. The date itself is among the numbers."""

from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Array, Matrix, dense
from foldwise.data.columns.schema import Schema
from foldwise.data.encoding.block import Origin
from foldwise.data.features import Features

PERIODS = {"weekday": 7, "month": 12, "hour": 24}
HARMONICS = (1, 2)  # the second lets a linear model see a weekend, or two rush hours
FARTHEST = 1e7  # days from 1970; nothing beyond is a date
THURSDAY = 3  # the first day of 1970


@dataclass(frozen=True)
class Calendar:
    parts: list[tuple[int, str]]  # a position among the number columns, and a key of PERIODS
    waves: bool  # sines and cosines, so that Sunday lies beside Monday; otherwise whole numbers

    @property
    def width(self) -> int:
        return len(self.parts) * (2 * len(HARMONICS) if self.waves else 1)

    def __call__(self, features: Features) -> list[Matrix]:
        return [self._columns(_place(features, column, part), PERIODS[part]) for column, part in self.parts]

    def origins(self, schema: Schema) -> list[Origin]:
        waves = [f" ({wave} {harmonic})" for wave in ("sine", "cosine") for harmonic in HARMONICS]
        parts = [(schema.measured[column], part) for column, part in self.parts]
        suffixes = waves if self.waves else [""]
        return [Origin(f"{name}: {part}{suffix}", (name,)) for name, part in parts for suffix in suffixes]

    def _columns(self, places: Array, period: int) -> Array:
        """A gap lies at the centre of the circle, or after the last place."""
        if not self.waves:
            return places[:, np.newaxis]
        angles = np.outer(np.arange(period), HARMONICS) * 2 * np.pi / period
        waves = np.hstack([np.sin(angles), np.cos(angles)])
        return np.vstack([waves, np.zeros(waves.shape[1])])[places]


def fit_calendar(features: Features, *, waves: bool) -> Calendar:
    """The parts that vary among the training rows."""
    parts = [(column, part) for column in features.dates for part in PERIODS if _varies(features, column, part)]
    return Calendar(parts, waves)


def _varies(features: Features, column: int, part: str) -> bool:
    counts = np.bincount(_place(features, column, part))[: PERIODS[part]]
    return bool(np.count_nonzero(counts) > 1)


def _place(features: Features, column: int, part: str) -> Array:
    """From 0, for Monday, January or midnight. A gap gets the period."""
    days = dense(features.numbers[:, [column]]).ravel().astype(np.float64)
    known = np.abs(days) < FARTHEST
    hours = np.round(np.where(known, days, 0) * 86_400).astype(np.int64) // 3600
    if part == "hour":
        count = hours
    elif part == "weekday":
        count = hours // 24 + THURSDAY
    else:
        count = hours.astype("datetime64[h]").astype("datetime64[M]").astype(np.int64)
    return np.where(known, count % PERIODS[part], PERIODS[part])

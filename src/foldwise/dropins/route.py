"""Which path each fit took, and why."""

import logging
import sys
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

SCIKIT_LEARN = "scikit-learn"

_log = logging.getLogger("foldwise")


class Declined(Exception):
    """Something is not understood in full, so scikit-learn must do it. The message says what."""


@dataclass(frozen=True)
class Leg:
    path: str  # such as "svm sweep", or "scikit-learn"
    why: str | None = None  # why scikit-learn had to do these fits
    fits: int | None = None  # None when scikit-learn took the whole call

    def __str__(self) -> str:
        count = {None: "every fit", 1: "1 fit"}.get(self.fits) or f"{self.fits:,} fits"
        return f"{count} by {self.path} ({self.why})" if self.why else f"{count} by {self.path}"


class Route(tuple[Leg, ...]):
    """The paths that one call's fits took, the most used first."""

    @classmethod
    def of(cls, legs: Iterable[Leg]) -> Self:
        """`legs` has an entry for each fit."""
        return cls(Leg(leg.path, leg.why, fits) for leg, fits in Counter(legs).most_common())

    @classmethod
    def handed_over(cls, why: Declined) -> Self:
        return cls([Leg(SCIKIT_LEARN, str(why))])

    def __str__(self) -> str:
        return "; ".join(map(str, self))

    def announce(self, verbose: int) -> Self:
        _log.info("%s", self)
        if verbose:
            print(f"foldwise: {self}", file=sys.stderr)
        return self

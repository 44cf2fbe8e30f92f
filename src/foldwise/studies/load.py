"""Open a stored run."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from foldwise.errors import InputError
from foldwise.studies.comparison import Comparison
from foldwise.studies.curve import Curve
from foldwise.studies.folder import SUMMARY, read_json
from foldwise.studies.heads import Heads
from foldwise.studies.rank import Ranking
from foldwise.studies.result import Result
from foldwise.studies.tune import Tuning

RESULTS: dict[str, type[Result]] = {
    "compare": Comparison,
    "tune": Tuning,
    "curve": Curve,
    "rank": Ranking,
    "heads": Heads,
}


def load(run: str | Path, *, trusted: Sequence[Any] = ()) -> Any:
    """The result stored in the folder that a study's `out` named. No code from the folder runs.

    If the winner is an estimator class of your own, list it in `trusted`, as the class or its full name.
    """
    summary = read_json(Path(run), SUMMARY)
    if summary.get("study") not in RESULTS:
        raise InputError(f'"{run}" holds a study that this foldwise does not know. Upgrade it.')
    return RESULTS[summary["study"]].open(summary, Path(run), trusted)

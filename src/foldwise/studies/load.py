"""Open a stored run."""

from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from foldwise.errors import InputError
from foldwise.runs.reader import StoredRun

# By name, so that opening one study's run does not import all that the others need.
RESULTS = {
    "compare": "foldwise.studies.compare.result:Comparison",
    "tune": "foldwise.studies.tune.result:Tuning",
    "curve": "foldwise.studies.curve.study:Curve",
    "heads": "foldwise.studies.heads.study:Heads",
    "rank": "foldwise.studies.rank:Ranking",
}


def load(run: str | Path, *, trusted: Sequence[Any] = ()) -> Any:
    """The result stored in the folder that a study's `out` named. No code from the folder runs.

    If a model is an estimator class of your own, list it in `trusted`, as the class or its full name.
    """
    stored = StoredRun.open(run)
    if stored.summary["study"] not in RESULTS:
        raise InputError(f'"{run}" holds a study that this foldwise does not know. Upgrade it.')
    return resolve_name(RESULTS[stored.summary["study"]]).open(stored, trusted)

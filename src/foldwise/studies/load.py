"""Open a stored run."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from foldwise.errors import InputError
from foldwise.runs.reader import StoredRun
from foldwise.studies.compare.result import Comparison
from foldwise.studies.curve.study import Curve
from foldwise.studies.heads.study import Heads
from foldwise.studies.rank import Ranking
from foldwise.studies.tune.study import Tuning

RESULTS = {kind.study: kind for kind in (Comparison, Tuning, Curve, Ranking, Heads)}


def load(run: str | Path, *, trusted: Sequence[Any] = ()) -> Any:
    """The result stored in the folder that a study's `out` named. No code from the folder runs.

    If a model is an estimator class of your own, list it in `trusted`, as the class or its full name.
    """
    stored = StoredRun.open(run)
    if stored.summary["study"] not in RESULTS:
        raise InputError(f'"{run}" holds a study that this foldwise does not know. Upgrade it.')
    return RESULTS[stored.summary["study"]].open(stored, trusted)

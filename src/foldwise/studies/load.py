"""Open a stored run."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from foldwise.studies.comparison import DETAILS, Comparison
from foldwise.studies.folder import SUMMARY, read_json
from foldwise.studies.saving import load_winner, read_arrays


def load(run: str | Path, *, trusted: Sequence[Any] = ()) -> Comparison:
    """Open the folder that a study's `out` named. No code from it runs.

    If the winner is an estimator class of your own, list it in `trusted`, as the class or its full name.
    """
    path = Path(run)
    summary = read_json(path, SUMMARY)
    return Comparison(summary, read_arrays(path / DETAILS), partial(load_winner, path, trusted), path)

"""Open runs of earlier formats. A migration takes a reader of one format's files, and gives a reader of the next's.

Nothing on disk is changed. Every released format has runs under tests/runs, which must keep opening.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from foldwise.arrays import Array
from foldwise.data.encoding.categories import Flags
from foldwise.data.encoding.encoder import Encoder
from foldwise.data.encoding.numbers import Numbers, SparseNumbers
from foldwise.failure import Failure
from foldwise.runs.details import Details
from foldwise.runs.folder import DETAILS, EXPLANATION, MODELS, model_file
from foldwise.runs.models import ModelIndex, Single
from foldwise.stats.mixture import Mixture

type Reader = Callable[[str], Any]  # from a file's name to its content


def details_of_format_1(**fields: Any) -> dict[str, Any]:
    return fields


def encoder_of_format_1(kept: Array | None, numbers: Numbers | SparseNumbers, levels: list[Array]) -> Encoder:
    return Encoder([replace(numbers, kept=kept), Flags(levels)], isinstance(numbers, SparseNumbers))


def _from_format_1(read: Reader, summary: dict[str, Any]) -> Reader:
    """Format 1 held the winner alone, with one calibration. Held-out predictions were stored uncalibrated."""

    def index() -> ModelIndex:
        _, schema, (classes, dtype), _, _ = read("winner.npz")
        return ModelIndex(schema, classes, dtype, {summary["winner"]["model"]: 0})

    def winner() -> Single:
        params, _, _, trained, calibration = read("winner.npz")
        return Single(params, trained, Mixture([calibration], np.ones(1)))

    def details() -> Details:
        fields, name = read(DETAILS), summary["winner"]["model"]
        calibration, predictions = fields.pop("calibration"), fields["predictions"]
        if calibration.classes == len(fields["labels"]):  # else the test rows brought a class of their own
            predictions[name] = Mixture([calibration], np.ones(1))([predictions[name]])
        return Details(**fields)

    def explanation() -> Any:
        old = read(EXPLANATION)
        epochs = {name: _or_failure(each) for name, each in old.epochs.items()}
        return replace(old, importance=_or_failure(old.importance), epochs=epochs)

    files: dict[str, Callable[[], Any]] = {
        MODELS: index,
        model_file(0): winner,
        DETAILS: details,
        EXPLANATION: explanation,
    }
    return lambda name: files[name]()


def _or_failure(value: Any) -> Any:
    return Failure(value) if isinstance(value, str) else value


MIGRATIONS = {1: _from_format_1}  # by the format that each reads

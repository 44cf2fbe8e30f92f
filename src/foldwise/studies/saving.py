"""A study's arrays and its winner as files that open without running code."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from foldwise import stored
from foldwise.data.finding import Finding
from foldwise.engine.plain import Fitted
from foldwise.errors import InputError
from foldwise.families import built_in
from foldwise.studies.classifier import TableClassifier

WINNER = "winner.npz"


@stored.stored("foreign")
@dataclass(frozen=True)
class Foreign:
    """Objects that are not foldwise's own, as a skops archive, or the reason that they could not be saved."""

    archive: Any
    failure: str | None = None

    @classmethod
    def of(cls, value: Any) -> "Foreign":
        skops = import_module("skops.io")
        try:
            archive = skops.dumps(value)
            skops.loads(archive, trusted=skops.get_untrusted_types(data=archive))  # a lambda saves, and never loads
        except Exception as error:
            return cls(None, str(error))
        return cls(np.frombuffer(archive, np.uint8))

    def open(self, trusted: Sequence[Any]) -> Any:
        if self.failure is not None:
            raise InputError(f"The winner could not be saved ({self.failure}). Fit it again from its settings.")
        skops, archive = import_module("skops.io"), self.archive.tobytes()
        names = [each if isinstance(each, str) else f"{each.__module__}.{each.__name__}" for each in trusted]
        if unknown := [name for name in skops.get_untrusted_types(data=archive) if name not in names]:
            raise InputError(
                f"The winner uses {', '.join(unknown)}, and loading that can run its code. "
                "If you trust it, name each with --trust, or in trusted=[...]."
            )
        return skops.loads(archive, trusted=names)


def dump_winner(winner: TableClassifier) -> tuple[bytes, list[Finding]]:
    params, trained = winner.get_params(deep=False), winner.trained_
    if isinstance(trained.model, Fitted):
        params, trained = Foreign.of((params, trained.model.estimator)), replace(trained, model=None)  # type: ignore[arg-type]
    else:
        params["settings"] = plain_values(params["settings"])
    classes = (plain_values(winner.classes_.tolist()), winner.classes_.dtype.str)
    content = stored.dumps((params, winner.schema_, classes, trained, winner.calibration_))
    if not isinstance(params, Foreign) or params.failure is None:
        return content, []
    message = f"The winner is not in the run folder, since it cannot be saved without code: {params.failure}"
    return content, [Finding("unsaved-winner", (), message, "Use best_estimator_ now, or replace any lambda in it.")]


def load_winner(path: Path, trusted: Sequence[Any]) -> TableClassifier:
    params, schema, (classes, dtype), trained, calibration = read_arrays(path / WINNER)
    if isinstance(params, Foreign):
        params, estimator = params.open(trusted)
        trained = replace(trained, model=Fitted(estimator))
    winner = TableClassifier(**params).set_params(n_jobs=-1)
    return winner.adopt(schema, np.array(classes, dtype), trained, calibration)


def read_arrays(path: Path) -> Any:
    built_in()  # importing the families makes their models' classes known
    try:
        return stored.loads(path.read_bytes())
    except (FileNotFoundError, BadZipFile, EOFError, ValueError, KeyError, TypeError) as error:
        raise InputError(f'"{path}" is missing or damaged. Repeat the run\'s command to write it again.') from error


def plain_values(value: Any) -> Any:
    """`value` in JSON's terms, with anything else as its text."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): plain_values(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain_values(each) for each in value]
    is_json = isinstance(value, str | int | None) or (isinstance(value, float) and np.isfinite(value))
    return value if is_json else str(value)

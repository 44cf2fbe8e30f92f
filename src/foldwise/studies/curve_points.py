"""One point of a learning curve: tune on some rows, refit, time the model, and label the test rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foldwise.arrays import Prediction, Rows
from foldwise.data.dataset import Dataset
from foldwise.engine.family import Family, Solver
from foldwise.engine.folds import digest
from foldwise.engine.plain import configured, describe
from foldwise.engine.runner import Runner
from foldwise.engine.sweep import Setting
from foldwise.stats.decisions import widen
from foldwise.stored import stored
from foldwise.studies.nested import Evaluation
from foldwise.studies.saving import plain_values
from foldwise.studies.training import timed, train

TWIN_ROWS = 2000  # scikit-learn predicts slowly, so it is timed on no more than this


@stored("point")
@dataclass(frozen=True)
class Point:
    prediction: Prediction  # for the test rows
    facts: dict[str, Any]  # its part of the summary


def measure(runner: Runner, evaluation: Evaluation, rows: Rows, test: Dataset, *, twin: bool) -> Point | str:
    """The point, or why it failed. Nothing else may be running."""
    family, filed = evaluation.candidate.family, runner.key(evaluation.candidate)

    def remembered(what: str, compute: Callable[[], Point]) -> Point:
        return runner.remember(
            filed and [filed, digest(rows), digest(test.source_rows), evaluation.final, what], compute
        )

    try:
        point = remembered("point", lambda: _timed(runner, evaluation, family, evaluation.setting, rows, test))
        if (
            twin
            and (estimator := family.solver.sklearn_equivalent(configured(family.estimator, evaluation.setting)))
            is not None
        ):
            theirs = replace(family, estimator=estimator, solver=Solver())
            other = remembered("twin", lambda: _timed(runner, evaluation, theirs, {}, rows, test, TWIN_ROWS))
            point = replace(point, facts=point.facts | {"scikit_learn": other.facts})
    except OSError:
        raise
    except Exception as error:
        return describe(error)
    tuning = {"settings": plain_values(dict(evaluation.setting)), "rebalance": evaluation.decision.rebalance}
    return replace(point, facts=tuning | point.facts | {"effects": effects(evaluation)})


def _timed(
    runner: Runner, evaluation: Evaluation, family: Family, setting: Setting, rows: Rows, test: Dataset,
    most: int | None = None,
) -> Point:  # fmt: skip
    data, workers = runner.views.data, runner.workers
    features, raw = test.features[:most], test.raw[:most] if family.view.form == "raw" else None
    trained, fit = timed(lambda: train(data, rows, family, setting, evaluation.decision, workers))
    trained.ready(features, workers)
    prediction, predict = timed(lambda: trained.predict(features, raw, workers))
    workers.check()
    prediction = widen(prediction, np.arange(len(data.classes)), len(test.classes))
    return Point(prediction, {"fit_seconds": fit, "predict_seconds_per_row": predict / len(features)})


def effects(evaluation: Evaluation) -> dict[str, list[dict[str, Any]]]:
    """For each parameter that varies, the best cross-validated score with each of its values."""
    best: dict[str, dict[str, dict[str, Any]]] = {}
    scores = np.ma.masked_invalid(evaluation.table).mean(axis=1).filled(np.nan)
    for setting, score in zip(evaluation.candidate.settings, scores.tolist(), strict=True):
        for name, value in setting.items() if np.isfinite(score) else ():
            entry = best.setdefault(name, {}).setdefault(repr(value), {"value": plain_values(value), "score": score})
            entry["score"] = max(entry["score"], score)
    return {name: list(values.values()) for name, values in best.items() if len(values) > 1}

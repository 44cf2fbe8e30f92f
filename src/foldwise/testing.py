"""Test a family of your own against the contract that foldwise relies on."""

from dataclasses import replace

import numpy as np
from sklearn.datasets import make_classification, make_regression
from sklearn.model_selection import KFold, ParameterGrid

from foldwise.arrays import Array, Prediction
from foldwise.engine.family import Family, Shape
from foldwise.engine.plain import configured, plain_sweep
from foldwise.engine.sweep import EncodedSplit, Job, Sweep
from foldwise.model.resolve import families_for
from foldwise.workers import open_workers

type Predictions = dict[tuple[int, int], Prediction]  # by split and setting

ROWS, COLUMNS = 150, 8


def check_family(family: Family, *, tolerance: float = 1e-5) -> None:
    """Raise an `AssertionError` that names the first promise that the family breaks.

    On small tables of two and of three classes, or of numbers, its sweep must:

    - give one prediction for each split and setting, with probabilities if the family declares them;
    - agree with the plain loop over its estimator, and with its own `fit`, whose kinds of score it must give;
    - read no held-out label, and give the same answers on any number of threads.

    Parameters
    ----------
    family : Family
    tolerance : float
        How far a probability or a decision value may lie from the plain loop's. Labels may differ only where
        the two best classes lie as close as that.
    """
    [family] = families_for(family, seed=0, rows=ROWS, task=family.task)
    for classes in (2, 3) if family.task == "classification" else (0,):
        with open_workers(1) as workers:
            _check_job(family, replace(_job(family, classes), workers=workers), tolerance)


def _table(classes: int) -> tuple[Array, Array]:
    if classes:
        return make_classification(ROWS, COLUMNS, n_informative=5, n_classes=classes, flip_y=0.05, random_state=classes)
    X, y = make_regression(ROWS, COLUMNS, n_informative=5, noise=30, random_state=0)
    return X, (y - y.mean()) / y.std()


def _job(family: Family, classes: int) -> Job:
    X, y = _table(classes)
    shape = Shape(ROWS, COLUMNS, classes)
    if family.can.why_unsuitable(shape):  # it may need counts
        X, shape = np.maximum(X, 0), replace(shape, non_negative=True)
    if reason := family.can.why_unsuitable(shape):
        raise AssertionError(f"{family.name} cannot be checked: {reason}")
    folds = KFold(3, shuffle=True, random_state=0).split(X, y)
    fixed, settings = family.estimator.get_params(deep=False), ParameterGrid(family.grid(shape))
    swept = [setting for setting in settings if not family.solver.why_plain(fixed | setting)]
    _require(bool(swept), "the sweep takes no setting of the family's own grid")
    return Job(family.estimator, [EncodedSplit(X, y, *rows) for rows in folds], swept, scores=True)


def _check_job(family: Family, job: Job, tolerance: float) -> None:
    sweep = family.solver.sweep
    swept = _run(sweep, job)
    for (split, _), prediction in swept.items():
        _check_form(family, prediction, job.splits[split])
    _check_agreement(swept, _run(plain_sweep, job), tolerance, "the plain loop over the estimator")

    first = job.splits[0]
    model = family.solver.fit(configured(job.estimator, job.settings[-1]), first, job.workers)
    last, fitted = (0, len(job.settings) - 1), model.predict(first.X_test, job.workers)
    _check_agreement(swept, {last: fitted}, tolerance, "the family's fit")
    # A calibration is learned on the sweep's scores, and then applied to the fitted model's.
    alike = (fitted.decisions is None) == (swept[last].decisions is None)
    _require(alike, "the sweep and the family's fit must both give decision values, or neither")

    def alone(split: EncodedSplit) -> Predictions:
        return _run(sweep, replace(job, splits=[split]))

    y = first.y.copy()
    y[first.test] = y[first.test] + 1 if first.is_regression else (y[first.test] + 1) % len(first.classes)
    _check_agreement(alone(first), alone(replace(first, y=y)), 0, "itself when the held-out labels are changed")
    with open_workers(3) as workers:
        _check_agreement(swept, _run(sweep, replace(job, workers=workers)), 0, "itself on more threads")


def _run(sweep: Sweep, job: Job) -> Predictions:
    found: Predictions = {}
    for record in sweep(job):
        key = record.split, record.setting
        _require(key not in found, f"the sweep gives two records for split {key[0]} and setting {key[1]}")
        if record.prediction is None:
            raise AssertionError(f"The setting {dict(job.settings[record.setting])} failed: {record.failure}")
        found[key] = record.prediction
    wanted = set(np.ndindex(len(job.splits), len(job.settings)))
    _require(found.keys() == wanted, "the sweep must give one record for each split and setting")
    return found


def _check_form(family: Family, prediction: Prediction, split: EncodedSplit) -> None:
    rows, classes = len(split.test), len(split.classes)
    _require(prediction.labels.shape == (rows,), "a prediction must hold one label for each test row")
    if split.is_regression:
        return
    _require(set(prediction.labels) <= set(range(classes)), "labels must be positions in the split's classes")
    if (probabilities := prediction.probabilities) is None:
        _require(not family.can.probabilities, "the family declares probabilities, and its sweep gives none")
        return
    _require(family.can.probabilities, "the sweep gives probabilities, and the family declares none")
    _require(probabilities.shape == (rows, classes), "probabilities must have the shape (test rows, classes)")
    _require(np.allclose(probabilities.sum(axis=1), 1, atol=1e-4), "each row's probabilities must add up to 1")


def _check_agreement(ours: Predictions, theirs: Predictions, tolerance: float, other: str) -> None:
    for key, expected in theirs.items():
        found, where = ours[key], f"with {other}, at setting {key[1]}"
        if found.probabilities is not None and expected.probabilities is not None:
            kind, scores, expected_scores = "probabilities", found.probabilities, expected.probabilities
        elif found.decisions is not None and expected.decisions is not None:
            kind, scores, expected_scores = "decision values", found.decisions, expected.decisions
        else:
            _require(
                np.allclose(found.labels, expected.labels, tolerance, tolerance),
                f"the sweep's answers disagree {where}",
            )
            continue
        close = scores.shape == expected_scores.shape and np.allclose(scores, expected_scores, tolerance, tolerance)
        _require(close, f"the sweep's {kind} disagree {where}")
        margins = np.abs(scores) if scores.ndim == 1 else np.ptp(np.sort(scores)[:, -2:], axis=1)
        clear = margins > 2 * tolerance
        _require(np.array_equal(found.labels[clear], expected.labels[clear]), f"the sweep's labels disagree {where}")


def _require(holds: bool, promise: str) -> None:
    if not holds:
        raise AssertionError(f"{promise[0].upper()}{promise[1:]}.")

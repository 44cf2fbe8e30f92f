"""Cells from the sweeps of foldwise's families."""

from collections.abc import Sequence
from time import perf_counter
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.utils.validation import validate_data

from foldwise.arrays import Matrix, chunks
from foldwise.dropins.folds import Fold
from foldwise.dropins.plan import Group
from foldwise.dropins.priming import prime
from foldwise.dropins.request import Cell, Cells, Request
from foldwise.dropins.route import Declined
from foldwise.engine.dispatch import isolating
from foldwise.engine.sweep import EncodedSplit, Job, Record, Setting
from foldwise.solvers.spread import Spread
from foldwise.workers import Workers

MOST_SPLITS = 50  # in one job, since a sweep may hold a model or the training rows' predictions for each


def solved_cells(request: Request, group: Group, folds: Sequence[Fold], workers: Workers) -> Cells:
    try:
        splits = _encode(request, group, folds)
    except Declined as why:
        return {(position, fold.number): why for position in group.settings for fold in folds}
    if group.facts.family:
        prime(group.facts.family, group.facts.task, splits[0].X.dtype.type)
    whole = group.facts.leaves_one_out_whole and not request.scores_training_rows
    cells: Cells = {}
    for part in chunks(len(folds), len(folds) if whole else MOST_SPLITS):
        job = Job(group.estimator, splits[part], [*group.settings.values()], not request.reader.labels_suffice, workers)
        cells |= _sweep(request, group, job, folds[part])
    return cells


def _sweep(request: Request, group: Group, job: Job, folds: Sequence[Fold]) -> Cells:
    assert group.family is not None
    start, positions = perf_counter(), list(group.settings)
    why = Declined("scikit-learn's own rounding or tolerance decides its answer on these rows")
    cells: Cells = {(position, fold.number): why for position in positions for fold in folds}
    for record in isolating(group.family.solver.sweep, job, range(len(folds)), _repeatable(group, job)):
        fold = folds[record.split]
        cells[positions[record.setting], fold.number] = _read(request, group, job, record, fold)

    done = {key: cell for key, cell in cells.items() if isinstance(cell, Cell)}
    share = (perf_counter() - start - sum(cell.score_time for cell in done.values())) / len(cells)
    return cells | {key: Cell(cell.readings, cell.fit_time + share, cell.score_time) for key, cell in done.items()}


def _repeatable(group: Group, job: Job) -> list[int]:
    """The settings with which the estimator's own arithmetic holds on the job's rows."""
    rounds, stops_short = group.facts.own_arithmetic_rounds, group.facts.stops_short
    if rounds is None and stops_short is None:
        return list(range(len(job.settings)))
    spreads = [Spread.of(job.splits[first].X) for first, *_ in job.sharing_rows()]

    def holds(params: Setting) -> bool:
        if rounds and any(rounds(spread, params) for spread in spreads):
            return False
        return not (stops_short and any(stops_short(split.y_train, params) for split in job.splits))

    return [at for at, params in enumerate(job.params) if holds(params)]


def _read(request: Request, group: Group, job: Job, record: Record, fold: Fold) -> Cell | Declined:
    if record.prediction is None or record.note:
        return Declined(f"the {group.path} {record.note or 'failed'}")
    if record.unsettled:
        return Declined("a range of intercepts is optimal, so rounding decides the labels")
    start, held_out = perf_counter(), len(fold.scored[0])
    whole = record.prediction
    parts = [whole[:held_out], whole[held_out:]] if request.scores_training_rows else [whole]
    if group.facts.score_rests_on_rounding(job, record, parts[0]):
        return Declined("the solver's rounding decides the score")
    try:
        readings = [
            request.reader.of_prediction(group.estimator, part, fold.labels, rows)
            for part, rows in zip(parts, fold.scored, strict=True)
        ]
    except Exception as error:
        return Declined(f"scoring raised {type(error).__name__}")
    return Cell(readings, fold.seconds, perf_counter() - start)


def _encode(request: Request, group: Group, folds: Sequence[Fold]) -> list[EncodedSplit]:
    numbers, checker = request.labels.numbers, clone(group.estimator)
    if folds[0].transformed is None:
        X = _matrix(checker, group, request.X)  # one matrix for all, so that the sweep can share its distances
        return [EncodedSplit(X, numbers, fold.train, np.concatenate(fold.scored)) for fold in folds]
    splits = []
    for fold in folds:
        parts = [_matrix(checker, group, table, reset=not at) for at, table in enumerate(fold.tables())]
        rows = (fold.train, *fold.scored)
        if [part.shape[0] for part in parts] != [len(each) for each in rows]:
            raise Declined("an earlier step changed the number of rows")
        X = sp.vstack(parts, "csr") if any(map(sp.issparse, parts)) else np.vstack(parts)
        train, test = np.split(np.arange(X.shape[0]), [len(fold.train)])
        splits.append(EncodedSplit(X, numbers[np.concatenate(rows)], train, test))
    return splits


def _matrix(checker: Any, group: Group, table: Any, *, reset: bool = True) -> Matrix:
    assert group.family is not None
    sparse = group.family.view.sparse and group.facts.takes_sparse
    rules = {"accept_sparse": "csr" if sparse else False, "accept_large_sparse": False, "order": "C"}
    try:
        X = validate_data(checker, table, reset=reset, dtype=[np.float64, np.float32], **rules)
    except (TypeError, ValueError) as error:
        raise Declined(f"the {group.path} cannot take these rows") from error
    if X.dtype == np.float32 and not group.facts.takes_float32:
        raise Declined(f"{type(group.estimator).__name__} solves float32 rows in float32")
    return X

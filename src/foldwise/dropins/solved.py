"""Cells from the sweeps of foldwise's families."""

from collections.abc import Sequence
from time import perf_counter
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.utils.validation import validate_data

from foldwise.arrays import Matrix, chunks
from foldwise.dropins.call import Call, Cell, Cells, cell
from foldwise.dropins.folds import Fold
from foldwise.dropins.plan import Group
from foldwise.dropins.rounding import rests_on_rounding
from foldwise.dropins.route import Declined
from foldwise.dropins.scoring import reads_labels_only, scoring
from foldwise.engine.dispatch import isolating
from foldwise.engine.family import Family
from foldwise.engine.sweep import EncodedSplit, Job, Record
from foldwise.workers import Workers

MOST_SPLITS = 50  # in one job, since a sweep may hold a model or the training rows' predictions for each
CLOSED_FORMS = ("ridge", "knn")  # these take leave-one-out whole


def solved_cells(call: Call, group: Group, folds: Sequence[Fold], workers: Workers) -> Cells:
    family = group.family
    assert family is not None
    try:
        splits = _encode(call, group.estimator, family, folds)
    except Declined as why:
        return {(position, fold.number): why for position in group.settings for fold in folds}
    whole = family.name in CLOSED_FORMS and not call.train_scores
    cells: Cells = {}
    for part in chunks(len(folds), len(folds) if whole else MOST_SPLITS):
        job = Job(
            group.estimator, splits[part], [*group.settings.values()], not reads_labels_only(call.scorer), workers
        )
        cells |= _sweep(call, family, job, list(group.settings), folds[part])
    return cells


def _sweep(call: Call, family: Family, job: Job, positions: Sequence[int], folds: Sequence[Fold]) -> Cells:
    score, start = scoring(call, job.estimator), perf_counter()

    def reduce(record: Record) -> Cell | Declined:
        if record.prediction is None or record.note:
            return Declined(f"the {family.name} sweep {record.note or 'failed'}")
        if record.unsettled:
            return Declined("a range of intercepts is optimal, so rounding decides the labels")
        fold, start = folds[record.split], perf_counter()
        parts = slice(len(fold.scored[0])), slice(len(fold.scored[0]), None)
        if family.name == "svm" and rests_on_rounding(job, record, record.prediction[parts[0]]):
            return Declined("the solver's rounding decides the score")
        try:
            scores = [score(record.prediction[part], rows) for part, rows in zip(parts, fold.scored, strict=False)]
        except Exception as error:
            return Declined(f"scoring raised {type(error).__name__}")
        return cell(scores, fold.seconds, perf_counter() - start)

    records = isolating(family.solver.sweep, job, range(len(folds)), range(len(positions)))
    cells = {(positions[record.setting], folds[record.split].number): reduce(record) for record in records}
    done = [each for each in cells.values() if not isinstance(each, Declined)]
    share = (perf_counter() - start - sum(each["score_time"] for each in done)) / len(cells)
    for each in done:
        each["fit_time"] += share
    return cells


def _encode(call: Call, estimator: Any, family: Family, folds: Sequence[Fold]) -> list[EncodedSplit]:
    numbers, checker = call.labels[1], clone(estimator)
    if folds[0].transformed is None:
        X = _matrix(checker, family, call.X)  # one matrix for all, so that the sweep can share its distances
        return [EncodedSplit(X, numbers, fold.train, np.concatenate(fold.scored)) for fold in folds]
    splits = []
    for fold in folds:
        parts = [_matrix(checker, family, table, reset=not at) for at, table in enumerate(fold.tables())]
        rows = (fold.train, *fold.scored)
        if [part.shape[0] for part in parts] != [len(each) for each in rows]:
            raise Declined("an earlier step changed the number of rows")
        X = sp.vstack(parts, "csr") if any(map(sp.issparse, parts)) else np.vstack(parts)
        train, test = np.split(np.arange(X.shape[0]), [len(fold.train)])
        splits.append(EncodedSplit(X, numbers[np.concatenate(rows)], train, test))
    return splits


def _matrix(checker: Any, family: Family, table: Any, *, reset: bool = True) -> Matrix:
    rules = {"accept_sparse": family.view.sparse and "csr", "accept_large_sparse": False, "order": "C"}
    try:
        X = validate_data(checker, table, reset=reset, dtype=[np.float64, np.float32], **rules)
    except (TypeError, ValueError) as error:
        raise Declined(f"the {family.name} sweep cannot take these rows") from error
    if family.name == "ridge" and X.dtype == np.float32:
        raise Declined("scikit-learn solves ridge on float32 rows in float32")
    return X

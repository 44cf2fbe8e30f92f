"""What a report tells of the winner beyond its stored predictions. It is worked out after every choice is made."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from time import monotonic
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import clone

from foldwise.arrays import Array, Prediction, dense
from foldwise.data.dataset import Dataset
from foldwise.data.features import Features
from foldwise.data.reading.containers import given_column
from foldwise.engine.family import Family
from foldwise.engine.folds import Folds, Split, capped
from foldwise.engine.plain import describe
from foldwise.engine.views import encode
from foldwise.errors import Cancelled
from foldwise.stats.decisions import widen
from foldwise.stats.intervals import Scored
from foldwise.stored import stored
from foldwise.studies.candidates import resolve_family
from foldwise.studies.classifier import TableClassifier
from foldwise.studies.importance import Importance, Trial, importance
from foldwise.studies.nested import Evaluation, training_limit
from foldwise.studies.study import Study
from foldwise.studies.training import Trained, train
from foldwise.workers import Workers, open_workers

Value = TypeVar("Value")

HELD_OUT_ROWS, TRAINING_ROWS, MOST_SPLITS = 1000, 10_000, 5
BUDGET_SHARE, LATE = 0.98, "the budget ran out"
MISTAKES, PICTURES, SHOWN_COLUMNS = 10, 15, 4


@stored("mistakes")
@dataclass(frozen=True)
class Mistakes:
    """The held-out rows that the winner got wrong with the most confidence, worst first."""

    rows: Array  # positions in the table as given
    truth: Array
    answers: Array
    confidence: Array
    cells: dict[str, list[str]]  # the rows' values in a few columns
    images: Array | None  # (rows, height, width)


@stored("epochs")
@dataclass(frozen=True)
class Epochs:
    """A network's chosen setting on one split: its mean loss in each epoch."""

    training: list[float]
    held_out: list[float]
    rows: int


@stored("explanation")
@dataclass(frozen=True)
class Explanation:
    mistakes: Mistakes
    importance: Importance | str  # or why there is none
    epochs: dict[str, Epochs | str] = field(default_factory=dict)


@dataclass(frozen=True)
class Evidence:
    """All that an explanation is made from. It refers to the study's arrays, and copies none."""

    data: Dataset
    test: Dataset | None
    folds: Folds
    answers: Scored  # the winner's
    winner: TableClassifier
    networks: Mapping[str, tuple[str, dict[str, Any]]]  # name -> family and chosen setting
    deadline: float | None

    @classmethod
    def of(
        cls, study: Study, scored: Dataset, answers: Scored, winner: TableClassifier, ran: Mapping[str, Evaluation]
    ) -> Self:
        families = {name: each.candidate.family for name, each in ran.items()}
        networks = {name: (each.name, dict(ran[name].setting)) for name, each in families.items() if _is_network(each)}
        test = None if scored is study.data else scored
        return cls(study.data, test, study.folds, answers, winner, networks, study.deadline(BUDGET_SHARE))

    @property
    def scored(self) -> Dataset:
        return self.data if self.test is None else self.test

    def explain(self) -> Explanation:
        found = self._attempt(self._importance)
        epochs = {name: self._attempt(partial(self._epochs, *each)) for name, each in self.networks.items()}
        return Explanation(self._mistakes(found), found, epochs)

    def _attempt(self, work: Callable[[Workers], Value]) -> Value | str:
        """The study has its result by now, and no failure here may cost it that."""
        if self.deadline is not None and monotonic() > self.deadline:
            return LATE
        try:
            with open_workers(self.winner.n_jobs) as workers:
                return workers.watch(lambda: work(workers), self.deadline)
        except Cancelled:
            return LATE
        except Exception as error:
            return describe(error)

    def _splits(self) -> list[Split]:
        """Those of one repeat that train on the most rows, until half of `HELD_OUT_ROWS` are held out."""
        folds, y = self.folds, self.data.y
        scored = [each.split for each in folds.outer if each.repeat == 0 and folds.kind != "leave-one-out"]
        splits = sorted(scored or folds.final, key=lambda split: -len(split.train))[:MOST_SPLITS]
        enough = 1 + np.searchsorted(np.cumsum([len(split.test) for split in splits]), HELD_OUT_ROWS / 2)
        return [Split(capped(s.train, y, TRAINING_ROWS), capped(s.test, y, HELD_OUT_ROWS)) for s in splits[:enough]]

    def _importance(self, workers: Workers) -> Importance:
        winner, data = self.winner, self.data
        family = resolve_family(winner.model, winner.seed)

        def trial(trained: Trained, rows: Array) -> Trial:
            def predict(features: Features, raw: Any) -> Prediction:
                workers.check()
                answers = trained.predict(features, raw, workers)
                return widen(answers, np.arange(len(data.classes)), self.answers.metric.classes)

            return Trial(predict, rows, trained.encoder is None)

        def refitted(split: Split) -> Trial:
            rows, decision = capped(split.train, data.y, training_limit(family)), winner.trained_.decision
            return trial(train(data, rows, family, winner.settings or {}, decision, workers), split.test)

        if self.test is None:
            trials = workers.map(refitted, self._splits())
        else:
            trials = [trial(winner.trained_, capped(np.arange(len(self.test.y)), self.test.y, HELD_OUT_ROWS))]
        return importance(replace(self.scored, image=data.image), trials, self.answers.metric, winner.seed, workers)

    def _epochs(self, name: str, setting: dict[str, Any], workers: Workers) -> Epochs:
        from foldwise.families._network import train_members

        family, split, data = resolve_family(name, self.winner.seed), self._splits()[0], self.data
        encoder, encoded = encode(data, family.view, split.train, split.train[:0])
        X, y = encoded.X_train, encoded.y_train
        assert encoder is not None
        classes = np.unique(data.y[split.train])
        test = split.test[np.isin(data.y[split.test], classes)]
        watched = dense(encoder(data.features[test])), np.searchsorted(classes, data.y[test])
        network = clone(family.estimator).set_params(**setting)
        member = network.member(*network.samples(X, y, classes, watched), keep_losses=True)
        [outcome] = train_members([member], workers, network.device)
        return Epochs(outcome.losses, outcome.validation_losses, len(split.train))

    def _mistakes(self, found: Importance | str) -> Mistakes:
        data, image, firsts = self.scored, self.data.image, self.answers.held_out.firsts
        answers, truth = self.answers.prediction[firsts], self.answers.held_out.y[firsts]
        confidence = self.winner.calibration_(answers)[np.arange(len(firsts)), answers.labels]
        wrong = np.flatnonzero(answers.labels != truth)
        worst = wrong[np.argsort(-confidence[wrong], kind="stable")][: PICTURES if image else MISTAKES]
        rows = self.answers.held_out.rows[firsts][worst]
        images = dense(data.features.numbers[rows]).reshape(len(rows), *image) if image else None
        cells = {} if image else {name: _cells(data, name, rows) for name in _telling(data, found)}
        return Mistakes(data.source_rows[rows], truth[worst], answers.labels[worst], confidence[worst], cells, images)


def _is_network(family: Family) -> bool:
    return family.view.form != "raw" and hasattr(family.estimator, "member")


def _telling(data: Dataset, found: Importance | str) -> Sequence[str]:
    if isinstance(found, str):
        return data.schema.names[:SHOWN_COLUMNS]
    return [found.names[at] for at in np.argsort(-found.falls[:, 0], kind="stable")[:SHOWN_COLUMNS]]


def _cells(data: Dataset, name: str, rows: Array) -> list[str]:
    values = given_column(data.raw, data.schema.names.index(name))[rows]
    return [
        "" if pd.isna(each) else f"{each:g}" if isinstance(each, float | np.floating) else str(each) for each in values
    ]

"""Run candidates through nested cross-validation within the budget, and fit and time what they choose."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from foldwise.arrays import Prediction
from foldwise.engine.folds import Split, capped
from foldwise.engine.plain import describe
from foldwise.engine.plan import Candidate, Request
from foldwise.engine.runner import Runner
from foldwise.errors import Cancelled
from foldwise.stats.calibration import Calibration, calibrate
from foldwise.studies.classifier import TableClassifier
from foldwise.studies.nested import Evaluation, Failed, Search, training_limit
from foldwise.studies.study import Study
from foldwise.studies.training import Trained, seconds_per_row, timed, train

SEARCH_SHARE, CALIBRATION_SHARE = 0.88, 0.95  # of a budget; the rest is for statistics and saving
CALIBRATION_ROWS = 5000


@dataclass
class Contest:
    study: Study
    search: Callable[[Runner, Candidate], Search] = Search
    evaluations: dict[str, Evaluation] = field(default_factory=dict)
    times: dict[str, tuple[float, float]] = field(default_factory=dict)  # to fit, and to predict one row
    failures: dict[str, str] = field(default_factory=dict)
    _trained: dict[str, Trained] = field(default_factory=dict)

    def run(self, candidates: Sequence[Candidate]) -> None:
        """A candidate that is in neither `times` nor `failures` afterwards did not fit in the budget."""
        folds, deadline = self.study.folds, self.study.deadline(SEARCH_SHARE)
        fits = len({split.train_key for split in folds.splits})
        self.study.progress.expect({each.name: each.family.cost for each in candidates}, fits + 1)

        def work(runner: Runner) -> None:
            # Side by side, candidates keep every core busy. Under a budget each must finish before the next.
            for together in [candidates] if deadline is None else [[each] for each in candidates]:
                runner.side_by_side(lambda candidate: self._evaluate(runner, candidate), together)
                for candidate in together:
                    self._time(runner, candidate.name)

        with suppress(Cancelled):
            self.study.run(work, deadline)

    def _evaluate(self, runner: Runner, candidate: Candidate) -> None:
        try:
            self.evaluations[candidate.name] = self.search(runner, candidate).evaluate(self.study.folds)
        except Failed as failure:
            self.failures[candidate.name] = str(failure)

    def _time(self, runner: Runner, name: str) -> None:
        """The chosen model alone, with nothing else running."""

        def measure() -> tuple[float, float] | str:
            try:
                self._trained[name], seconds = timed(lambda: self._train(runner, name))
                return seconds, seconds_per_row(self._trained[name], self.study.data, runner.workers)
            except Exception as error:
                return describe(error)

        if name in self.evaluations:
            filed = runner.key(self.evaluations[name].candidate)
            times = runner.remember(filed and [filed, "times"], measure, lambda done: isinstance(done, tuple))
            runner.workers.check()
            if isinstance(times, str):
                self.failures[name] = times
            else:
                self.times[name] = times
        self.study.progress.finish(name)

    def _train(self, runner: Runner, name: str) -> Trained:
        data, evaluation = self.study.data, self.evaluations[name]
        family = evaluation.candidate.family
        rows = capped(np.arange(len(data.y)), data.y, training_limit(family))
        return train(data, rows, family, evaluation.setting, evaluation.decision, runner.workers)

    def trained(self, name: str) -> Trained:
        """The family's chosen setting, fitted to all the rows."""
        if name not in self._trained:  # its times were stored by an earlier run
            self._trained[name] = self.study.run(lambda runner: self._train(runner, name))
        return self._trained[name]

    def deliver(self, name: str) -> TableClassifier:
        data, evaluation = self.study.data, self.evaluations[name]
        estimator = TableClassifier.of(evaluation, self.study)
        return estimator.adopt(data.schema, data.classes, self.trained(name), self._calibration(evaluation))

    def _calibration(self, evaluation: Evaluation) -> Calibration:
        """From the chosen setting's held-out predictions, or the outer folds' if the budget ends first."""
        study, metric = self.study, self.study.metric

        def held_out(runner: Runner) -> list[tuple[Split, Prediction]]:
            search, setting = (
                Search(runner, evaluation.candidate, evaluation.results),
                evaluation.final.setting,
            )
            splits = [search.for_training(split) for split in _enough(study.folds.final)]
            search.run([Request(split, setting, keep=True) for split in splits])
            kept = (split for split in splits if (split.key, setting) in search.results.predictions)
            return [(split, search.decided(split, evaluation.final)) for split in kept]

        y = prediction = None
        with suppress(Cancelled):
            if pairs := study.run(held_out, study.deadline(CALIBRATION_SHARE)):
                y = study.data.y[np.concatenate([split.test for split, _ in pairs])]
                prediction = Prediction.join([each for _, each in pairs])
        if y is None and evaluation.prediction is not None:
            y = study.data.y[np.concatenate([each.split.test for each in study.folds.outer])]
            prediction = evaluation.prediction
        if y is None or prediction is None:
            return Calibration(metric.classes)
        return calibrate(y, prediction, metric.classes, offsets=metric.rebalances)


def _enough(splits: Sequence[Split]) -> Sequence[Split]:
    """Up to five splits, and no more than it takes to hold out `CALIBRATION_ROWS`."""
    return splits[: min(5, 1 + int(np.searchsorted(np.cumsum([len(s.test) for s in splits]), CALIBRATION_ROWS)))]

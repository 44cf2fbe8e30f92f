"""Work through a learning curve, size by size."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from foldwise.arrays import Rows
from foldwise.data.dataset import Dataset
from foldwise.data.sample import take_rows
from foldwise.engine.dealing import Dealer
from foldwise.engine.folds import Folds, Split
from foldwise.engine.plan import Candidate
from foldwise.engine.runner import Runner
from foldwise.engine.schemes import search_only
from foldwise.engine.views import Views
from foldwise.errors import Cancelled, InputError, NothingRan
from foldwise.sklearn_private import _safe_indexing
from foldwise.studies import held_out, subsets
from foldwise.studies.candidates import choose_candidates
from foldwise.studies.curve_points import Point, measure
from foldwise.studies.curve_summary import Points
from foldwise.studies.nested import Evaluation, Failed, Search
from foldwise.studies.study import Study


@dataclass
class CurveRun:
    """One learning curve's rows, folds and candidates, and the points measured so far."""

    study: Study
    models: Any
    given_sizes: Any
    repeats: int
    twin: bool
    evaluations: dict[tuple[str, int], Evaluation] = field(default_factory=dict)  # the first repeat's
    points: dict[int, dict[str, list[Point | str]]] = field(default_factory=lambda: defaultdict(dict))

    def dealer(self, *key: int, rows: Rows | slice = slice(None)) -> Dealer:
        """Each use has its own randomness, so that adding a size changes no other."""
        data = self.study.data
        groups, time = (None if each is None else each[rows] for each in (data.groups, data.time))
        return Dealer(data.y[rows], groups, time, np.random.default_rng([self.study.seed, *key]))

    @cached_property
    def split(self) -> Split:
        if self.study.test is None:
            return subsets.hold_out(self.dealer())
        return Split(np.arange(len(self.study.data.y)), np.empty(0, np.intp))

    @cached_property
    def test(self) -> Dataset:
        test = take_rows(self.study.data, self.split.test) if self.study.test is None else self.study.read_test()
        held_out.check_scorable(held_out.of_test(test), self.study.metric)
        return test

    @cached_property
    def sizes(self) -> list[int]:
        return subsets.choose_sizes(self.given_sizes, len(self.split.train), len(self.study.data.classes))

    @cached_property
    def subsets(self) -> list[dict[int, Rows]]:
        if self.repeats > 1 and self.study.data.time is not None:
            raise InputError("In time order a size has one subset, the latest rows. Leave out --repeats.")
        drawn = (subsets.nested_subsets(self.dealer(1, r), self.split.train, self.sizes) for r in range(self.repeats))
        return [dict(zip(self.sizes, each, strict=True)) for each in drawn]

    @cached_property
    def folds(self) -> list[dict[int, Folds]]:
        return [{size: self._folds(r, rows) for size, rows in each.items()} for r, each in enumerate(self.subsets)]

    def _folds(self, repeat: int, rows: Rows) -> Folds:
        dealer, raw = self.dealer(2, repeat, len(rows), rows=rows), _safe_indexing(self.study.data.raw, rows)
        folds = search_only(dealer, self.study.options.protocol.cv, 1, raw)
        return replace(folds, final=tuple(Split(rows[split.train], rows[split.test]) for split in folds.final))

    @property
    def description(self) -> str:
        tuned = self.folds[0][self.sizes[-1]].description
        return tuned if self.study.test is not None else tuned.replace("separate test", "held-out")

    @cached_property
    def candidates(self) -> dict[int, tuple[list[Candidate], dict[str, str]]]:
        """Each size's candidates, with no cap on rows, and the families that cannot run there."""
        chosen = {}
        for size in self.sizes:
            found, skipped = choose_candidates(self.models, replace(self.study.shape, rows=size), self.study.seed)
            chosen[size] = (
                [
                    replace(each, family=replace(each.family, can=replace(each.family.can, max_rows=None)))
                    for each in found
                ],
                skipped,
            )
        return chosen

    @property
    def contents(self) -> dict[str, Any]:
        """For the run folder, which lets a later run add sizes and families."""
        tuning = {size: [s.key for folds in self.folds for s in folds[size].final] for size in self.sizes}
        return {
            f"{each.name} at {size} rows": (each.recipe, tuning[size])
            for size in self.sizes
            for each in self.candidates[size][0]
        }

    def go(self) -> None:
        """Small sizes first. Under a budget, a family gets all its repeats before the next begins."""
        study, deadline = self.study, self.study.deadline(0.93)
        costs = {_label(c, size): c.family.cost * size for size in self.sizes for c in self.candidates[size][0]}
        study.progress.expect(costs, self.repeats * len(self.folds[0][self.sizes[-1]].final) + 1)

        def work(runner: Runner) -> None:
            for size in self.sizes:
                fresh, candidates = replace(runner, views=Views(study.data)), self.candidates[size][0]
                for together in [candidates] if deadline is None else [[each] for each in candidates]:
                    self._points(fresh, together, size)

        with suppress(Cancelled):
            study.run(work, deadline)

    def _points(self, runner: Runner, candidates: list[Candidate], size: int) -> None:
        def tune(work: tuple[Candidate, int]) -> Evaluation | str:
            candidate, repeat = work
            counted = replace(runner, advance=lambda _, sweeps: runner.advance(_label(candidate, size), sweeps))
            try:
                return Search(counted, candidate).evaluate(self.folds[repeat][size])
            except Failed as failure:
                return str(failure)

        tuned = iter(runner.side_by_side(tune, product(candidates, range(self.repeats))))
        for candidate in candidates:
            points: list[Point | str] = []
            for subset, each in zip(self.subsets, tuned, strict=False):
                if isinstance(each, Evaluation):
                    self.evaluations.setdefault((candidate.name, size), each)
                    points.append(measure(runner, each, subset[size], self.test, twin=self.twin))
                else:
                    points.append(each)
            self.points[size][candidate.name] = points
            self.study.progress.finish(_label(candidate, size))

    def summary(self) -> dict[str, Any]:
        study, skipped = self.study, dict[str, str]()
        for size in reversed(self.sizes):
            candidates, unfit = self.candidates[size]
            late = [each.name for each in candidates if each.name not in self.points.get(size, ())]
            skipped |= unfit | dict.fromkeys(late, f"the budget ran out at {size:,} rows")
        metric = replace(study.metric, classes=len(self.test.classes))
        points = Points(held_out.of_test(self.test), metric, {size: dict(each) for size, each in self.points.items()})
        records = list(points.records())
        if all(record["failure"] for record in records):
            raise NothingRan.of({record["model"]: record["failure"] for record in records} | skipped)
        findings = (*study.data.findings, *(() if study.test is None else self.test.findings))
        return study.summary() | {
            "test_rows": len(self.test.y),
            "repeats": self.repeats,
            "curve": records,
            "overtakings": list(points.overtakings()),
            "skipped": skipped,
            "findings": [finding.summary() for finding in findings],
        }


def _label(candidate: Candidate, size: int) -> str:
    return f"{candidate.name}, {size:,} rows"

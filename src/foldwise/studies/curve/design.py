"""The design of a learning curve: its test rows, and for each size its subsets, their folds and the lineup."""

from dataclasses import dataclass, replace
from typing import Any

from foldwise.arrays import Rows
from foldwise.errors import InputError
from foldwise.problem.folds import Folds, Split
from foldwise.problem.problem import Problem
from foldwise.problem.schemes import search_only
from foldwise.selection.lineup import Lineup, line_up, uncapped
from foldwise.sklearn_private import _safe_indexing
from foldwise.studies.curve.subsets import choose_sizes, hold_out, nested_subsets
from foldwise.studies.options import Options
from foldwise.studies.setup import shape

MOST_REPEATS = 100


@dataclass(frozen=True)
class Subset:
    rows: Rows
    folds: Folds  # that tune on them


@dataclass(frozen=True)
class Size:
    rows: int
    subsets: list[Subset]  # one for each repeat
    lineup: Lineup

    def label(self, name: str) -> str:
        return f"{name}, {self.rows:,} rows"


@dataclass(frozen=True)
class Design:
    held_out: Rows | None  # the test rows, unless they come separately
    sizes: list[Size]  # smallest first

    @property
    def folds(self) -> Folds:
        """For the summary. Each subset has folds of its own."""
        tuned = self.sizes[-1].subsets[0].folds.description
        return Folds((), (), "single", tuned if self.held_out is None else tuned.replace("separate test", "held-out"))

    @property
    def contents(self) -> dict[str, object]:
        """For the run folder, which lets a later run add sizes and families."""
        return {
            f"{entry.name} at {size.rows} rows": (
                entry.contents,
                [s.key for one in size.subsets for s in one.folds.final],
            )
            for size in self.sizes
            for entry in size.lineup.entries
        }


def design_curve(problem: Problem, models: Any, sizes: Any, options: Options) -> Design:
    repeats = 1 if options.protocol.repeats is None else options.protocol.repeats
    if not 1 <= repeats <= MOST_REPEATS:
        raise InputError(f"--repeats must be from 1 to {MOST_REPEATS}, not {repeats}.")
    if repeats > 1 and problem.data.time is not None:
        raise InputError("In time order a size has one subset, the latest rows. Leave out --repeats.")
    split = hold_out(problem.dealer()) if options.test is None else None
    pool = problem.rows if split is None else split.train
    counts = choose_sizes(sizes, len(pool), len(problem.data.classes))
    # Each use of the dealer has its own randomness, so that adding a size changes no other.
    drawn = [nested_subsets(problem.dealer(1, repeat), pool, counts) for repeat in range(repeats)]
    designed = []
    for at, count in enumerate(counts):
        subsets = [_subset(problem, own[at], repeat, options) for repeat, own in enumerate(drawn)]
        designed.append(Size(count, subsets, _lineup(problem, models, count, options)))
    return Design(None if split is None else split.test, designed)


def _subset(problem: Problem, rows: Rows, repeat: int, options: Options) -> Subset:
    dealer, raw = problem.dealer(2, repeat, len(rows), rows=rows), _safe_indexing(problem.data.raw, rows)
    folds = search_only(dealer, options.protocol.cv, 1, raw)
    return Subset(rows, replace(folds, final=tuple(Split(rows[each.train], rows[each.test]) for each in folds.final)))


def _lineup(problem: Problem, models: Any, rows: int, options: Options) -> Lineup:
    """A size means that many rows, so no family is capped."""
    lineup = line_up(models, replace(shape(problem), rows=rows), problem.seed, options.protocol.trials)
    named = lineup.ensemble is not None and models not in (None, "all", ["all"])
    skipped = lineup.skipped | ({str(lineup.ensemble): "a curve follows single families"} if named else {})
    return Lineup([uncapped(entry) for entry in lineup.entries], None, skipped)

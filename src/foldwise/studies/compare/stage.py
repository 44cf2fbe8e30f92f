"""The policies that take entries to the end, and tell the live leaderboard how each did."""

from collections.abc import Sequence

from foldwise.engine.policy import Policy
from foldwise.failure import Failure
from foldwise.problem.held_out import of_folds
from foldwise.problem.problem import Problem
from foldwise.selection.contest import Finalist, alone, contend, scored_rows
from foldwise.selection.lineup import Entry
from foldwise.selection.search import Searcher
from foldwise.stats.intervals import Interval, Scored
from foldwise.studies.run import Run

type Outcomes = dict[str, Finalist | Failure]


def contests(
    run: Run, problem: Problem, entries: Sequence[Entry], searcher: Searcher
) -> dict[str, Policy[Finalist | Failure]]:
    progress = run.options.progress

    def announced(entry: Entry) -> Policy[Finalist | Failure]:
        outcome = yield from contend(problem, entry, searcher)
        if progress.wants_scores and isinstance(outcome, Finalist):
            progress.scored(entry.name, _score(problem, outcome), scored_rows(problem, outcome))
        return outcome

    fits = len({split.train_key for split in problem.folds.splits})
    progress.expect({entry.name: entry.family.cost for entry in entries}, fits + 1)
    return {entry.name: announced(entry) for entry in entries}


def _score(problem: Problem, finalist: Finalist) -> Interval | float:
    """Separate test rows stay unread until every choice is made."""
    if (prediction := alone(finalist).prediction) is None:
        return finalist.evaluation.final.score
    return Scored(of_folds(problem.data, problem.folds), problem.target.metric, prediction).interval()

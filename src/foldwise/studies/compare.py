"""Tune every family under nested cross-validation, rank them, and deliver the winner."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from foldwise import stored
from foldwise.arrays import Prediction
from foldwise.data.dataset import Dataset
from foldwise.data.finding import Finding
from foldwise.engine.plan import Candidate
from foldwise.errors import NothingRan
from foldwise.stats.decisions import widen
from foldwise.stats.intervals import Scored
from foldwise.studies import held_out
from foldwise.studies.candidates import choose_candidates, make_candidate
from foldwise.studies.comparison import DETAILS, Comparison, Details, GridScores
from foldwise.studies.contest import Contest
from foldwise.studies.explanation import Evidence
from foldwise.studies.findings import result_findings
from foldwise.studies.nested import Evaluation
from foldwise.studies.result import concluding
from foldwise.studies.saving import WINNER, dump_winner, plain_values
from foldwise.studies.standings import Standings
from foldwise.studies.study import Study

Kind = TypeVar("Kind", bound=Comparison)

YARDSTICK = ""  # the baseline's name when it was not asked for: it still runs, for the verdict


@concluding
def compare(X: Any, y: Any = None, *, models: Any = None, **options: Any) -> Comparison:
    """Find which classifier is best for a table, with which settings, and whether its lead is real.

    Parameters
    ----------
    X : array, DataFrame, sparse matrix, path or bundled name
        The table, of shape (rows, columns). It may hold numbers, categories, dates and gaps.
    y : array of shape (rows,), optional
        The labels. Without them, name a column of `X` as `target`.
    models : list or dict, optional
        Family names, or "all". A dict maps your own names to a family's name or a scikit-learn classifier,
        either of them alone or paired with a grid.
    **options
        The command's options under the same names: `metric`, `positive`, `cv`, `repeats`, `seed`, `test`,
        `jobs`, `budget`, `out`, `device`, `scheduler`, `target`, `features`, `drop`, `keep`, `groups`,
        `group_pattern`, `time`, `rows`, and those that say how a file is read. Here `cv` can also be a
        scikit-learn splitter, `groups` and `time` arrays, `scheduler` a Dask client, and `test` a pair
        `(X_test, y_test)`.

    Examples
    --------
    >>> result = compare("iris", models=["lda", "knn"])
    >>> result.best_estimator_.predict([[5.0, 3.4, 1.5, 0.2]]).tolist()
    ['setosa']
    """
    study = Study.of("compare", X, y, options)
    candidates, skipped = choose_candidates(models, study.shape, study.seed)
    contents = {each.name: each.recipe for each in candidates}
    return stored_comparison(study, contents, lambda: run_comparison(Contest(study), candidates, skipped))


def stored_comparison(study: Study, contents: dict[str, Any], run: Callable[[], Kind]) -> Kind:
    """Call `run` while holding the run folder, and save its result there."""
    if study.folds.outer:
        held_out.check_scorable(held_out.of_folds(study.data, study.folds), study.metric)
    with study.stored(contents):
        result = run()
        if study.folder is not None:
            winner, findings = dump_winner(result.best_estimator_)
            result._summary["findings"] += [finding.summary() for finding in findings]
            study.folder.save(result.summary(), {DETAILS: stored.dumps(result.details), WINNER: winner})
    return result


def run_comparison(contest: Contest, candidates: Sequence[Candidate], skipped: dict[str, str]) -> Comparison:
    study = contest.study
    baseline = next((each.name for each in candidates if each.family.name == "baseline"), YARDSTICK)
    extra = [make_candidate(YARDSTICK, "baseline", study.shape, study.seed)] * (baseline == YARDSTICK)
    contest.run([*extra, *candidates])

    ran = [each.name for each in candidates if each.name in contest.times]
    failures = {each.name: contest.failures[each.name] for each in candidates if each.name in contest.failures}
    skipped = skipped | {each.name: "the budget ran out" for each in candidates if each.name not in {*ran, *failures}}
    if not ran or (ran == [baseline] and (failures or skipped)):
        raise NothingRan.of(failures | skipped)

    evaluations = {name: contest.evaluations[name] for name in ran}
    # On a single test set there is no second level to absorb a lucky pick, so the tuning scores choose.
    chosen = max(ran, key=lambda name: evaluations[name].final.score) if study.folds.kind == "single" else None
    winner = contest.deliver(chosen) if chosen is not None else None
    scored_rows = study.data if study.test is None else study.read_test()
    standings = _standings(contest, scored_rows, ran, baseline)
    chosen = standings.ranking[0] if chosen is None else chosen

    predictions = {name: standings.scored[name].prediction for name in standings.ranking}
    findings: list[Finding] = [
        *study.data.findings,
        *(scored_rows.findings if study.test is not None else ()),
    ]
    findings += result_findings(evaluations, predictions, standings.tied)
    summary = study.summary() | {
        "leaderboard": standings.leaderboard(failures),
        "winner": standings.winner(chosen),
        "baseline": standings.against_baseline(),
        "skipped": skipped,
        "findings": [finding.summary() for finding in findings],
    }
    grids = {name: _grid_scores(each) for name, each in evaluations.items()}
    winner = contest.deliver(chosen) if winner is None else winner
    labels = plain_values(scored_rows.classes)
    details = Details(standings.held_out, predictions, grids, labels, scored_rows.source_rows, winner.calibration_)
    evidence = Evidence.of(study, scored_rows, standings.scored[chosen], winner, evaluations)
    return Comparison(summary, details, winner, study.folder.path if study.folder else None, evidence)


def _grid_scores(evaluation: Evaluation) -> GridScores:
    tried = list(evaluation.rounds)
    settings = plain_values([evaluation.candidate.settings[at] for at in tried])
    return GridScores(settings, evaluation.means[tried], tried.index(evaluation.final.setting))


def _standings(contest: Contest, rows: Dataset, ran: list[str], baseline: str) -> Standings:
    study = contest.study
    metric = replace(study.metric, classes=len(rows.classes))  # a test file may bring classes of its own
    entries = held_out.of_folds(rows, study.folds) if study.test is None else held_out.of_test(rows)
    held_out.check_scorable(entries, metric)

    def answers(name: str) -> Prediction:
        if (prediction := contest.evaluations[name].prediction) is not None:
            return prediction
        trained = contest.trained(name)
        prediction = study.run(lambda runner: trained.predict(rows.features, rows.raw, runner.workers))
        return widen(prediction, np.arange(study.metric.classes), metric.classes)

    scored = {name: Scored(entries, metric, answers(name)) for name in dict.fromkeys([*ran, baseline])}
    return Standings(contest, entries, {name: scored[name] for name in ran}, scored[baseline])

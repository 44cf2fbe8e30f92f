"""Tune every family under nested cross-validation, mix them, rank them, and deliver the winner."""

from typing import Any, Unpack

from foldwise.solvers.compilers import compiling_side_by_side
from foldwise.studies.call import call_text
from foldwise.studies.compare.delivery import deliver
from foldwise.studies.compare.field import run_lineup
from foldwise.studies.compare.judging import judge
from foldwise.studies.compare.permutation import permutation_test
from foldwise.studies.compare.result import Comparison
from foldwise.studies.keywords import StudyKeywords, spelt_out
from foldwise.studies.options import Options
from foldwise.studies.run import open_run
from foldwise.studies.setup import lineup_for, read_problem, with_folds
from foldwise.workers import thread_count


def run_compare(X: Any, y: Any, models: Any, options: Options) -> Comparison:
    problem = with_folds(read_problem(X, y, options), options)
    lineup = lineup_for(problem, models, options)
    compilers = min(thread_count(options.running.jobs), len(lineup.entries))
    with compiling_side_by_side(compilers), open_run("compare", problem, lineup.contents, options) as run:
        field = run_lineup(run, problem, lineup)
        judgement = judge(run, problem, field)
        return deliver(Comparison, run, problem, field, judgement, permutation_test(run, problem, lineup, judgement))


@spelt_out
def compare(X: Any, y: Any = None, *, models: Any = None, **options: Unpack[StudyKeywords]) -> Comparison:
    """Find which model is best for a table, with which settings, and whether its lead is real.

    Parameters
    ----------
    X : array, DataFrame, sparse matrix, path or bundled name
        The table, of shape (rows, columns). It may hold numbers, categories, dates, text and gaps.
    y : array of shape (rows,), optional
        The classes or numbers to predict. Without them, name a column of `X` as `target`.
    models : list or dict, optional
        Family names, or "all". A dict maps your own names to a family's name, a `Family` or a scikit-learn
        estimator, any of them alone or paired with a grid. "ensemble" mixes the others.
    **options
        The command's options under the same names, with underscores. Here `cv` can also be a scikit-learn
        splitter, `metric` a list that may hold scorers, `cost` and `at_least` dicts, `groups`, `time` and
        `weights` arrays, `scheduler` a Dask client, and `test` a pair `(X_test, y_test)`.

    Examples
    --------
    >>> result = compare("iris", models=["lda", "knn"])
    >>> result.best_estimator_.predict([[5.0, 3.4, 1.5, 0.2]]).tolist()
    ['setosa']
    """
    command = call_text("compare", X, y, {"models": models, **options})
    return run_compare(X, y, models, Options.from_keywords(options, command)).complete()

"""Train one network under many output layers and losses, and explain the ones that fail."""

from dataclasses import fields, replace
from math import inf
from typing import Any, ClassVar, Unpack

import pandas as pd

from foldwise.arrays import Prediction
from foldwise.engine.plan import Candidate, Request
from foldwise.engine.policy import Policy, fill
from foldwise.engine.table import Done
from foldwise.errors import InputError, NothingRan
from foldwise.failure import Failure
from foldwise.families._network import DIVERGED
from foldwise.problem.folds import Split
from foldwise.problem.held_out import of_folds
from foldwise.problem.problem import Problem
from foldwise.solvers.networks.network import require_torch
from foldwise.stats.intervals import Scored
from foldwise.studies.call import call_text
from foldwise.studies.heads.diagnosis import Measured
from foldwise.studies.heads.family import head_candidate
from foldwise.studies.heads.options import HeadsOptions
from foldwise.studies.heads.summary import TriedHead, heads_summary
from foldwise.studies.heads.variants import counts, cross
from foldwise.studies.keywords import HeadsKeywords, spelt_out
from foldwise.studies.options import Options
from foldwise.studies.result import Result
from foldwise.studies.run import open_run
from foldwise.studies.setup import read_problem, with_folds


class Heads(Result):
    """Each head's score and diagnosis."""

    study: ClassVar[str] = "heads"

    @property
    def table(self) -> pd.DataFrame:
        """A row for each head, the default one first."""
        return pd.DataFrame(self.summary()["heads"]).set_index("name")


def run_heads(X: Any, y: Any, own: HeadsOptions, options: Options) -> Heads:
    require_torch()
    own, options = _checked(own), _held_out_by_default(options)
    problem = with_folds(read_problem(X, y, options), options)
    variants, splits = cross(own, len(problem.data.classes)), _splits(problem, own)
    candidates = [head_candidate(problem, own, each) for each in variants if not each.untrainable]
    with open_run("heads", problem, {"heads": vars(own)}, options) as run:
        options.progress.expect({each.name: 1.0 for each in candidates}, len(splits) + 1)
        tried = run.each({each.name: _try(problem, each, splits) for each in candidates})
        if variants[0].name not in tried:
            raise NothingRan("The budget ran out before the default head was trained. Raise --budget.")
        summary = heads_summary(problem, own, variants, tried, options)
        run.save(summary)
    return Heads(summary, run.path, options.command)


@spelt_out
def heads(X: Any, y: Any = None, **options: Unpack[HeadsKeywords]) -> Heads:
    """Cross output count, final activation and loss on one MLP, and say from measurements why some fail.

    Parameters
    ----------
    X, y
        The table and its labels, as for `compare`.
    **options
        `outputs`, `activations` and `losses` narrow the heads. `seeds`, `hidden`, `epochs`, `learning_rate`
        and `train_rows` describe the training. The rest are those of `compare`, except `test` and `scheduler`;
        `cv` is "holdout:0.2" by default.

    Examples
    --------
    >>> result = heads("wine", outputs=[3], losses=["cross-entropy"], hidden=[16], epochs=50)
    >>> result.table["activation"].tolist()
    ['none', 'sigmoid', 'softmax']
    """
    command = call_text("heads", X, y, options)
    given: dict[str, Any] = dict(options)
    own = HeadsOptions(**{each.name: given[each.name] for each in fields(HeadsOptions) if each.name in given})
    return run_heads(X, y, own, Options.from_keywords(options, command))


def _checked(own: HeadsOptions) -> HeadsOptions:
    for name in ("seeds", "epochs", "train_rows"):
        counts(getattr(own, name), f"--{name.replace('_', '-')}")
    if not 0 < own.learning_rate < inf:
        raise InputError(f"--learning-rate must be above 0, not {own.learning_rate}.")
    return replace(own, hidden=counts(own.hidden, "--hidden") or [128, 64, 32])


def _held_out_by_default(options: Options) -> Options:
    protocol = options.protocol
    if options.test is not None:
        raise InputError("heads takes no separate test rows. Choose its held-out rows with --cv.")
    if options.running.scheduler is not None:
        raise InputError("heads trains its networks together on one machine. Leave --scheduler out.")
    options.refuse("heads", "trials", "permutations", "cost", "at_least", "by", "against")
    if protocol.cv is None and protocol.repeats is None:
        return replace(options, protocol=replace(protocol, cv="holdout:0.2"))
    return options


def _splits(problem: Problem, own: HeadsOptions) -> list[Split]:
    splits = [problem.cut(outer.split, own.train_rows) for outer in problem.folds.outer]
    if any(len(set(problem.strata[split.train])) < 2 for split in splits):
        raise InputError("A split's training rows hold only one class. Change --cv or --train-rows.")
    return splits


def _try(problem: Problem, candidate: Candidate, splits: list[Split]) -> Policy[TriedHead]:
    seeds = range(len(candidate.settings))
    table = yield from fill(Request(candidate, split, seeds, keep=True) for split in splits)
    runs: list[Measured] = []
    for cell in (table.cell(candidate, split, seed) for seed in seeds for split in splits):
        if isinstance(cell, Failure) and cell.cause != DIVERGED:
            raise NothingRan.of({candidate.name: cell.cause})
        runs.append(cell.measures if isinstance(cell, Done) and cell.measures else {})
    if not all(runs):
        return TriedHead([], runs)
    held_out = of_folds(problem.data, problem.folds)
    by_seed = ([each for split in splits if (each := table.prediction(candidate, split, seed))] for seed in seeds)
    return TriedHead([Scored(held_out, problem.target.metric, Prediction.join(each)) for each in by_seed], runs)

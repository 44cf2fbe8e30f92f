"""One head as a candidate: a family whose sweep trains that head on every split, from each seed."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np

from foldwise.engine.family import Family, Solver
from foldwise.engine.plan import Candidate
from foldwise.engine.sweep import EncodedSplit, Job, Record
from foldwise.families import built_in
from foldwise.families._network import DIVERGED, train_members
from foldwise.families.mlp import MLPClassifier
from foldwise.problem.problem import Problem
from foldwise.problem.schemes import MOST_SPLITS
from foldwise.solvers.networks.member import Member
from foldwise.solvers.networks.network import Network
from foldwise.studies.heads.options import HeadsOptions
from foldwise.studies.heads.variants import Variant


def head_candidate(problem: Problem, own: HeadsOptions, variant: Variant) -> Candidate:
    """Every head gets the same first weights, so that heads differ in nothing else."""
    estimator = MLPClassifier(
        [int(units) for units in own.hidden],
        alpha=0,
        batch_size="full",
        learning_rate_init=own.learning_rate,
        max_iter=own.epochs,
        class_weight="balanced" if problem.target.metric.rebalances else None,
        random_state=problem.seed,
    )
    solver = Solver(_sweep, shared=("seed",), batch=MOST_SPLITS)
    family = Family("heads", "one output layer and loss", estimator, solver=solver, view=built_in()["mlp"].view)
    return Candidate(variant.name, family, tuple({"variant": variant, "seed": seed} for seed in range(own.seeds)))


def _sweep(job: Job) -> Iterator[Record]:
    firsts = [job.estimator.member(*job.estimator.samples(split.X_train, split.y_train)) for split in job.splits]
    cells = list(product(range(len(job.settings)), range(len(job.splits))))
    members = [_member(firsts[split], **job.settings[setting]) for setting, split in cells]
    for (setting, split), outcome in zip(cells, train_members(members, job.workers), strict=True):
        if (network := outcome.networks.get(job.estimator.max_iter)) is None:
            yield Record(split, setting, failure=DIVERGED)
        else:
            yield _examined(Record(split, setting), network, job.splits[split], job)


def _member(first: Member, variant: Variant, seed: int) -> Member:
    return replace(first, seed=first.seed + seed, design=first.design.with_head(variant.outputs, variant.head))


def _examined(record: Record, network: Network, split: EncodedSplit, job: Job) -> Record:
    """The symptoms read the held-out labels. They explain a score, and choose nothing."""
    from foldwise.solvers.networks.loss import read_outputs
    from foldwise.solvers.networks.symptoms import measure

    logits, truth = network.logits(split.X_test, job.workers), split.y[split.test]
    outputs = np.where(np.isin(truth, split.classes), np.searchsorted(split.classes, truth), -1)  # -1 matches none
    symptoms = measure(network.design, logits, outputs)
    return replace(record, prediction=read_outputs(network.design, logits), measures=vars(symptoms))

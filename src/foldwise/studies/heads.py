"""Train one network under many output layers and losses, and explain the ones that fail."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from math import inf
from typing import Any

import numpy as np
import pandas as pd

from foldwise.arrays import Prediction, chunks
from foldwise.engine.folds import Split, capped
from foldwise.engine.runner import Runner, class_shares
from foldwise.engine.sweep import EncodedSplit
from foldwise.errors import Cancelled, InputError, NothingRan
from foldwise.families import built_in
from foldwise.families._network import train_members
from foldwise.families.mlp import MLPClassifier
from foldwise.solvers.networks.member import Member
from foldwise.solvers.networks.network import Network, require_torch
from foldwise.stats.decisions import widen
from foldwise.stats.intervals import Interval, Scored, difference
from foldwise.studies import held_out
from foldwise.studies.heads_options import Trial
from foldwise.studies.heads_variants import Measured, Variant, counts, cross, diagnose, explain, findings
from foldwise.studies.result import Result, concluding
from foldwise.studies.saving import plain_values
from foldwise.studies.study import Study
from foldwise.workers import Workers

SYMPTOMS = ("saturated", "tied", "spare", "gradient", "one_class")


class Heads(Result):
    """Each head's score and diagnosis."""

    @property
    def table(self) -> pd.DataFrame:
        """A row for each head, the default one first."""
        return pd.DataFrame(self.summary()["heads"]).set_index("name")


@concluding
def heads(X: Any, y: Any = None, **options: Any) -> Heads:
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
    require_torch()
    trial = _checked(Trial(**{f.name: options.pop(f.name) for f in fields(Trial) if f.name in options}))
    if options.get("test") is not None:
        raise InputError("heads takes no separate test rows. Choose its held-out rows with --cv.")
    if options.get("scheduler") is not None:
        raise InputError("heads trains its networks together on one machine. Leave --scheduler out.")
    if options.get("cv") is None and options.get("repeats") is None:
        options["cv"] = "holdout:0.2"
    study = Study.of("heads", X, y, options)
    variants = cross(trial, len(study.data.classes))
    held_out.check_scorable(held_out.of_folds(study.data, study.folds), study.metric)
    with study.stored({"heads": vars(trial)}):
        summary = _summary(study, trial, variants, _Bench(study, trial).try_all(variants))
        if study.folder is not None:
            study.folder.save(summary, {})
    return Heads(summary, study.folder.path if study.folder else None)


def _checked(trial: Trial) -> Trial:
    for name in ("seeds", "epochs", "train_rows"):
        counts(getattr(trial, name), f"--{name.replace('_', '-')}")
    if not 0 < trial.learning_rate < inf:
        raise InputError(f"--learning-rate must be above 0, not {trial.learning_rate}.")
    return replace(trial, hidden=counts(trial.hidden, "--hidden") or [128, 64, 32])


@dataclass(frozen=True)
class _Tried:
    scored: list[Scored]  # for each seed; empty if any network diverged
    runs: list[Measured]  # for each seed and split


class _Bench:
    """The splits and first weights that every head shares, so that heads differ in nothing else."""

    def __init__(self, study: Study, trial: Trial) -> None:
        self.study, self.trial, self.entries = study, trial, held_out.of_folds(study.data, study.folds)
        self.splits = [self._encode(outer.split) for outer in study.folds.outer]
        estimator = MLPClassifier(
            [int(units) for units in trial.hidden],
            alpha=0,
            batch_size="full",
            learning_rate_init=trial.learning_rate,
            max_iter=trial.epochs,
            class_weight="balanced" if study.metric.rebalances else None,
            random_state=study.seed,
        )
        firsts = [estimator.member(*estimator.samples(each.X_train, each.y_train)) for each in self.splits]
        self.members = [replace(each, seed=each.seed + at) for at in range(trial.seeds) for each in firsts]

    def _encode(self, split: Split) -> EncodedSplit:
        rows = capped(split.train, self.study.data.y, self.trial.train_rows)
        encoded = self.study.views.encode(built_in()["mlp"].view, [Split(rows, split.test)])
        if len(encoded.classes) < 2:
            raise InputError("A split's training rows hold only one class. Change --cv or --train-rows.")
        return encoded

    def try_all(self, variants: Sequence[Variant]) -> dict[Variant, _Tried]:
        """The results of the variants that can be trained, as far as the budget goes."""
        study, results = self.study, dict[Variant, _Tried]()
        trainable = [variant for variant in variants if not variant.untrainable]
        study.progress.expect({variant.name: 1.0 for variant in trainable}, 1)

        def work(runner: Runner) -> None:
            def one(variant: Variant) -> None:
                results[variant] = self._try(variant, runner)
                study.progress.finish(variant.name)

            runner.workers.map(one, trainable)

        with suppress(Cancelled):
            study.run(work, study.deadline(0.95))
        if variants[0] not in results:
            raise NothingRan("The budget ran out before the default head was trained. Raise --budget.")
        return dict(results)

    def _train(self, variant: Variant, workers: Workers) -> list[tuple[Prediction, Measured]]:
        """What is found of each network that does not diverge."""
        outcomes = train_members([_with_head(member, variant) for member in self.members], workers)
        networks = [outcome.networks.get(self.trial.epochs) for outcome in outcomes]
        pairs = zip(networks, self.splits * self.trial.seeds, strict=True)
        return [self._examine(network, split, workers) for network, split in pairs if network]

    def _try(self, variant: Variant, runner: Runner) -> _Tried:
        examined = runner.remember([self.trial, variant], lambda: self._train(variant, runner.workers))
        runs = [run for _, run in examined] + [{}] * (len(self.members) - len(examined))
        if len(examined) < len(self.members):
            return _Tried([], runs)
        by_seed = (examined[part] for part in chunks(len(examined), len(self.splits)))
        joined = (Prediction.join([prediction for prediction, _ in each]) for each in by_seed)
        return _Tried([Scored(self.entries, self.study.metric, each) for each in joined], runs)

    def _examine(self, network: Network, split: EncodedSplit, workers: Workers) -> tuple[Prediction, Measured]:
        from foldwise.solvers.networks.loss import read_outputs
        from foldwise.solvers.networks.symptoms import measure

        logits, classes = network.logits(split.X_test, workers), self.study.metric.classes
        positions = np.full(classes, -1)  # a class that training lacked matches no output
        positions[split.classes] = np.arange(len(split.classes))
        symptoms = measure(network.design, logits, positions[split.y[split.test]])
        return widen(read_outputs(network.design, logits), split.classes, classes), vars(symptoms)


def _with_head(member: Member, variant: Variant) -> Member:
    return replace(member, design=member.design.with_head(variant.outputs, variant.head))


def _summary(study: Study, trial: Trial, variants: Sequence[Variant], results: dict[Variant, _Tried]) -> dict[str, Any]:
    records = [_record(each, results[each], results[variants[0]]) for each in variants if each in results]
    training = {name: getattr(trial, name) for name in ("hidden", "epochs", "learning_rate", "seeds")}
    most = max(len(outer.split.train) for outer in study.folds.outer)
    return study.summary() | {
        "training": plain_values(training) | {"rows": min(most, int(trial.train_rows))},
        "baseline": {"score": _majority(study).score},
        "heads": records,
        "skipped": {v.name: v.untrainable or "the budget ran out" for v in variants if v not in results},
        "findings": [finding.summary() for finding in (*study.data.findings, *findings(records))],
    }


def _record(variant: Variant, result: _Tried, default: _Tried) -> dict[str, Any]:
    interval = _mean_interval([each.interval() for each in result.scored]) or {}
    cause, showing = diagnose(result.runs)
    return {
        "name": variant.name,
        "outputs": variant.outputs,
        **vars(variant.head),
        "default": result is default,
        "score": interval.get("value"),
        "low": interval.get("low"),
        "high": interval.get("high"),
        "by_seed": [each.score for each in result.scored],
        "difference": _mean_interval(list(map(difference, result.scored, default.scored))),
        **{name: None if np.isnan(value) else value for name, value in _mean_symptoms(result.runs).items()},
        "cause": cause and cause.name,
        "diagnosis": cause
        and f"{explain(cause, _mean_symptoms(showing))} Seen in {len(showing)} of {len(result.runs)} networks.",
    }


def _mean_interval(by_seed: Sequence[Interval]) -> dict[str, float] | None:
    """Every seed is scored on the same rows, so more seeds do not narrow the interval."""
    return pd.DataFrame(map(vars, by_seed)).mean().to_dict() or None


def _mean_symptoms(runs: Sequence[Measured]) -> dict[str, float]:
    return pd.DataFrame(runs, columns=SYMPTOMS, dtype=float).mean().to_dict()


def _majority(study: Study) -> Scored:
    y, classes = study.data.y, study.metric.classes
    splits = [outer.split for outer in study.folds.outer]
    shares = np.vstack([np.tile(class_shares(y[s.train], classes), (len(s.test), 1)) for s in splits])
    entries = held_out.of_folds(study.data, study.folds)
    return Scored(entries, study.metric, Prediction.from_probabilities(shares))

"""Send each setting to the sweep that can run it, and keep one setting's failure from the others."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from sklearn.base import BaseEstimator

from foldwise.arrays import Prediction
from foldwise.engine.family import Family
from foldwise.engine.plain import plain_fit, plain_sweep, why_invalid
from foldwise.engine.sweep import EncodedSplit, Job, Model, Record, Setting, Sweep
from foldwise.failure import describe
from foldwise.workers import Workers


def why_plain(family: Family, params: Setting) -> str | None:
    """Why these parameters need the plain sweep, which also reports invalid ones as scikit-learn does."""
    return why_invalid(family.estimator, params) or family.solver.why_plain(params)


def fit(family: Family, estimator: BaseEstimator, split: EncodedSplit, workers: Workers) -> Model:
    """`estimator` is the family's, at one setting."""
    fitter = plain_fit if why_plain(family, estimator.get_params(deep=False)) else family.solver.fit
    return fitter(estimator, split, workers)


def sweep(family: Family, job: Job) -> Iterator[Record]:
    """One record for every split and setting of `job`, whatever goes wrong."""
    splits = [at for at, split in enumerate(job.splits) if not _has_one_class(split)]
    plain = [at for at, params in enumerate(job.params) if why_plain(family, params)]
    fast = [at for at in range(len(job.settings)) if at not in plain]
    yield from isolating(family.solver.sweep, job, splits, fast)
    yield from isolating(plain_sweep, job, splits, plain)
    for at, split in enumerate(job.splits):
        if _has_one_class(split):  # as the first fold in time may be
            ones = np.ones((len(split.test), 1))
            certain = Prediction(np.zeros(len(ones), np.intp), ones, ones)
            yield from (Record(at, setting, certain) for setting in range(len(job.settings)))


def _has_one_class(split: EncodedSplit) -> bool:
    return not split.is_regression and len(split.classes) == 1


def isolating(run: Sweep, job: Job, splits: Sequence[int], settings: Sequence[int]) -> Iterator[Record]:
    """If shared work raises, halve the settings that are left until the culprits stand alone."""
    if not splits or not settings:
        return
    part = job
    if len(splits) < len(job.splits) or len(settings) < len(job.settings):
        part = replace(job, splits=[job.splits[at] for at in splits], settings=[job.settings[at] for at in settings])
    done = set()
    try:
        for record in run(part):
            if part is not job:
                record = replace(record, split=splits[record.split], setting=settings[record.setting])
            done.add((record.split, record.setting))
            yield record
    except Exception as error:
        for split in splits:
            left = [setting for setting in settings if (split, setting) not in done]
            if len(splits) == len(settings) == 1:
                yield from (Record(split, setting, failure=describe(error)) for setting in left)
            else:
                yield from isolating(run, job, [split], left[: len(left) // 2])
                yield from isolating(run, job, [split], left[len(left) // 2 :])

"""From the members' scores to the answer: calibration, mixing and the decision."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from foldwise.arrays import Array
from foldwise.model.export.answer import Answer
from foldwise.model.export.functions import asinh, exp, log, maximum, one_hot, repeated, rint, softmax
from foldwise.model.export.graph import Unexportable, Value, hstack, take, where
from foldwise.stats.average import Average
from foldwise.stats.blend import Blend
from foldwise.stats.calibration import FARTHEST, FLOOR, Calibration
from foldwise.stats.decisions import Decision
from foldwise.stats.mixture import Mixture
from foldwise.stats.scale import Scale


def blended(blend: Blend, answers: Sequence[Answer]) -> Answer:
    if isinstance(blend, Mixture):
        return _mixed(blend, answers)
    if isinstance(blend, Average):
        numbers = hstack([each.labels for each in answers]) @ blend.weights[:, np.newaxis] + blend.offset
        return Answer(numbers if blend.floor is None else maximum(numbers, blend.floor))
    raise Unexportable(f"its members are blended by {type(blend).__name__}, which has no ONNX form")


def _mixed(mixture: Mixture, answers: Sequence[Answer]) -> Answer:
    members = zip(mixture.weights, mixture.calibrations, answers, strict=True)
    first, *others = (_calibrated(calibration, each) * weight for weight, calibration, each in members)
    logits = sum(others, first)
    if mixture.offsets is not None:
        logits += mixture.offsets
    if mixture.decision is None or mixture.shares is None:
        return Answer(answers[0].labels, softmax(logits))
    return decide(mixture.decision, Answer(logits.argmax(), softmax(logits)), mixture.shares)


def _calibrated(calibration: Calibration, answer: Answer) -> Value:
    logits = answer.decisions
    if logits is None:
        assert answer.probabilities is not None
        logits = log(answer.probabilities + FLOOR)
    logits = maximum(logits - logits.max(), -FARTHEST)
    if calibration.offsets is None:  # the label and the best class change places
        top, label = (one_hot(each, calibration.classes) for each in (logits.argmax(), answer.labels))
        logits = where(label, 0, where(top, logits.along_rows(answer.labels), logits))
    if calibration.reach is not None:
        logits = asinh(logits / calibration.reach) * calibration.reach
    logits *= calibration.sharpness
    return logits if calibration.offsets is None else logits + calibration.offsets


def decide(decision: Decision, answer: Answer, shares: Array) -> Answer:
    if answer.probabilities is None and answer.decisions is not None and decision.sharpness:
        answer = replace(answer, probabilities=softmax(answer.decisions * decision.sharpness))
    if answer.probabilities is None:
        return answer
    if decision.costs is not None:
        return replace(answer, labels=(-(answer.probabilities @ decision.costs)).argmax())
    if decision.rebalance:
        weights = np.where(shares > 0, shares, np.inf) ** -decision.rebalance
        return replace(answer, labels=rint(answer.probabilities * weights * 1e5).argmax())
    return answer


def restore(scale: Scale, values: Value) -> Value:
    """From the scale on which a regression was learned to the target's own."""
    values = values * scale.spread + scale.centre
    return values if scale.shift is None else maximum(exp(values.apply("Min", scale.ceiling)) - scale.shift, 0)


def widen(answer: Answer, present: Array, classes: int) -> Answer:
    """An answer about the classes `present` in the training rows, as one about all of them."""
    if len(present) == classes:
        return answer
    order = np.full(classes, len(present))
    order[present] = np.arange(len(present))

    def spread(scores: Value | None, absent: float) -> Value | None:
        return None if scores is None else hstack([scores, repeated(absent, scores)]).columns(order)

    return Answer(take(present, answer.labels), spread(answer.probabilities, 0), spread(answer.decisions, -1e6))

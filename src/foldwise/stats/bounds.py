"""From a score and its variance to the ends of an interval, on a scale that suits the score's range."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from foldwise.stats.held_out import Support

ALPHA = 0.05


@dataclass(frozen=True)
class Estimate:
    score: float
    variance: float  # as if the units were independent
    inflation: float  # the factor by which their dependence raises it
    support: Support
    varying_units: float  # how many units the variance rests on: few, when a few extreme errors make it up

    @property
    def quantile(self) -> float:
        return student_quantile(self.support.units, ALPHA / 2)


def student_quantile(units: float, tail: float) -> float:
    return float(stdtrit(max(1, units - 1), 1 - tail))


def wilson(share: float, size: float, quantile: float) -> tuple[float, float]:
    pull = quantile**2 / size
    centre, reach = share + pull / 2, np.sqrt(pull * max(0, share * (1 - share)) + pull**2 / 4)
    low, high = np.clip([(centre - reach) / (1 + pull), (centre + reach) / (1 + pull)], 0, 1)
    return float(low), float(high)


def share_bounds(estimate: Estimate, least: float) -> tuple[float, float]:
    """For a score from `least` to 1: Wilson's interval, at the sample size that the variance implies."""
    support, span = estimate.support, 1 - least
    share, variance = (estimate.score - least) / span, estimate.variance / span**2
    implied = share * (1 - share) / variance if variance > 1e-18 else support.units
    # A small class that happens to be faultless shows no variance, so its size must bound the precision.
    size = min(support.rows, implied) / estimate.inflation
    if size <= 0:
        return least, 1.0
    low, high = wilson(share, size, estimate.quantile)
    high = min(1.0, high + support.undertrained)
    return min(estimate.score, least + low * span), max(estimate.score, least + high * span)


def loss_bounds(estimate: Estimate, best: float, unseen: float) -> tuple[float, float]:
    """For a score that falls short of `best` by a skewed amount: symmetric on that amount's log scale.

    The lower end also allows for a loss of `unseen`, from a costly mistake that these rows happened to lack.
    """
    reach = estimate.quantile * np.sqrt(estimate.inflation)
    loss, error = max(0.0, best - estimate.score), np.sqrt(estimate.variance)
    factor = np.exp(reach * _relative_error(estimate, loss, steps=1))
    most = max(loss * factor, loss + reach * np.hypot(error, unseen))
    return float(min(estimate.score, best - most)), float(max(estimate.score, best - loss / factor))


def error_bounds(estimate: Estimate, best: float) -> tuple[float, float]:
    """For errors in predicting a number, on their log scale.

    A sample usually lacks the tail of the errors, and then shows too small a variance as well. So the lower end
    has fewer degrees of freedom when a few errors make up the variance. The constants were set by simulation.
    """
    loss = max(0.0, best - estimate.score)
    error = _relative_error(estimate, loss, steps=3)
    units = min(estimate.support.units, max(4, estimate.varying_units / 4))
    worse, better = student_quantile(units, ALPHA / 2), estimate.quantile
    factors = np.exp(np.array([worse, -better]) * error * np.sqrt(estimate.inflation))
    low, high = best - loss * factors
    return float(low), float(high)


def _relative_error(estimate: Estimate, loss: float, steps: int) -> float:
    """The standard error of the loss's logarithm. `steps` more rows may differ, though all that were seen agree."""
    if not loss:
        return 0.0
    return min(2.0, float(np.hypot(np.sqrt(estimate.variance) / loss, steps * estimate.support.step)))

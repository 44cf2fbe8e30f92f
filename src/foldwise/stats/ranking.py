"""Compare families across data sets: Friedman's test, then pairwise Wilcoxon tests with Holm's correction."""

from itertools import combinations

import numpy as np
from scipy.stats import chi2, rankdata, wilcoxon

from foldwise.arrays import Array


def ranks(scores: Array) -> Array:
    """From (data sets, families) scores to ranks, where 1 is best and equal scores share their mean rank."""
    return rankdata(-scores.round(12), axis=1)


def friedman(scores: Array) -> tuple[float, float]:
    """The statistic, corrected for ties, and its p-value. SciPy's version needs three families."""
    families = scores.shape[1]
    centred = ranks(scores) - (families + 1) / 2
    statistic = (families - 1) * np.sum(centred.sum(axis=0) ** 2) / (np.sum(centred**2) or 1)
    return float(statistic), float(chi2.sf(statistic, families - 1))


def pairwise(scores: Array) -> dict[tuple[int, int], float]:
    """Each pair of families' two-sided p-value, adjusted for the number of pairs."""
    pairs = list(combinations(range(scores.shape[1]), 2))
    return dict(
        zip(pairs, holm(np.array([_signed_ranks(scores[:, a] - scores[:, b]) for a, b in pairs])).tolist(), strict=True)
    )


def _signed_ranks(gaps: Array) -> float:
    gaps = gaps.round(12)[gaps.round(12) != 0]
    return float(wilcoxon(gaps).pvalue) if len(gaps) > 1 else 1.0


def holm(p_values: Array) -> Array:
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted

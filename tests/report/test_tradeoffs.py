from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtr, ndtri
from sklearn import metrics

from foldwise.report.tradeoffs import Ranked

SHIFT, SHARE = 1.5, 0.3


def binormal(rng, rows):
    positive = rng.random(rows) < SHARE
    return Ranked(positive, SHIFT * positive + rng.normal(size=rows), np.ones(rows), np.arange(rows))


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5), st.floats(0.1, 9)), max_size=30))
def test_areas_agree_with_scikit_learn_under_ties_and_weights_and_bands_are_shares(rows):
    positive, scores, weights = map(np.array, zip((True, 2, 1.0), (False, 3, 1.0), *rows, strict=True))
    ranked, given = Ranked(positive, scores / 5, weights, np.arange(len(scores))), {"sample_weight": weights}
    assert ranked.roc().area == pytest.approx(metrics.roc_auc_score(positive, scores, **given))
    assert ranked.precision_recall().area == pytest.approx(metrics.average_precision_score(positive, scores, **given))
    for band in (ranked.roc_band(), ranked.precision_band()):
        assert np.all((band.low >= 0) & (band.low < band.high) & (band.high <= 1))


def test_the_bands_hold_the_true_curves():
    rng, held = np.random.default_rng(0), []
    for _ in range(40):
        ranked = binormal(rng, 300)
        roc, precision = ranked.roc_band(), ranked.precision_band()
        alarms = (1 - SHARE) * ndtr(ndtri(precision.x) - SHIFT)
        truths = ndtr(SHIFT + ndtri(roc.x)), SHARE * precision.x / (SHARE * precision.x + alarms)
        pairs = zip((roc, precision), truths, strict=True)
        held.append([np.mean((band.low <= truth) & (truth <= band.high + 1e-9)) for band, truth in pairs])
    assert np.all((np.mean(held, axis=0) > 0.92) & (np.mean(held, axis=0) < 0.999))


def test_a_band_starts_only_where_a_few_rows_lie_above_the_threshold():
    ranked = binormal(np.random.default_rng(0), 100)
    assert ranked.roc_band().x[0] * np.sum(~ranked.positive) >= 5
    assert ranked.precision_band().x[0] * np.sum(ranked.positive) >= 5


def test_copies_within_a_group_do_not_narrow_the_band():
    once = binormal(np.random.default_rng(0), 200)
    copied = Ranked(*(np.repeat(each, 9) for each in (once.positive, once.scores, once.weights, once.units)))
    bands = (each.roc_band() for each in (once, copied, replace(copied, units=np.arange(1800))))
    single, grouped, ungrouped = (np.median(band.high - band.low) for band in bands)
    assert grouped > 0.8 * single > 1.5 * ungrouped

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from foldwise.arrays import Prediction
from foldwise.errors import InputError
from foldwise.stats.held_out import HeldOut
from foldwise.stats.intervals import Scored, difference, tied_with_best
from foldwise.stats.metrics import choose_value_metric

PEERS = {"r2": (1, sk.r2_score), "rmse": (-1, sk.root_mean_squared_error), "mae": (-1, sk.mean_absolute_error)}
SIGNAL, NOISE, MORE_NOISE = np.random.default_rng(0).normal(size=(3, 400))


def scored(name, y, predicted, weights=None):
    rows = np.arange(len(y))
    entries = HeldOut(rows, y, rows % 5, np.zeros_like(rows), rows, "folds", weights)
    return Scored(entries, choose_value_metric(name, y), Prediction(predicted))


@pytest.mark.parametrize("name", PEERS)
@given(seed=st.integers(0, 999), rows=st.integers(4, 50), offset=st.sampled_from([0, 1e9]))
def test_tallies_add_up_to_scikit_learns_score(name, seed, rows, offset):
    rng = np.random.default_rng(seed)
    (y, predicted), weights = offset + rng.normal(size=(2, rows)), rng.lognormal(size=rows)
    model, (sign, peer) = scored(name, y, predicted, weights), PEERS[name]
    tallies = [model.metric.tally(y[at], model.prediction[at], weights[at]) for at in (slice(3), slice(3, None))]
    expected = pytest.approx(sign * peer(y, predicted, sample_weight=weights))
    assert model.metric.value(sum(tallies)) == expected
    assert model.score == expected


@pytest.mark.parametrize("name", PEERS)
def test_influences_give_the_bootstraps_standard_error(name):
    model = scored(name, SIGNAL + NOISE, SIGNAL)
    metric, y = model.metric, model.held_out.y
    draws = np.random.default_rng(1).integers(400, size=(800, 400))
    resampled = [metric.value(metric.tally(y[rows], model.prediction[rows])) for rows in draws]
    assert np.linalg.norm(metric.influences(model.held_out, model.prediction)[1]) == pytest.approx(
        np.std(resampled), rel=0.08
    )


@pytest.mark.parametrize("name", PEERS)
@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_intervals_and_ties_do_not_depend_on_the_targets_units(name, unit):
    answers = {"good": SIGNAL, "alike": SIGNAL + MORE_NOISE / 20, "poor": SIGNAL + MORE_NOISE}
    plain, scaled = (
        {key: scored(name, (SIGNAL + NOISE) * size, each * size) for key, each in answers.items()} for size in (1, unit)
    )
    factor = 1 if name == "r2" else unit
    assert tied_with_best(scaled) == {"good", "alike"}
    assert scaled["good"].interval().low / factor == pytest.approx(plain["good"].interval().low)
    gaps = [difference(models["good"], models["alike"]) for models in (plain, scaled)]
    assert gaps[1].low / factor == pytest.approx(gaps[0].low)


def test_an_error_that_rests_on_one_row_is_unsure_and_stays_positive():
    interval = scored("rmse", np.where(np.arange(400) == 0, 100, NOISE), np.zeros(400)).interval()
    assert 3 * interval.value > interval.low > -np.inf
    assert interval.value / 2 < interval.high < 0


@pytest.mark.parametrize(("name", "best"), [("r2", 1), ("rmse", 0), ("mae", 0)])
def test_a_faultless_model(name, best):
    assert vars(scored(name, SIGNAL, SIGNAL).interval()) == {"value": best, "low": best, "high": best}


def test_a_constant_target_has_no_r2():
    model = scored(None, np.full(20, 0.1), NOISE[:20])
    assert np.isnan([model.score, *model.by_split]).all()


def test_a_metric_of_classes_is_refused():
    with pytest.raises(InputError, match=r'no metric "accuracy" for numbers.*r2'):
        choose_value_metric("accuracy", NOISE)

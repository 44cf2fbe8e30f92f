from dataclasses import replace

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import norm, rankdata
from sklearn.datasets import load_wine

from foldwise.errors import Cancelled
from foldwise.solvers.table_network import steps, training
from foldwise.solvers.table_network.inputs import BINS, KNOTS, MOST_RANKED, fit_preparation
from foldwise.solvers.table_network.product import multiply
from foldwise.solvers.table_network.training import Recipe, Training
from foldwise.workers import Workers

RECIPE = Recipe((12, 8, 6), curves=2, dropout=0.3, weight_decay=0.05, learning_rate=0.05, batch_size=50, seed=0)


@pytest.fixture(scope="module")
def wine():
    X, y = load_wine(return_X_y=True)
    return np.column_stack([X[:, :5], X[:, 6] > 2]).astype(np.float32), y


def trained_by_torch(torch, start, batches, recipe):
    """The same network by autograd and `torch.optim.AdamW`: its parameters, averaged over the steps."""
    parameters = [torch.tensor(each, requires_grad=True) for each in start.split(start.adam.values)]
    groups = [
        {"params": [parameter], "lr": float(rate.flat[0]), "weight_decay": float(decay.flat[0] / rate.flat[0])}
        for parameter, rate, decay in zip(
            parameters, start.split(start.adam.rates), start.split(start.adam.decays), strict=True
        )
    ]
    optimiser = torch.optim.AdamW(groups, betas=(steps.FIRST_BETA, steps.SECOND_BETA))
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: min(1, (step + 1) / steps.WARM_UP_STEPS))
    coefficients, scales, *dense = parameters
    average = 0
    for step, (rows, offsets) in enumerate(zip(batches.rows, batches.offsets, strict=True), start=1):
        bins = torch.tensor(np.tile(start.inputs.bins[rows], recipe.curves).astype(np.int64))
        points = (torch.tensor(training._cosines()) @ coefficients).gather(0, bins)
        values = torch.cat([points, torch.tensor(start.inputs.values[rows])], dim=1) * scales
        for layer, offset in enumerate(offsets[:-1]):
            values = (values @ dense[2 * layer] + dense[2 * layer + 1]).relu()
            values = values * torch.tensor(batches.mask[offset : offset + values.numel()]).reshape(values.shape)
        optimiser.zero_grad()
        outputs, targets = values @ dense[-2] + dense[-1], torch.tensor(start.targets.values[rows])
        if start.unit:
            losses = (outputs - targets)[:, 0] ** 2 / 2
        else:
            losses = torch.nn.functional.cross_entropy(outputs, targets, reduction="none")
        (losses * torch.tensor(start.targets.weights[rows])).mean().backward()
        optimiser.step()
        schedule.step()
        latest = np.concatenate([each.detach().numpy().ravel() for each in parameters])
        average += (latest - average) * (steps.AVERAGE_POWER + 1) / (steps.AVERAGE_POWER + step)
    return average


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("target", [int, float])
def test_training_agrees_with_pytorch(wine, target, weighted):
    torch = pytest.importorskip("torch")
    weights = np.random.default_rng(0).uniform(0.1, 5, len(wine[1])) if weighted else None
    ours, start = (Training(wine[0], wine[1].astype(target), RECIPE, weights) for _ in range(2))
    ours.run_to(4, Workers())
    theirs = trained_by_torch(torch, start, start.draw_batches(4), RECIPE)
    assert np.abs(theirs - start.adam.values).max() > 0.1
    np.testing.assert_allclose(ours.adam.average, theirs, atol=1e-4)


def test_the_model_computes_what_training_does(wine):
    still = Training(*wine, replace(RECIPE, dropout=0, learning_rate=1e-12, batch_size=1000))
    still.adam.values[:] = np.random.default_rng(0).normal(0, 0.4, len(still.adam.values))
    [rows] = Training(*wine, replace(RECIPE, dropout=0, batch_size=1000)).draw_batches(1).rows
    probabilities = still.run_to(1, Workers()).predict(wine[0][rows], Workers()).probabilities
    errors = still._layers[-1].errors * len(rows)
    np.testing.assert_allclose(probabilities - still.targets.values[rows], errors, atol=1e-4)


@numba.njit
def products(left, right, out, turned):
    multiply(left, right, out)
    multiply(right.T, left.T, turned)


@given(*[st.integers(1, 5)] * 3)
def test_the_product_is_numpys_for_any_shapes(rows, inner, columns):
    random = np.random.default_rng(0)
    left, right, out, turned = (
        random.random(shape, np.float32)
        for shape in [(rows, inner), (inner, columns), (rows, columns), (columns, rows)]
    )
    products(left, right, out, turned)
    np.testing.assert_allclose([out, turned.T], [left @ right] * 2, rtol=1e-5)


def test_pauses_change_nothing(wine, monkeypatch):
    straight, paused = Training(*wine, RECIPE), Training(*wine, RECIPE)
    straight.run_to(5, Workers())
    monkeypatch.setattr(training, "WORK_PER_CALL", 1)
    early = paused.run_to(2, Workers())
    kept = early.weights[-1].copy()
    paused.run_to(5, Workers())
    np.testing.assert_array_equal(straight.adam.average, paused.adam.average)
    np.testing.assert_array_equal(early.weights[-1], kept)


def test_training_stops_when_cancelled(wine):
    workers = Workers()
    workers.cancel()
    with pytest.raises(Cancelled):
        Training(*wine, RECIPE).run_to(10**9, workers)


def test_numbers_become_the_normal_scores_of_their_middle_ranks(wine):
    X = wine[0]
    scores = norm.ppf((rankdata(X[:, :5], axis=0) - 0.5) / len(X))
    values = fit_preparation(X)(X).values
    np.testing.assert_allclose(values[:, :5], (scores - scores.mean(axis=0)) / scores.std(axis=0), atol=1e-5)


@given(st.data())
def test_a_weight_prepares_the_columns_as_copies_of_its_row_do(data):
    X = data.draw(arrays(float, st.tuples(st.integers(1, 12), st.integers(1, 4)), elements=st.integers(-4, 4)))
    copies = data.draw(arrays(int, len(X), elements=st.integers(1, 4)))
    weighted, repeated = fit_preparation(X, copies.astype(float)), fit_preparation(X.repeat(copies, axis=0))
    np.testing.assert_allclose(weighted(X + 0.25).values, repeated(X + 0.25).values, atol=1e-5)


def test_whitening_brings_out_a_small_difference():
    common, difference = np.random.default_rng(0).normal(size=(2, 3 * KNOTS))
    X = np.column_stack([common, common + 0.1 * difference])
    whitened = fit_preparation(X)(X).values[:, 2:]
    contrast = whitened[:, 1] - whitened[:, 0]
    assert np.corrcoef(contrast, difference)[0, 1] > 0.9
    assert contrast.std() > 0.2


def test_very_many_numbers_are_not_ranked():
    X = np.random.default_rng(0).normal(size=(20, MOST_RANKED + 1))
    assert fit_preparation(X)(X).values.shape == X.shape


@given(st.data())
def test_any_finite_rows_give_moderate_inputs(data):
    cells = st.floats(width=32, allow_nan=False, allow_infinity=False)
    X = data.draw(arrays(np.float32, st.tuples(st.integers(1, 12), st.integers(1, 4)), elements=cells))
    new = data.draw(arrays(np.float32, (3, X.shape[1]), elements=cells))
    inputs = fit_preparation(X)(np.vstack([X, new]))
    assert (np.abs(inputs.values) < 4).all()
    assert (inputs.bins < BINS).all()

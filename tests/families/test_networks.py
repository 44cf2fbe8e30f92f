import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import neural_network
from sklearn.base import clone
from sklearn.datasets import load_digits, load_wine, make_classification
from sklearn.model_selection import ParameterGrid
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn.utils.validation import has_fit_parameter

from foldwise import stored
from foldwise.engine import dispatch
from foldwise.engine.family import Shape
from foldwise.engine.plain import plain_sweep
from foldwise.engine.sweep import EncodedSplit, Job
from foldwise.errors import InputError
from foldwise.families import cnn, mlp
from foldwise.families.cnn import CNNClassifier
from foldwise.families.mlp import MLPClassifier, MLPRegressor
from foldwise.workers import Workers

pytestmark = pytest.mark.skipif(not find_spec("torch"), reason="networks need PyTorch")

FAMILIES = [mlp.FAMILIES[0], *cnn.FAMILIES]
QUICK = {"max_iter": 15, "learning_rate_init": 0.02, "random_state": 0, "device": "cpu"}
ESTIMATORS = [
    MLPClassifier((12,), batch_norm=True, dropout=0.1, **QUICK),
    CNNClassifier((8, "pool", 8), **QUICK),
]
each_estimator = pytest.mark.parametrize("estimator", ESTIMATORS, ids=["mlp", "cnn"])


@pytest.fixture(scope="module")
def wine():
    X, y = load_wine(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))
    return scale(X)[order].astype(np.float32), y[order]


def inexact_weights(estimator):
    """A test below holds weights to copies of rows, as closely as float32 can."""
    reason = "batch norm's statistics count each row once" if estimator.batch_norm else "it asks for float64's 1e-7"
    return {"check_sample_weight_equivalence_on_dense_data": reason}


@parametrize_with_checks(
    [MLPClassifier((12,), **QUICK), MLPRegressor((12,), **QUICK), CNNClassifier((12,), **QUICK)],
    expected_failed_checks=inexact_weights,
)
def test_estimator_checks(estimator, check):
    check(estimator)


def awkward_splits(X, y):
    """Splits that differ in their rows, their columns and their classes."""
    rows = np.arange(len(y))
    return [
        EncodedSplit(X, y, rows[:100], rows[100:]),
        EncodedSplit(X * 2, y, rows[75:], rows[:75]),
        EncodedSplit(X[:, :9], y, rows[:140], rows[140:]),
        EncodedSplit(X, y, rows[y != 1], rows[:20]),
    ]


def by_cell(records):
    records = list(records)
    cells = {(record.split, record.setting): record for record in records}
    assert len(cells) == len(records)
    return cells


@each_estimator
@pytest.mark.parametrize(
    "grid",
    [
        {"max_iter": [1, 3], "learning_rate_init": [0.001, 0.01], "alpha": [0, 1.0]},
        {"max_iter": [2], "class_weight": [None, "balanced", {2: 5.0}], "batch_size": [16, "full"]},
        {"max_iter": [2, 9], "early_stopping": [True], "n_iter_no_change": [1], "random_state": [1, 2]},
        {"max_iter": [2], "hidden_layer_sizes": [(), 4], "random_state": [np.random.RandomState(0)]},
    ],
)
def test_the_sweep_agrees_with_the_plain_sweep(estimator, grid, wine):
    job = Job(estimator, awkward_splits(*wine), list(ParameterGrid(grid)), scores=True)
    fast, plain = by_cell(FAMILIES[0].solver.sweep(job)), by_cell(plain_sweep(job))
    assert fast.keys() == plain.keys()
    for cell, record in fast.items():
        np.testing.assert_allclose(record.prediction.probabilities, plain[cell].prediction.probabilities, atol=1e-5)


WEIGHTS = np.random.default_rng(0).integers(1, 5, 178)


@pytest.mark.parametrize("estimator", [*ESTIMATORS, MLPRegressor((12,), **QUICK)], ids=["mlp", "cnn", "numbers"])
def test_with_weights_the_sweep_the_plain_sweep_and_the_stored_model_agree(estimator, wine):
    X, y = wine
    splits = awkward_splits(X, 5 + 100.0 * y if isinstance(estimator, MLPRegressor) else y)[:3]
    splits = [replace(split, weights=WEIGHTS * 1.0) for split in splits]
    job = Job(estimator, splits, [{}, {"max_iter": 2}, {"max_iter": 2, "early_stopping": True}], scores=True)
    fast, plain = by_cell(FAMILIES[0].solver.sweep(job)), by_cell(plain_sweep(job))
    model = stored.loads(stored.dumps(FAMILIES[0].solver.fit(clone(estimator), splits[0], Workers())))
    pairs = [(fast[cell].prediction, plain[cell].prediction) for cell in plain]
    for ours, theirs in [*pairs, (fast[0, 0].prediction, model.predict(splits[0].X_test, Workers()))]:
        np.testing.assert_allclose(ours.labels, theirs.labels, atol=1e-3)
        if ours.probabilities is not None:
            np.testing.assert_allclose(ours.probabilities, theirs.probabilities, atol=1e-5)


@pytest.mark.parametrize(
    "estimator",
    [MLPClassifier((8,), class_weight="balanced"), CNNClassifier((4,), batch_norm=False), MLPRegressor((8,))],
)
def test_in_full_batches_a_weight_counts_as_copies_of_its_row(estimator, wine):
    (X, y), estimator = wine, clone(estimator).set_params(batch_size="full", alpha=3, **QUICK)
    rows = [(X, y, WEIGHTS), (X.repeat(WEIGHTS, 0), y.repeat(WEIGHTS)), (X, y)]
    weighted, repeated, plain = (estimator.fit(*each).model_.logits(X, Workers()) for each in rows)
    np.testing.assert_allclose(weighted, repeated, atol=1e-4)
    assert np.abs(weighted - plain).max() > 0.01


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("weighted", [False, True])
def test_the_regressor_takes_the_steps_of_scikit_learns(weighted, wine):
    weights = {"sample_weight": WEIGHTS * 1.0} if weighted else {}
    if weighted and not has_fit_parameter(neural_network.MLPRegressor(), "sample_weight"):
        pytest.skip("this scikit-learn's MLP takes no weights")
    X, y = wine[0][:, 1:].astype(float), wine[0][:, 0].astype(float)
    y -= np.average(y, weights=weights.get("sample_weight"))
    y /= np.sqrt(np.average(y**2, weights=weights.get("sample_weight")))
    ours = MLPRegressor((8,), alpha=2.0, **QUICK).fit(X, y, **weights)

    theirs = neural_network.MLPRegressor(hidden_layer_sizes=8, alpha=2.0, learning_rate_init=0.02, max_iter=1)
    theirs.set_params(warm_start=True).fit(X, y)
    start = ours.member(*ours.samples(X, y)).start().arrays
    theirs.coefs_ = [block["weight"].T.astype(float) for block in start]
    theirs.intercepts_ = [block["bias"].astype(float) for block in start]
    theirs.set_params(max_iter=15, n_iter_no_change=99).fit(X, y, **weights)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-3)


def test_the_regressor_answers_in_the_targets_units(wine):
    import torch

    X, y = wine[0], 1e4 + 500 * wine[0][:, 0].astype(float)
    fitted = MLPRegressor((12,), batch_size=16, **QUICK).fit(X[:120], y[:120], X_val=X[120:], y_val=y[120:])
    assert fitted.validation_scores_[-1] == pytest.approx(fitted.score(X[120:], y[120:]))
    assert fitted.validation_scores_[-1] > 0.9
    np.testing.assert_allclose(fitted.to_torch()(torch.tensor(X)).detach()[:, 0], fitted.predict(X), rtol=1e-5)


def test_bad_settings_and_splits_fail_alone(wine):
    X, y = wine
    one_row_each = np.unique(y, return_index=True)[1]
    splits = [awkward_splits(X, y)[0], EncodedSplit(X, y, one_row_each, np.arange(5))]
    settings = [{}, {"max_iter": 0}, {"alpha": (1, 2, 3)}, {"learning_rate_init": 1e38}, {"no_such": 1}]
    job = Job(ESTIMATORS[0], splits, [*settings, {"early_stopping": True}])
    failures = {cell: record.failure for cell, record in by_cell(dispatch.sweep(FAMILIES[0], job)).items()}
    assert failures.keys() == by_cell(plain_sweep(job)).keys()
    assert {cell for cell, failure in failures.items() if failure is None} == {(0, 0), (0, 5), (1, 0)}
    for cell, cause in {(0, 1): "max_iter", (0, 2): "alpha", (0, 3): "diverged", (1, 5): "no row to spare"}.items():
        assert cause in failures[cell]


@each_estimator
def test_the_sweep_reads_no_held_out_row_or_label(estimator, wine):
    X, y = wine
    train, test = np.arange(100), np.arange(100, 178)
    other_X, other_y = X.copy(), y.copy()
    other_X[101:], other_y[test] = 1000, 0
    splits = [EncodedSplit(X, y, train, test), EncodedSplit(other_X, other_y, train, test)]
    one, other = FAMILIES[0].solver.sweep(Job(estimator, splits, [{"early_stopping": True}]))
    np.testing.assert_allclose(one.prediction.probabilities[0], other.prediction.probabilities[0], atol=1e-7)


@each_estimator
def test_a_stored_model_answers_each_row_as_the_estimator_does(estimator, wine):
    X, y = wine
    model = stored.loads(
        stored.dumps(FAMILIES[0].solver.fit(estimator, EncodedSplit(X, y, np.arange(len(y)), np.arange(0)), Workers()))
    )
    alone = [model.predict(row[None], Workers()).probabilities[0] for row in X[:10]]
    np.testing.assert_allclose(alone, clone(estimator).fit(X, y).predict_proba(X)[:10], atol=1e-12)


@each_estimator
def test_the_seed_fixes_the_model(estimator, wine):
    first, again, other = (
        clone(estimator).set_params(random_state=seed).fit(*wine).predict_proba(wine[0]) for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.allclose(first, other)


@pytest.mark.parametrize("estimator", [*ESTIMATORS, CNNClassifier((4, "pool"), image_shape=(8, 8), **QUICK)])
def test_the_export_is_a_plain_module_with_the_same_answers(estimator):
    import torch

    X, y = (part[:100] for part in load_digits(return_X_y=True))
    fitted = clone(estimator).fit(X, y)
    module = fitted.to_torch()
    assert all(type(layer).__module__.startswith("torch.nn") for layer in module.modules())
    logits = module(torch.tensor(X, dtype=torch.float32))
    np.testing.assert_allclose(logits.softmax(1).detach(), fitted.predict_proba(X), atol=1e-4)
    logits.sum().backward()
    assert all(parameter.grad is not None for parameter in module.parameters())


@each_estimator
def test_curves_have_a_point_for_each_epoch(estimator, wine):
    X, y = wine[0], np.array(["c", "a", "b"])[wine[1]]
    fitted = clone(estimator).fit(X[:120], y[:120], X_val=X[120:], y_val=y[120:])
    assert len(fitted.loss_curve_) == len(fitted.validation_scores_) == fitted.n_iter_ == 15
    assert fitted.loss_curve_[-1] < fitted.loss_curve_[0] / 2
    assert fitted.validation_scores_[-1] == fitted.score(X[120:], y[120:])


def test_early_stopping_ends_a_fit_to_noise(wine):
    noise = np.random.default_rng(0).integers(2, size=178)
    estimator = MLPClassifier(early_stopping=True, **QUICK | {"max_iter": 500}).fit(wine[0], noise)
    assert len(estimator.validation_loss_curve_) == estimator.n_iter_ < 50


def test_class_weights_lift_the_rare_class():
    X, y = make_classification(500, 6, weights=[0.9], class_sep=0.5, random_state=0)
    plain, balanced = (MLPClassifier((4,), class_weight=each, **QUICK).fit(X, y) for each in (None, "balanced"))
    assert balanced.predict(X)[y == 1].mean() > plain.predict(X)[y == 1].mean() + 0.2


def test_alpha_shrinks_only_its_own_layer(wine):
    free, tight = (MLPClassifier((8, 8), alpha=alpha, **QUICK).fit(*wine).model_ for alpha in (0, (0, 1000)))
    ratios = [
        np.abs(a["weight"]).mean() / np.abs(b["weight"]).mean() for a, b in zip(tight.arrays, free.arrays, strict=True)
    ]
    assert ratios[1] < 0.3 < 0.6 < min(ratios[0], ratios[2])


@given(columns=st.integers(1, 70) | st.integers(70, 3000))
def test_the_cnn_adapts_to_any_column_count_and_misses_no_column(columns):
    X = np.random.default_rng(0).normal(size=(9, columns))
    fitted = CNNClassifier(max_iter=1, random_state=0).fit(X, np.arange(9) % 3)
    probabilities = fitted.predict_proba(X)
    np.testing.assert_allclose(probabilities.sum(axis=1), np.ones(9))
    for column in (0, columns // 2, columns - 1):
        moved = X + 10 * (np.arange(columns) == column)
        assert not np.array_equal(fitted.predict_proba(moved), probabilities)


@pytest.mark.parametrize(
    ("estimator", "options", "message"),
    [
        (MLPClassifier((3, 0)), {}, "hidden_layer_sizes"),
        (MLPClassifier(alpha=[-1]), {}, "alpha"),
        (MLPClassifier(batch_norm=True, batch_size=1), {}, "more than one row"),
        (MLPClassifier(learning_rate_init=1e38, max_iter=3), {}, "diverged"),
        (MLPClassifier(device="gpu"), {}, "device"),
        (MLPClassifier(), {"y_val": [0]}, "both X_val and y_val"),
        (MLPClassifier(), {"X_val": np.zeros((1, 13)), "y_val": [7]}, "labels that y lacks"),
        (CNNClassifier(("pool", 4)), {}, "channels"),
        (CNNClassifier(()), {}, "channels"),
        (CNNClassifier(image_shape=(3, 4)), {}, "make 13 columns"),
    ],
)
def test_errors_name_their_cause(estimator, options, message, wine):
    with pytest.raises(ValueError, match=message):
        estimator.fit(*wine, **options)


@pytest.mark.parametrize("family", FAMILIES, ids=["mlp", "cnn"])
@pytest.mark.parametrize(
    "shape", [Shape(40, 1, 2), Shape(62, 2000, 2), Shape(10**6, 64, 3, (8, 8)), Shape(3000, 784, 3, (28, 28))]
)
def test_every_default_setting_can_be_fitted(family, shape):
    X, y = np.random.default_rng(0).normal(size=(6, shape.columns)), np.arange(6) % shape.classes
    job = Job(family.estimator, [EncodedSplit(X, y, np.arange(6), np.arange(6))], ParameterGrid(family.grid(shape)))
    assert [record.failure for record in family.solver.sweep(job)] == [None] * len(job.settings)


def test_listing_the_families_does_not_import_torch():
    code = "import sys, foldwise.families.mlp, foldwise.families.cnn; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_without_torch_the_families_say_how_to_add_it(monkeypatch, wine):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert all("pip install torch" in family.can.why_unsuitable(Shape(100, 5, 2)) for family in FAMILIES)
    with pytest.raises(InputError, match="pip install torch"):
        MLPClassifier().fit(*wine)


@each_estimator
def test_losses_by_epoch_are_the_curves_of_a_fit_without_the_unseen_class(estimator, wine):
    X, y = wine
    train, test = np.flatnonzero(y[:120] != 0), np.arange(120, len(y))
    losses = FAMILIES[0].solver.losses_by_epoch(clone(estimator), EncodedSplit(X, y, train, test), Workers())

    known = test[y[test] != 0]
    fitted = clone(estimator).fit(X[train], y[train], X_val=X[known], y_val=y[known])
    np.testing.assert_allclose(losses, [fitted.loss_curve_, fitted.validation_loss_curve_], rtol=1e-4)

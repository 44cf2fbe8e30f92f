"""The boosting families, for classes and numbers, with weights and without."""

import subprocess
import sys
from dataclasses import replace

import lightgbm
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.model_selection import ParameterGrid
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

import foldwise
from foldwise import stored
from foldwise.engine.family import Shape
from foldwise.engine.plain import configured
from foldwise.engine.sweep import EncodedSplit, Job
from foldwise.errors import NothingRan
from foldwise.families import _rounds, built_in
from foldwise.families.boosting import has_stalled, watched_rows
from foldwise.families.pair_boosting import PairBoosterClassifier, PairBoosterRegressor
from foldwise.model.resolve import families_for
from foldwise.workers import Workers

NAMES = ["boosting", "pair-boosting", "xgboost", "catboost"]
CLASSES = [0, 2, 3]  # 0 is a regression
SETTINGS = [{"n_estimators": 12}, {"n_estimators": 3}, {"n_estimators": 5, "learning_rate": 0.5}]


@pytest.fixture(autouse=True)
def one_thread():
    with threadpool_limits(1):
        yield


def family_for(name, classes):
    if name in ("xgboost", "catboost"):
        pytest.importorskip(name)
    family = built_in("classification" if classes else "regression")[name]
    return replace(family, estimator=configured(family.estimator, {"random_state": 0}))


def split_for(classes, *, weighted=False, rows=240):
    rng = np.random.default_rng(classes)
    X = rng.normal(size=(rows, 5)).astype(np.float32)
    y = X[:, 0] - X[:, 1] * X[:, 2] + rng.normal(0, 0.3, rows)
    X[rng.random(X.shape) < 0.05] = np.nan
    y = np.argsort(np.argsort(y)) * classes // rows if classes else y
    weights = rng.uniform(0.2, 3, rows) if weighted else None
    return EncodedSplit(X, y, np.arange(rows * 3 // 4), np.arange(rows * 3 // 4, rows), weights=weights)


def scores(prediction):
    return prediction.labels if prediction.probabilities is None else prediction.probabilities


def swept(family, split, settings=SETTINGS):
    records = sorted(
        family.solver.sweep(Job(family.estimator, [split], settings, scores=True)), key=lambda record: record.setting
    )
    assert [record.failure for record in records] == [None] * len(settings)
    return np.array([scores(record.prediction) for record in records])


def packages_own(family):
    """The estimator that the plain loop fits for the same problem."""
    kind, params = "Regressor" if family.task == "regression" else "Classifier", family.estimator.get_params()
    seed = {"random_state": np.random.RandomState(0).randint(1 << 31)}
    if family.name == "xgboost":
        return getattr(sys.modules["xgboost"], f"XGB{kind}")(**params | seed, n_jobs=1)
    if family.name == "catboost":
        quiet = {"logging_level": "Silent", "allow_writing_files": False, "thread_count": 1}
        return getattr(sys.modules["catboost"], f"CatBoost{kind}")(**params | seed | quiet)
    return clone(family.estimator)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("classes", CLASSES)
@pytest.mark.parametrize("name", NAMES)
def test_the_sweep_and_the_stored_model_agree_with_the_plain_loop(name, classes, weighted):
    family, split = family_for(name, classes), split_for(classes, weighted=weighted)
    fast = swept(family, split)
    for setting, found in zip(SETTINGS, fast, strict=True):
        own = packages_own(family).set_params(**setting)
        own.fit(split.X_train, split.y_train, sample_weight=split.weights_train)
        np.testing.assert_allclose(found, (own.predict_proba if classes else own.predict)(split.X_test), atol=1e-5)

    model = stored.loads(stored.dumps(family.solver.fit(configured(family.estimator, SETTINGS[0]), split, Workers())))
    np.testing.assert_allclose(scores(model.predict(split.X_test, Workers())), fast[0], atol=1e-5)


@pytest.mark.parametrize("name", NAMES)
def test_categories_are_learned_and_an_unseen_level_is_predicted(name):
    family, rng = family_for(name, 0), np.random.default_rng(0)
    codes = rng.integers(12, size=1600)
    X, y = np.column_stack([rng.normal(size=len(codes)), codes]).astype(np.float32), (codes % 2).astype(float)
    X[-1, 1] = np.nan
    split = EncodedSplit(X, y, np.arange(1500), np.arange(1500, 1600), categories=(1,))
    stumps = {"n_estimators": 12, "learning_rate": 0.5, "depth" if name == "catboost" else "max_depth": 1}
    [found] = swept(family, split, [stumps])
    assert np.abs(found - y[split.test])[:-1].mean() < 0.1
    assert np.isfinite(found[-1])


@pytest.mark.parametrize("classes", CLASSES)
def test_a_stopped_run_is_lightgbms_own_up_to_the_round_where_it_stalls(classes):
    family, split = family_for("boosting", classes), split_for(classes, weighted=True, rows=1200)
    setting = {"n_estimators": 60, "learning_rate": 0.5}
    [found] = swept(family, split, [setting | {"early_stopping_round": 5}])

    X, y, weights, watched = split.X_train, split.y_train, split.weights_train, watched_rows(split.y_train)
    own = configured(family.estimator, setting).fit(X[~watched], y[~watched], sample_weight=weights[~watched])
    predict, loss = (own.predict_proba, log_loss) if classes else (own.predict, mean_squared_error)
    losses = []
    while not has_stalled(losses, 5):
        answers = predict(X[watched], num_iteration=len(losses) + 1)
        losses.append(loss(y[watched], answers, sample_weight=weights[watched]))
    assert len(losses) < 60
    np.testing.assert_allclose(found, predict(split.X_test, num_iteration=len(losses)), atol=1e-6)


@pytest.mark.parametrize("name", NAMES)
def test_the_default_grid_learns_a_category_from_few_rows(name):
    family, codes = family_for(name, 2), np.arange(120) % 6
    split = EncodedSplit(codes[:, np.newaxis].astype(np.float32), codes % 2, np.arange(90), np.arange(90, 120), (0,))
    found = swept(family, split, [ParameterGrid(family.grid(Shape(120, 1, 2)))[0] | {"n_estimators": 30}])
    np.testing.assert_array_equal(found[0].argmax(axis=1), split.y[split.test])


def test_a_creeping_loss_has_stalled_and_a_falling_one_has_not():
    assert has_stalled([1, 0.999, 0.998, 0.997], 3) and has_stalled([0, 0, 0, 0], 3)
    assert not has_stalled([1, 1, 1], 3) and not has_stalled([1, 0.9, 1, 1], 3)


def test_lightgbm_is_always_told_to_use_one_thread(monkeypatch):
    construct, told = lightgbm.Dataset.construct, []
    monkeypatch.setattr(
        lightgbm.Dataset, "construct", lambda data: told.append(data.params["n_jobs"]) or construct(data)
    )
    swept(family_for("boosting", 2), split_for(2), [{"n_estimators": 2, "early_stopping_round": 1}])
    assert set(told) == {1}


def test_a_small_class_keeps_all_its_rows():
    y = np.array([0] * 200 + [1] * 5)
    assert np.bincount(y[watched_rows(y)], minlength=2).tolist() == [10, 0]


@pytest.mark.parametrize("name", ["xgboost", "catboost"])
def test_a_missing_package_is_named_with_its_install_command(name, monkeypatch):
    monkeypatch.setattr(_rounds, "find_spec", lambda name: None)
    [family] = families_for(name, seed=0, rows=150)
    assert family.extra and not family.is_default(Shape(150, 4, 3))
    with pytest.raises(NothingRan, match=f"pip install {name}"):
        foldwise.compare("iris", models=name)


def test_listing_the_families_imports_no_extra_package():
    code = "import sys, foldwise.families as f; f.built_in(); assert not {'xgboost', 'catboost'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@parametrize_with_checks(
    [kind(30, learning_rate=0.3, pair_searches=0) for kind in (PairBoosterClassifier, PairBoosterRegressor)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "On 15 rows many splits tie, and float32 rounding picks one."
    },
)
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)

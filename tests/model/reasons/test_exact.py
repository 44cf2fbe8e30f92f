"""Exact contributions against `shap`, and against the packages' own."""

import numpy as np
import pandas as pd
import pytest

from foldwise.model.estimators import TableClassifier, TableRegressor
from foldwise.model.reasons import groves
from foldwise.model.reasons.exact import exact_reader
from foldwise.model.splicing import Batch
from foldwise.workers import Workers
from tests.shap_trees import forest_explainer, grove_explainer


@pytest.fixture(scope="module")
def shap():
    return pytest.importorskip("shap")


def fitted(name, X, y, **settings):
    return (TableRegressor if y.dtype.kind == "f" else TableClassifier)(name, settings, n_jobs=1).fit(X, y)


def parts_of(model, X):
    [trained], schema = model.delivered_.members, model.schema_
    return exact_reader(trained, trained.background, schema)(Batch(schema, schema.code(X)), Workers())


def encoded(model, X):
    return model.delivered_.members[0].encoder(model.schema_.code(X))


def by_users_column(model, values):
    origins = model.delivered_.members[0].encoder.origins(model.schema_)
    shares = [[(name in each.sources) / len(each.sources) for name in model.schema_.names] for each in origins]
    return values @ np.array(shares)


def new_rows(X):
    X = X[:40].copy()
    X.loc[X.index[::7], ["colour", "town"]] = "never seen"
    X.loc[X.index[::9], "size"] = np.nan
    return X


@pytest.mark.parametrize(("name", "classes"), [("logistic", 2), ("ridge", 0)])
def test_a_linear_model_agrees_with_shap(shap, shop, target, name, classes):
    model = fitted(name, shop[0], target(classes))
    [trained], rows = model.delivered_.members, encoded(model, shop[0]).astype(float)
    spread, centre = (1, 0) if classes else (trained.scale.spread, trained.scale.centre)
    line = spread * trained.model.weights[:, 0], spread * trained.model.intercepts[0] + centre
    theirs = shap.LinearExplainer(line, shap.maskers.Independent(rows, max_samples=len(rows)))
    ours = model.explain(shop[0], log_odds=bool(classes))
    np.testing.assert_allclose(ours, by_users_column(model, theirs.shap_values(rows)), atol=1e-4)
    assert ours.attrs["base"] == pytest.approx(theirs.expected_value, abs=1e-4)


@pytest.mark.parametrize(("name", "classes"), [("forest", 2), ("forest", 3), ("extra-trees", 3), ("forest", 0)])
def test_a_forest_agrees_with_shap(shap, shop, target, name, classes):
    model = fitted(name, shop[0], target(classes), n_estimators=30)
    [trained], X = model.delivered_.members, shop[0][:40]
    theirs = by_users_column(model, forest_explainer(trained.model).shap_values(encoded(model, X))[:, :, 1])
    weights = np.eye(trained.model.classes)[[1] * len(X)]
    np.testing.assert_allclose(parts_of(model, X).contributions(weights), theirs, atol=1e-6)
    if classes:  # the delivered probabilities keep a little away from 0
        np.testing.assert_allclose(model.explain(X, "b"), theirs, atol=0.01)
    else:
        np.testing.assert_allclose(
            model.explain(X), theirs * np.ptp(trained.model.span) * trained.scale.spread, atol=1e-3
        )


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_boosting_agrees_with_lightgbms_own_values(shop, target, classes):
    X = shop[0].assign(shelf=shop[0].town.str[-1].radd("shelf "))
    model = fitted("boosting", X, target(classes), n_estimators=20, max_cat_to_onehot=1, min_data_per_group=5)
    booster, X = model.delivered_.members[0].model._booster, new_rows(X)
    assert "cat_threshold" in booster.model_to_string()
    parts = parts_of(model, X)
    theirs = booster.predict(encoded(model, X), pred_contrib=True).reshape(len(X), len(parts.base), -1)
    np.testing.assert_allclose(parts.base, theirs[0, :, -1], atol=1e-9)
    for output, weights in enumerate(np.eye(len(parts.base))):
        ours = parts.contributions(np.tile(weights, (len(X), 1)))
        np.testing.assert_allclose(ours, by_users_column(model, theirs[:, output, :-1]), atol=1e-9)


def test_a_boosters_log_odds_agree_with_shap(shap, shop, target):
    model, X = fitted("boosting", shop[0], target(2), n_estimators=20), shop[0][:40]
    booster = model.delivered_.members[0].model._booster
    booster.params["objective"] = "binary"
    theirs = shap.TreeExplainer(booster)(encoded(model, X)).values
    np.testing.assert_allclose(model.explain(X, log_odds=True), by_users_column(model, theirs), atol=1e-6)


def test_the_pair_booster_agrees_with_shap_and_shares_a_pair_between_its_columns(shap):
    X = pd.DataFrame(np.random.default_rng(0).uniform(1, 2, (600, 3)), columns=["top", "bottom", "idle"])
    y = (X.top / X.bottom).to_numpy() + np.random.default_rng(1).normal(0, 0.15, 600)
    model = fitted("pair-boosting", X, y, n_estimators=60, max_depth=2)
    [trained], X = model.delivered_.members, X[:40]
    table, grove = (
        trained.model.table(encoded(model, X)),
        groves.of_pair_booster(trained.model, trained.background.leaf_rows),
    )
    owners = list(np.eye(3))
    for step in trained.model.derived:
        owners += [(owners[first] + owners[second]) / 2 for _, first, second in step.pairs]
    assert len(owners) > 3
    theirs = grove_explainer(grove._replace(rows=grove.rows + 1e-9), 1).shap_values(table.T) @ np.array(owners)
    np.testing.assert_allclose(model.explain(X), theirs * trained.scale.spread, atol=1e-5)


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("name", ["tree", "boosting", "pair-boosting", "xgboost", "catboost"])
def test_values_add_up_to_the_models_own_score_before_any_correction(shop, target, name, classes):
    if name in ("xgboost", "catboost"):
        pytest.importorskip(name)
    model = fitted(name, shop[0], target(classes), **({} if name == "tree" else {"n_estimators": 8}))
    [trained], X = model.delivered_.members, new_rows(shop[0])
    parts = parts_of(model, X)
    weights = np.random.default_rng(0).normal(size=parts.scores.shape)
    gaps = ((parts.scores - parts.base) * weights).sum(axis=1)
    np.testing.assert_allclose(parts.contributions(weights).sum(axis=1), gaps, atol=1e-5)
    ours, its = parts.prediction(parts.scores), trained.predict(model.schema_.code(X), None, Workers())
    field = "probabilities" if classes else "labels"
    np.testing.assert_allclose(getattr(ours, field), getattr(its, field), atol=1e-5, rtol=1e-6)

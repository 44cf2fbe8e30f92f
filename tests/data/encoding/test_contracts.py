"""What every block promises: weights, continuous targets, origins, and lessons that serve every form."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from foldwise.arrays import dense
from foldwise.data.encoding.encoder import fit_encoder
from foldwise.data.encoding.view import View
from foldwise.data.features import Features
from foldwise.data.load import load
from foldwise.data.options import Selection
from foldwise.engine.views import Views, encode, shape_of
from foldwise.model.splicing import Batch
from foldwise.problem.folds import Split
from foldwise.stored import dumps, loads

ROWS = 180
VIEWS = [View(), View("unscaled"), View("native"), View(words=True)]
SPLIT = Split(np.arange(150), np.arange(150, ROWS))


@pytest.fixture
def data():
    return every_kind()


@cache
def every_kind():
    rng = np.random.default_rng(0)
    words = [f"word{number}" for number in range(60)]
    table = pd.DataFrame(
        {
            "size": np.where(rng.random(ROWS) < 0.2, np.nan, rng.lognormal(0, 3, ROWS)),
            "colour": rng.choice(["red", "blue", "green", None], ROWS),
            "shop": [f"s{level}" for level in rng.integers(60, size=ROWS)],
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=ROWS), "D"),
            "item": rng.integers(10**6, size=45)[rng.integers(45, size=ROWS)],
            "note": [" ".join(rng.choice(words, 8)) for _ in range(ROWS)],
        }
    )
    return load(table, rng.integers(3, size=ROWS), Selection(groups="none", keep=list(table)))


def assert_weights_are_copies(features, y, view, weights):
    copies = np.repeat(np.arange(len(y)), weights)
    weighted, X = fit_encoder(features, y, view, weights=weights.astype(float))
    copied, expected = fit_encoder(features[copies], y[copies], view, groups=copies)
    np.testing.assert_allclose(dense(X)[copies], dense(expected), atol=2e-3)
    np.testing.assert_allclose(dense(weighted(features)), dense(copied(features)), atol=2e-3)


@settings(max_examples=12)
@given(st.integers(0, 100), st.sampled_from(VIEWS), st.booleans())
def test_a_row_of_weight_2_is_two_rows_kept_together(seed, view, continuous):
    data = every_kind()
    rng = np.random.default_rng(seed)
    y = rng.lognormal(size=ROWS).round(1) if continuous else data.y
    assert_weights_are_copies(data.features, y, view, rng.integers(1, 5, ROWS))


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize("view", [View(selects_columns=True), View(sparse=True)])
@pytest.mark.parametrize("sparse", [False, True])
def test_weights_count_in_the_choice_of_columns(sparse, view, continuous):
    rng = np.random.default_rng(0)
    X = sp.random_array((40, 1500), density=0.1, format="csr", rng=0) if sparse else rng.normal(size=(40, 1500))
    y = rng.normal(size=40) if continuous else np.arange(40) % 2
    assert_weights_are_copies(Features(X, np.empty((40, 0), np.int32)), y, view, rng.integers(1, 4, 40))


@pytest.mark.parametrize("view", VIEWS)
def test_weights_that_are_shares_lose_no_statistics_or_words(data, view):
    shares = fit_encoder(data.features, data.y, view, weights=np.full(ROWS, 2.0**-10))[1]
    np.testing.assert_allclose(dense(shares), dense(fit_encoder(data.features, data.y, view)[1]), atol=2e-3)


@pytest.mark.parametrize("form", ["scaled", "raw"])
def test_a_split_has_its_rows_weights_and_continuous_targets(data, form):
    y, weights = np.linspace(0, 1, ROWS), np.linspace(1, 2, ROWS)
    numbers = replace(data, y=y, classes=np.empty(0), weights=weights)
    split = encode(numbers, View(form), SPLIT.test, SPLIT.train)[1]
    assert shape_of(numbers).classes == 0
    np.testing.assert_array_equal([split.y_train, split.weights_train], [y[SPLIT.test], weights[SPLIT.test]])


def test_one_wild_target_does_not_flatten_the_statistics():
    rng = np.random.default_rng(0)
    level, effects = rng.integers(50, size=2000), rng.normal(size=50)
    y = np.append(1e9, (effects[level] + rng.normal(size=2000))[1:])
    features = Features(np.empty((2000, 0)), level.astype(np.int32)[:, np.newaxis])
    assert np.corrcoef(fit_encoder(features, y, View())[1][:, -1], effects[level])[0, 1] > 0.95


@pytest.mark.parametrize("view", VIEWS)
def test_the_unit_of_a_continuous_target_changes_nothing(data, view):
    y = np.random.default_rng(0).lognormal(size=ROWS)
    first, second = (dense(fit_encoder(data.features, each, view)[1]) for each in (y, 1000 * y - 5))
    np.testing.assert_allclose(first, second, atol=1e-4)


def test_views_that_share_lessons_equal_their_own_stored_encoders(data):
    views = Views(data)
    for view in VIEWS:
        encoder, training = fit_encoder(data.features[SPLIT.train], data.y[SPLIT.train], view)
        expected = np.vstack([dense(training), dense(loads(dumps(encoder))(data.features[SPLIT.test]))])
        np.testing.assert_array_equal(dense(views.encode(view, [SPLIT]).X), expected)


def reversed_column(data, name):
    rows, position = np.arange(len(data.y)), data.schema.names.index(name)
    return (
        Batch(data.schema, data.features)
        .spliced(rows, rows[::-1], lambda new, at: (at == position) & (new >= 0))
        .features
    )


@pytest.mark.parametrize("view", VIEWS)
def test_a_column_changes_only_what_names_it_as_a_source(data, view):
    encoder = fit_encoder(data.features, data.y, view)[0]
    origins, before = encoder.origins(data.schema), dense(encoder(data.features))
    assert len({origin.name for origin in origins}) == encoder.width
    for name in data.schema.names:
        after = dense(encoder(reversed_column(data, name)))
        changed = ~np.isclose(before, after, equal_nan=True).all(axis=0)
        assert changed.tolist() == [name in origin.sources for origin in origins]


def test_columns_have_readable_names(data):
    names = {origin.name for origin in fit_encoder(data.features, data.y % 2, View())[0].origins(data.schema)}
    assert names >= {"size", "size is missing", "colour = red", "colour is missing", "day: month (sine 1)"}
    assert names >= {"shop: frequency", "shop & item: mean target", "note: leaning of words", "note: topic 3"}

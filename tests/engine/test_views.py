from dataclasses import replace

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from foldwise.data.encoding.choice import DENSE_COLUMNS
from foldwise.data.encoding.view import View
from foldwise.data.load import load
from foldwise.data.options import Selection
from foldwise.engine import views
from foldwise.engine.views import Views, encode
from foldwise.families import built_in
from foldwise.problem.folds import Split

SPLIT = Split(np.arange(40), np.arange(40, 60))


def wide(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(60, 1500)), np.arange(60) % 2
    X[:, 1234] += 3 * y
    X[rng.random(X.shape) < 0.05] = np.nan
    return load(X, y)


@given(st.integers(0, 3))
def test_costly_families_get_the_most_telling_of_very_many_columns(seed):
    def kept(data, family):
        return encode(data, built_in()[family].view, SPLIT.train, SPLIT.test)[0].blocks[0].kept

    data = wide(seed)
    assert len(kept(data, "boosting")) == DENSE_COLUMNS and 1234 in kept(data, "boosting")
    assert kept(data, "forest") is None
    assert kept(replace(data, image=(30, 50)), "mlp") is None


def test_held_out_labels_choose_no_columns():
    data = wide(0)
    flipped = replace(data, y=np.where(np.arange(60) < 40, data.y, 1 - data.y))
    first, second = (Views(each).encode(built_in()["boosting"].view, [SPLIT]).X for each in (data, flipped))
    np.testing.assert_array_equal(first, second)


def test_a_full_cache_changes_nothing(monkeypatch):
    data, names = wide(0), ["boosting", "forest", "lda", "mlp", "boosting"]
    roomy = Views(data)
    expected = [roomy.encode(built_in()[name].view, [SPLIT]).X for name in names]
    monkeypatch.setattr(views, "CACHE_BYTES", 0)
    for name, X in zip(names, expected, strict=True):
        np.testing.assert_array_equal(Views(data).encode(built_in()[name].view, [SPLIT]).X, X)


def test_views_that_come_out_alike_share_one_matrix():
    X, y = np.random.default_rng(0).normal(size=(60, 3)), np.arange(60) % 2
    plain, native = View("unscaled"), View("native", sparse=True, selects_columns=True, words=True)
    complete, gappy = Views(load(X, y)), Views(load(np.where(X > 2, np.nan, X), y))
    assert complete.encode(native, [SPLIT]) is complete.encode(plain, [SPLIT])
    assert np.isnan(gappy.encode(native, [SPLIT]).X).any() and not np.isnan(gappy.encode(plain, [SPLIT]).X).any()


def test_a_level_that_lasts_one_stretch_of_time_says_nothing_in_training():
    hour = np.arange(500) // 10
    data = load(pd.DataFrame({"batch": pd.Categorical(hour)}), hour % 2, Selection(time=hour, categories="batch"))
    assert np.ptp(encode(data, View(), np.arange(500), np.arange(0))[1].X[:, -1]) == 0


def test_a_model_that_reads_no_columns_gets_none():
    data = wide(0)
    encoder, split = encode(data, View("none"), SPLIT.test, SPLIT.train)
    assert (split.X_train.shape, split.X_test.shape, encoder(data.features).shape) == ((20, 0), (40, 0), (60, 0))
    np.testing.assert_array_equal(Views(data).encode(View("none"), [SPLIT]).y_train, data.y[SPLIT.train])

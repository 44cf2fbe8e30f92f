import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.datasets import load_digits
from sklearn.preprocessing import scale

from foldwise.data.encoding.categories import FEW_FLAGS
from foldwise.data.encoding.choice import DENSE_COLUMNS
from foldwise.data.encoding.encoder import fit_encoder
from foldwise.data.encoding.view import View
from foldwise.data.features import GAP, UNSEEN, Features


def numbers(X):
    return Features(X if sp.issparse(X) else np.asarray(X, float), np.empty((np.shape(X)[0], 0), np.int32))


def categories(codes):
    return Features(np.empty((len(codes), 0)), np.array(codes, np.int32)[:, np.newaxis])


def fitted(features, scaled, sparse):
    return fit_encoder(features, np.arange(len(features)) % 2, View("scaled" if scaled else "unscaled", sparse))[0]


def encode(train, new=None, scaled=True, sparse=False):
    return fitted(train, scaled, sparse)(train if new is None else new)


def test_ordinary_columns_are_standardised():
    X = np.random.default_rng(0).normal([5, -300, 0], [1, 40, 1e-5], (200, 3))
    np.testing.assert_allclose(encode(numbers(X)), scale(X), atol=1e-6)


def test_pixels_share_one_scale():
    X = load_digits().data
    np.testing.assert_allclose(encode(numbers(X)), (X - X.mean(0)) / np.sqrt(X.var(0).mean()), atol=1e-6)


def test_gaps_become_the_median_with_a_flag_and_infinities_the_extremes():
    train, new = numbers([[1], [2], [9], [np.nan], [np.inf]]), numbers([[np.nan], [np.inf], [-np.inf], [20]])
    assert encode(train, new, scaled=False).tolist() == [[2, 1], [9, 0], [1, 0], [20, 0]]


@pytest.mark.parametrize("scaled", [True, False])
def test_a_column_that_was_constant_or_empty_says_nothing(scaled):
    assert not encode(numbers([[3, np.nan]] * 4), numbers([[7, 7]]), scaled).any()


def test_one_wild_value_does_not_flatten_the_rest():
    X = np.append(np.random.default_rng(0).normal(size=999), 1e12)[:, np.newaxis]
    assert encode(numbers(X))[:-1].std() > 0.5


def test_a_large_offset_keeps_small_differences():
    assert encode(numbers([[1.7e9], [1.7e9 + 1], [1.7e9 + 2]]), scaled=False).ravel().tolist() == [0, 1, 2]


def test_only_training_levels_get_a_column():
    encoded = encode(categories([0, 2, 2, GAP]), categories([GAP, 0, 1, 2, UNSEEN]))
    assert encoded.tolist() == [[1, 0, 0], [0, 1, 0], [0, 0, 0], [0, 0, 1], [0, 0, 0]]


def test_a_category_with_very_many_levels_keeps_the_commonest():
    encoded = encode(categories([*range(100_000), 99_999]))
    assert encoded.shape[1] == FEW_FLAGS + 2 and encoded[-1, :FEW_FLAGS].sum() == 1


def test_wide_sparse_rows_stay_sparse_where_the_family_allows():
    features = numbers(sp.random_array((200, 50_000), density=0.001, format="csr", rng=0))
    kept, cut = encode(features, sparse=True), encode(features)
    assert kept.nnz == features.numbers.nnz and cut.shape == (200, DENSE_COLUMNS)
    assert kept.multiply(kept).sum() / 200 == pytest.approx(DENSE_COLUMNS, rel=1e-4)


@pytest.mark.filterwarnings("error")
@given(st.sampled_from([np.float32, np.float64]).flatmap(lambda kind: arrays(kind, (12, 3))), st.booleans())
def test_any_numbers_encode_finitely_and_row_by_row(X, scaled):
    features, before = Features(X, np.empty((12, 0), np.int32)), X.copy()
    encoder = fitted(features[:8], scaled, False)
    encoded = encoder(features)
    assert np.isfinite(encoded).all()
    np.testing.assert_array_equal(encoder(features[10:11]), encoded[10:11])
    np.testing.assert_array_equal(X, before)


def test_a_long_column_has_its_true_extremes_whichever_rows_give_its_median():
    X = np.random.default_rng(0).normal(size=(50_000, 1))
    X[[1, 2], 0] = -1e4, 1e5
    numbers = fitted(Features(X, np.empty((len(X), 0), np.int32)), True, False).blocks[0]
    assert (numbers.low[0], numbers.high[0], numbers.squashed.tolist()) == (-1e4, 1e5, [0])
    assert abs(numbers.median[0]) < 0.05


def test_the_native_view_keeps_gaps_and_numbers_levels_from_the_commonest():
    train = Features(np.array([[1, 5], [np.nan, 6], [3, 7], [4, 9]]), np.array([[4], [4], [GAP], [0]], np.int32))
    new = Features(np.array([[np.nan, np.nan], [np.inf, 1]] * 2), np.array([[0], [2], [UNSEEN], [9]], np.int32))
    encoder, X = fit_encoder(train, np.arange(4) % 2, View("native"))
    assert encoder.categories == (2,)
    np.testing.assert_array_equal(X, [[1, 5, 0], [np.nan, 6, 0], [3, 7, 1], [4, 9, 2]])
    np.testing.assert_array_equal(encoder(new).T, [[np.nan, 4] * 2, [6, 1] * 2, [2, np.nan, np.nan, np.nan]])

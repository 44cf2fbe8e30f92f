import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

import foldwise
from foldwise.arrays import dense
from foldwise.data.columns.text import read_text
from foldwise.data.encoding.encoder import fit_encoder
from foldwise.data.encoding.text import Ngrams
from foldwise.data.encoding.view import View
from foldwise.data.features import Features
from foldwise.data.load import load
from foldwise.stored import dumps, loads

ENGLISH = ("the box came on time and it was as shown with a note from them", "awful lovely", " ")
JAPANESE = ("この 商品 は 昨日 届きました が とても 箱 も 色 と 思います", "最悪 最高", "")
VIEWS = [View(words=True), View(), View("unscaled")]


def reviews(rows, language=ENGLISH, seed=0):
    filler, verdicts, space = language
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=rows)
    words = np.column_stack([rng.choice(filler.split(), (rows, 7)), np.array(verdicts.split())[y]])
    return [space.join(rng.permutation(row)) for row in words], y


def noise(rows):
    """Rare words, each of which can be learned by heart."""
    rng = np.random.default_rng(0)
    words = ["".join(letters) for letters in rng.choice(list("abcdefghijklmnop"), (3000, 5))]
    return [" ".join(rng.choice(words, 10)) for _ in range(rows)], rng.integers(2, size=rows)


def features_of(cells):
    text = read_text(pa.array(cells, pa.string()), letters=True)
    return Features(np.empty((len(cells), 0)), np.empty((len(cells), 0), np.int32), texts=(text,))


def test_tf_idf_is_scikit_learns_on_the_training_rows_alone():
    cells, y = reviews(80)
    cells[60:] = [f"{cell} unheard of" for cell in cells[60:]]
    features = features_of(cells)
    encoder = fit_encoder(features[:60], y[:60], View(words=True))[0]
    blocks = [block for block in encoder.blocks if isinstance(block, Ngrams)]
    peers = [{"token_pattern": r"\w+", "ngram_range": (1, 2)}, {"analyzer": "char_wb", "ngram_range": (2, 4)}]
    for block, tokens in zip(blocks, peers, strict=True):
        expected = TfidfVectorizer(min_df=2, sublinear_tf=True, **tokens).fit(cells[:60]).transform(cells)
        X = block.vocabulary.tf_idf(features)
        np.testing.assert_allclose(dense(X @ X.T), dense(expected @ expected.T), atol=1e-5)


@pytest.mark.parametrize("view", VIEWS)
def test_a_row_is_encoded_alike_alone_and_after_storing(view):
    cells, y = reviews(60)
    encoder, training = fit_encoder(features_of(cells[:50]), y[:50], view)
    assert sp.issparse(training) == view.words and training.shape[1] == encoder.width
    alone = loads(dumps(encoder))(features_of(cells[55:56]))
    np.testing.assert_array_equal(dense(alone), dense(encoder(features_of(cells)))[55:56])


@pytest.mark.filterwarnings("error")
@given(st.lists(st.text(max_size=8), min_size=4, max_size=8), st.sampled_from(VIEWS), st.booleans())
def test_any_text_encodes_finitely(cells, view, continuous):
    features, y = features_of(cells), np.arange(3) * (0.5 if continuous else 1)
    encoder, training = fit_encoder(features[:3], y, view)
    assert training.shape[1] and np.isfinite(dense(training)).all() and np.isfinite(dense(encoder(features))).all()


def test_the_reduction_does_not_show_a_training_row_its_own_label():
    cells, y = noise(600)
    features = features_of(cells)
    encoder, training = fit_encoder(features, y, View())
    assert abs(roc_auc_score(y, training[:, 0]) - 0.5) < 0.08
    assert roc_auc_score(y, encoder(features)[:, 0]) > 0.9


@pytest.mark.parametrize("language", [ENGLISH, JAPANESE], ids=["English", "Japanese"])
@pytest.mark.parametrize("model", ["logistic", "lda"])
def test_text_is_read_as_words_with_no_option(language, model):
    cells, y = reviews(300, language)
    X = pd.DataFrame({"review": cells})
    assert load(X, y).summary()["features"] == {"review": "text"}
    assert foldwise.TableClassifier(model, n_jobs=1).fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.95


@pytest.mark.parametrize("model", ["logistic", "lda"])
def test_noise_with_a_text_column_scores_at_chance(model):
    cells, y = noise(800)
    result = foldwise.compare(pd.DataFrame({"note": cells}), y, models=model, metric="auc", cv=3, repeats=1, jobs=1)
    [record] = [each for each in result.summary()["leaderboard"] if each["model"] == model]
    assert abs(record["score"] - 0.5) < 0.06


@pytest.mark.parametrize("view", VIEWS)
def test_text_tells_of_a_skewed_continuous_target(view):
    rng = np.random.default_rng(0)
    words, effects = rng.integers(300, size=(900, 8)), rng.normal(size=300)
    features, worth = features_of([" ".join(f"w{word}" for word in row) for row in words]), effects[words].sum(axis=1)
    encoder, training = fit_encoder(features[:700], np.exp(worth[:700]), view)
    model = Ridge().fit(training, worth[:700])
    assert model.score(encoder(features[700:]), worth[700:]) > 0.3

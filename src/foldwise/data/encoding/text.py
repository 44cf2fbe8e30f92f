"""Text columns: TF-IDF of their n-grams for linear models, and a few dense columns for the others."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy.sparse as sp

from foldwise.arrays import Array, Matrix
from foldwise.data.encoding.block import Fitted, inverse
from foldwise.data.encoding.choice import greatest
from foldwise.data.encoding.outcomes import FOLDS, Outcomes
from foldwise.data.encoding.view import View
from foldwise.data.features import Features
from foldwise.stored import stored

MOST_NGRAMS = 200_000  # of each unit
TOPICS, TOPIC_NGRAMS, TOPIC_ROWS = 16, 2000, 5000
TOPIC_VARIANCE = 2.0  # of all topics together, when scaled: they must not drown the scores or the other columns

Unit = Literal["words", "letters"]
UNITS: tuple[Unit, ...] = ("words", "letters")


@stored("vocabulary")
@dataclass(frozen=True)
class Vocabulary:
    """The n-grams that several training rows hold."""

    text: int  # a position among the text columns
    unit: Unit
    ngrams: Array  # their columns in the counts
    idf: Array

    def tf_idf(self, features: Features) -> Matrix:
        """Rows of length 1, or 0 if they hold none of the n-grams."""
        X = _counts(features, self.text, self.unit)[:, self.ngrams]
        X.data *= self.idf[X.indices]
        lengths = np.sqrt(_with_values(X, np.square(X.data)) @ np.ones(X.shape[1], np.float32))
        X.data /= np.repeat(lengths, np.diff(X.indptr))
        return X


@stored("ngrams")
@dataclass(frozen=True)
class Ngrams:
    """Sparse TF-IDF, in which an n-gram that leans to a class is larger, so that a penalty holds it back less.

    After Wang and Manning, "Baselines and bigrams" (2012), with the root of their ratio.
    """

    vocabulary: Vocabulary
    sizes: Array

    @property
    def width(self) -> int:
        return len(self.sizes)

    def __call__(self, features: Features) -> list[Matrix]:
        return [self.sized(self.vocabulary.tf_idf(features))]

    def sized(self, X: Matrix) -> Matrix:
        return _with_values(X, X.data * self.sizes[X.indices])


@stored("text-scores")
@dataclass(frozen=True)
class TextScores:
    """Weighted sums of TF-IDF."""

    vocabulary: Vocabulary
    weights: Array  # (n-grams, columns)
    centre: Array

    @property
    def width(self) -> int:
        return len(self.centre)

    def __call__(self, features: Features) -> list[Matrix]:
        return [self.vocabulary.tf_idf(features) @ self.weights - self.centre]


def fit_text(features: Features, outcomes: Outcomes, view: View) -> list[Fitted]:
    fitted = []
    for text in range(len(features.texts)):
        for unit in UNITS:
            vocabulary = _fit_vocabulary(features, text, unit)
            X = vocabulary.tf_idf(features)
            if view.words:
                fitted.append(_fit_ngrams(vocabulary, X, outcomes))
                continue
            scores = [_leanings(X, outcomes)]
            if unit == "words":
                scores.append(_topics(X, vocabulary.idf))
            fitted.append(_as_block(vocabulary, scores, scaled=view.form == "scaled"))
    return fitted


def _fit_vocabulary(features: Features, text: int, unit: Unit) -> Vocabulary:
    holders = np.bincount(_counts(features, text, unit).indices, minlength=1)
    ngrams = np.flatnonzero(holders >= min(2, holders.max()))  # never none: a model needs a column
    if len(ngrams) > MOST_NGRAMS:
        ngrams = ngrams[greatest(holders[ngrams], MOST_NGRAMS)]
    idf = 1 + np.log((1 + len(features)) / (1 + holders[ngrams]))
    return Vocabulary(text, unit, ngrams.astype(np.int32), idf.astype(np.float32))


def _fit_ngrams(vocabulary: Vocabulary, X: Matrix, outcomes: Outcomes) -> Fitted:
    sizes = np.sqrt(np.abs(_log_ratios(_tally(X, outcomes.flags))).max(axis=1)) + 1e-3
    block = Ngrams(vocabulary, (sizes / sizes.mean()).astype(np.float32))
    return Fitted(block, block.sized(X))


@dataclass(frozen=True)
class _Scores:
    weights: Array  # (n-grams, columns)
    training: Array  # (rows, columns)
    spread: Array  # what the scaled view divides each column by


def _leanings(X: Matrix, outcomes: Outcomes) -> _Scores:
    """How far a text's n-grams lean to each class, as naive Bayes sees it. Cross-fitted."""
    folds = [np.flatnonzero(outcomes.folds == fold) for fold in range(FOLDS)]
    everything = _tally(X, outcomes.flags)
    training = np.empty(outcomes.flags.shape, np.float32)
    for rows in folds:
        held_out = X[rows]
        training[rows] = held_out @ _log_ratios(everything - _tally(held_out, outcomes.flags[rows]))
    return _Scores(_log_ratios(everything), training, training.std(axis=0))


def _topics(X: Matrix, idf: Array) -> _Scores:
    """The main axes of the commonest n-grams, by three steps of subspace iteration."""
    common = greatest(-idf, TOPIC_NGRAMS)
    sample = X[:: 1 + X.shape[0] // TOPIC_ROWS][:, common]
    axes = np.random.default_rng(0).standard_normal((len(common), TOPICS), np.float32)
    for _ in range(3):
        axes = np.linalg.svd(sample.T @ (sample @ axes), full_matrices=False)[0]
    weights = np.zeros((X.shape[1], axes.shape[1]), np.float32)
    weights[common] = axes
    training = X @ weights
    return _Scores(weights, training, np.full(axes.shape[1], np.sqrt(training.var(axis=0).sum() / TOPIC_VARIANCE)))


def _as_block(vocabulary: Vocabulary, scores: list[_Scores], *, scaled: bool) -> Fitted:
    weights, training = np.hstack([each.weights for each in scores]), np.hstack([each.training for each in scores])
    centre = training.mean(axis=0)
    scale = inverse(np.concatenate([each.spread for each in scores])).astype(np.float32) if scaled else 1
    return Fitted(TextScores(vocabulary, weights * scale, centre * scale), (training - centre) * scale)


def _tally(X: Matrix, flags: Array) -> Array:
    """(2, n-grams, flags): how many rows hold each n-gram, among those with each flag and those without."""
    held = _with_values(X, np.ones_like(X.data))
    return np.stack(np.hsplit(held.T @ np.hstack([flags, 1 - flags], dtype=np.float32), 2))


def _log_ratios(tally: Array) -> Array:
    shares = (tally + 1) / (tally + 1).sum(axis=1, keepdims=True)
    return np.log(shares[0] / shares[1])


def _counts(features: Features, text: int, unit: Unit) -> Matrix:
    return features.texts[text].words if unit == "words" else features.texts[text].letters


def _with_values(X: Matrix, values: Array) -> Matrix:
    return sp.csr_matrix((values, X.indices, X.indptr), X.shape)

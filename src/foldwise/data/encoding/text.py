"""Text columns: TF-IDF of their n-grams for linear models, and a few dense columns for the others."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from foldwise.arrays import Array, Matrix, scipy_sparse
from foldwise.data.columns.schema import Schema
from foldwise.data.encoding.block import Lesson, Origin, Scaling, inverse, numbered
from foldwise.data.encoding.choice import greatest, holders
from foldwise.data.encoding.outcomes import FOLDS, Outcomes
from foldwise.data.encoding.weighted import moments, some, total, weigh
from foldwise.data.features import Features

MOST_NGRAMS = 200_000  # of each unit
TOPICS, TOPIC_NGRAMS, TOPIC_ROWS = 16, 2000, 5000
TOPIC_VARIANCE = 2.0  # of all topics together, when scaled: they must not drown the scores or the other columns

Unit = Literal["words", "letters"]
UNITS: tuple[Unit, ...] = ("words", "letters")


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

    def origins(self, schema: Schema) -> list[Origin]:
        """An n-gram is known only by its hash."""
        name, unit = schema.texts[self.vocabulary.text], self.vocabulary.unit
        return [Origin(f"{name}: {unit} #{ngram}", (name,)) for ngram in self.vocabulary.ngrams.tolist()]


@dataclass(frozen=True)
class TextScores:
    """Weighted sums of TF-IDF: how far a text leans to each class, then its topics."""

    vocabulary: Vocabulary
    weights: Array  # (n-grams, columns)
    topics: int
    centre: Array
    scale: Array

    @property
    def width(self) -> int:
        return len(self.centre)

    def __call__(self, features: Features) -> list[Matrix]:
        return [(self.vocabulary.tf_idf(features) @ self.weights - self.centre) * self.scale]

    def origins(self, schema: Schema) -> list[Origin]:
        name = schema.texts[self.vocabulary.text]
        leanings = numbered(f"leaning of {self.vocabulary.unit}", self.width - self.topics)
        return [Origin(f"{name}: {part}", (name,)) for part in [*leanings, *numbered("topic", self.topics)]]

    def rescaled(self, centre: Array, scale: Array) -> Self:
        return replace(self, centre=centre, scale=scale)


def fit_text(features: Features, outcomes: Outcomes, *, words: bool) -> list[Lesson]:
    """For each text and unit: its n-grams if a family takes `words`, and otherwise its scores."""
    texts = range(len(features.texts))
    vocabularies = [_fit_vocabulary(features, outcomes.counts, text, unit) for text in texts for unit in UNITS]
    fit = _fit_ngrams if words else _fit_scores
    return [fit(vocabulary, vocabulary.tf_idf(features), outcomes) for vocabulary in vocabularies]


def _fit_vocabulary(features: Features, weights: Array | None, text: int, unit: Unit) -> Vocabulary:
    counts = _counts(features, text, unit)
    # However light they are, two rows are enough.
    rows = holders(counts, None if weights is None else np.maximum(weights, 1))
    ngrams = np.flatnonzero(rows >= min(2, rows.max()))  # never none: a model needs a column
    held = rows if weights is None else holders(counts, weights)
    if len(ngrams) > MOST_NGRAMS:
        ngrams = ngrams[greatest(held[ngrams], MOST_NGRAMS)]
    idf = 1 + np.log((1 + total(weights, len(features))) / (1 + held[ngrams]))
    return Vocabulary(text, unit, ngrams.astype(np.int32), idf.astype(np.float32))


def _fit_ngrams(vocabulary: Vocabulary, X: Matrix, outcomes: Outcomes) -> Lesson:
    sizes = np.sqrt(np.abs(_log_ratios(_tally(X, _sides(outcomes)))).max(axis=1)) + 1e-3
    block = Ngrams(vocabulary, (sizes / sizes.mean()).astype(np.float32))
    return Lesson(block, block.sized(X))


def _fit_scores(vocabulary: Vocabulary, X: Matrix, outcomes: Outcomes) -> Lesson:
    ratios, leanings = _leanings(X, outcomes)
    axes = _topics(X, vocabulary.idf, outcomes.counts) if vocabulary.unit == "words" else ratios[:, :0]
    training, topics = np.hstack([leanings, X @ axes]), axes.shape[1]
    centre, variance = moments(training, outcomes.weights)
    if topics:
        variance[-topics:] = variance[-topics:].sum() / TOPIC_VARIANCE
    zeros = np.zeros(len(centre), np.float32)
    block = TextScores(vocabulary, np.hstack([ratios, axes]), topics, zeros, zeros + 1)
    return Lesson(block, training, Scaling(centre, inverse(np.sqrt(variance)), block.rescaled))


def _leanings(X: Matrix, outcomes: Outcomes) -> tuple[Array, Array]:
    """How far each n-gram leans to each class, as naive Bayes sees it, and how far each row does, cross-fitted."""
    sides = _sides(outcomes)
    everything = _tally(X, sides)
    training = np.empty(outcomes.flags.shape, np.float32)
    for fold in range(FOLDS):
        held_out = X[rows := np.flatnonzero(outcomes.folds == fold)]
        training[rows] = held_out @ _log_ratios(np.maximum(everything - _tally(held_out, sides[rows]), 0))
    return _log_ratios(everything), training


def _topics(X: Matrix, idf: Array, weights: Array | None) -> Array:
    """The main axes of the commonest n-grams, as (n-grams, topics), by three steps of subspace iteration."""
    common, rows = greatest(-idf, TOPIC_NGRAMS), slice(None, None, 1 + X.shape[0] // TOPIC_ROWS)
    sample = X[rows][:, common]
    axes = np.random.default_rng(0).standard_normal((len(common), TOPICS), np.float32)
    for _ in range(3):
        axes = np.linalg.svd(sample.T @ weigh(sample @ axes, some(weights, rows)), full_matrices=False)[0]
    topics = np.zeros((X.shape[1], axes.shape[1]), np.float32)
    topics[common] = axes * np.sign(np.power(axes, 3).sum(axis=0))  # rounding would otherwise choose the signs
    return topics


def _sides(outcomes: Outcomes) -> Array:
    """(rows, 2 * flags): what each row counts for among those with each flag, and among those without."""
    return weigh(np.hstack([outcomes.flags, 1 - outcomes.flags]), outcomes.counts).astype(np.float32)


def _tally(X: Matrix, sides: Array) -> Array:
    """(2, n-grams, flags): how many rows hold each n-gram, on each side of each flag."""
    return np.stack(np.hsplit(_with_values(X, np.ones_like(X.data)).T @ sides, 2))


def _log_ratios(tally: Array) -> Array:
    shares = (tally + 1) / (tally + 1).sum(axis=1, keepdims=True)
    return np.log(shares[0] / shares[1])


def _counts(features: Features, text: int, unit: Unit) -> Matrix:
    return features.texts[text].words if unit == "words" else features.texts[text].letters


def _with_values(X: Matrix, values: Array) -> Matrix:
    return scipy_sparse().csr_matrix((values, X.indices, X.indptr), X.shape)

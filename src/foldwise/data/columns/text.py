"""Tell text from categories, and count its n-grams.

An n-gram's column comes from its hash. So a row is coded alike alone or in a table, and counting learns nothing.
"""

import numpy as np
import pyarrow.compute as pc

from foldwise.arrays import Array, Matrix, scipy_sparse
from foldwise.data.features import Text
from foldwise.data.reading.cells import GAPS, among, distinct, is_text, pick, tidy
from foldwise.data.reading.table import Cells

HASHES = 2**20
WORDS_IN, LETTERS_IN = 20_000, 1000  # characters at the start of a cell
MOST_FOR_LETTERS = 30_000_000  # bytes in a column; its letter n-grams take some twelve times as much memory

# Thai, Lao, kana and Han, which put no spaces between words.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_TOKEN = rf"[^\W{_UNSPACED}]+|\S"
_LETTERS_A_WORD = 3

_SAMPLE = 500
_FEW_WORDS, _MANY_WORDS = 2.5, 6  # in a mean cell; between the two, it may be a name or a phrase
_LIKE_NAMES = 0.75  # the share of words with a capital, or in kanji and katakana, from which it is a name
_FEW_LEVELS, _MANY_LEVELS = 20, 1000


def is_prose(levels: Cells, filled: int) -> bool:
    """Whether the distinct cells of a column are varied phrases, and not names, codes or a few stock answers."""
    if not filled or len(levels) < np.clip(filled / 10, min(filled, _FEW_LEVELS), _MANY_LEVELS):
        return False
    sample = pick(levels, np.arange(0, len(levels), 1 + len(levels) // _SAMPLE))

    def mean_count(pattern: str) -> float:
        return float(pc.count_substring_regex(sample, pattern).to_numpy().mean())

    words = mean_count(rf"[^\PL{_UNSPACED}][^ ]*") + mean_count(f"[{_UNSPACED}]") / _LETTERS_A_WORD
    like_names = mean_count(r"\p{Lu}[^ ]*") + mean_count(r"[\p{Han}\p{Katakana}ー]") / _LETTERS_A_WORD
    return words >= _MANY_WORDS or (words >= _FEW_WORDS and like_names < _LIKE_NAMES * words)


def affords_letters(cells: Cells) -> bool:
    return not is_text(cells) or pc.binary_length(cells).to_numpy().clip(max=LETTERS_IN).sum() <= MOST_FOR_LETTERS


def read_text(cells: Cells, *, letters: bool) -> Text:
    spellings, index = distinct(cells)
    text = tidy(spellings)
    strings = pc.if_else(among(text, GAPS), "", text).to_numpy(zero_copy_only=False)
    runs = _count_letters(strings, LETTERS_IN if letters else 0)
    return Text(strings, _damped(_count_words(strings)), _damped(runs))[index]


def _count_words(strings: Array) -> Matrix:
    """Single words and pairs. A mark of punctuation is a word, and so is each letter of a script without spaces."""
    return _count([cell[:WORDS_IN] for cell in strings], token_pattern=_TOKEN, ngram_range=(1, 2))


def _count_letters(strings: Array, length: int) -> Matrix:
    """Runs of two to four characters within a word. Words recur, so each distinct one is cut up only once."""
    words = [cell[:length].split() for cell in strings]
    known: dict[str, int] = {}
    columns = np.array([known.setdefault(word, len(known)) for cell in words for word in cell], np.int32)
    starts = np.cumsum([0, *map(len, words)], dtype=np.int32)
    held = scipy_sparse().csr_matrix((np.ones(len(columns), np.float32), columns, starts), (len(words), len(known)))
    return held @ _count(list(known), analyzer="char_wb", ngram_range=(2, 4))


def _count(strings: list[str], **tokens: object) -> Matrix:
    from sklearn.feature_extraction.text import HashingVectorizer  # slow to import, and most tables hold no text

    if not strings:
        return scipy_sparse().csr_matrix((0, HASHES), dtype=np.float32)
    counter = HashingVectorizer(n_features=HASHES, alternate_sign=False, norm=None, dtype=np.float32, **tokens)
    return counter.transform(strings)


def _damped(counts: Matrix) -> Matrix:
    counts.sort_indices()
    return scipy_sparse().csr_matrix((1 + np.log(counts.data), counts.indices, counts.indptr), counts.shape)

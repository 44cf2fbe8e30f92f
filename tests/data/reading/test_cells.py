import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from foldwise.data.reading.cells import among, cast, distinct, filled, fingerprints, lower, pick, trim

WORDS = st.lists(st.text("aA ?Äb", max_size=18), min_size=1, max_size=30)
SIZES = st.integers(1, 9)


def in_pieces(cells, size):
    """As a long file's column is: slices that share their bytes with cells outside them."""
    whole = pa.array(["a header", *cells, "a footer"])[1:-1]
    return pa.chunked_array([whole[start : start + size] for start in range(0, len(cells), size)])


@given(WORDS, SIZES, st.booleans())
def test_operations_on_pieces_equal_those_on_a_list(cells, size, few):
    text = in_pieces(cells, size)
    assert filled(text).tolist() == [cell != "" for cell in cells]
    assert among(text, ["?", "ab"]).tolist() == [cell.lower() in ("?", "ab") for cell in cells]
    assert trim(text).to_pylist() == [cell.strip() for cell in cells]
    assert lower(text).to_pylist() == [cell.lower() for cell in cells]
    assert pick(text, np.arange(0, len(cells), 4)).to_pylist() == cells[::4]
    spellings, index = distinct(text, few=few)
    assert (spellings.to_pylist(), spellings.take(index).to_pylist()) == (list(dict.fromkeys(cells)), cells)


@given(WORDS, SIZES)
def test_a_fingerprint_owes_nothing_to_the_neighbouring_cells(cells, size):
    assert fingerprints(in_pieces(cells, size)).tolist() == [fingerprints(pa.array([cell]))[0] for cell in cells]


@given(st.lists(st.none() | st.floats(), min_size=1, max_size=100), SIZES)
def test_blank_cells_are_cast_to_gaps(numbers, size):
    cells = ["" if number is None else repr(number) for number in numbers]
    np.testing.assert_array_equal(cast(in_pieces(cells, size), pa.float64()), np.array(numbers, float))
    assert cast(in_pieces([*cells, "word"], size), pa.float64()) is None

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldwise.data.columns import records
from foldwise.data.columns.rule import Rule
from foldwise.data.columns.schema import Schema
from foldwise.data.reading.containers import records_frame
from foldwise.errors import InputError

RULES = {
    "price": Rule(decimal="comma", unit="kg"),
    "colour": Rule("category", levels=("0", "1", "2.5", "Deep red", "NA")),
    "day": Rule("date"),
}
NAMES = ("age", *RULES)
SCHEMAS = [Schema(NAMES, RULES, (*NAMES, "label"), "label", gaps=gaps) for gaps in [(), ("-999", "NA")]]
ROW = {"age": 40, "price": "1,5 kg", "colour": "Deep red", "day": "2024-02-29"}

gaps = st.sampled_from([None, float("nan"), "", "?", "NA", -999, "-999", "oops"])
numbers = st.integers(-3, 3) | st.floats(width=32) | st.booleans() | st.sampled_from([np.int64(1), np.float64(2.5)])
spellings = st.sampled_from(["1", " 2.5", "1.234", "1,5 kg", "$3", "true", "deep  RED.", "Deep red", "blue"])
days = st.dates().map(str) | st.sampled_from(["3/4/2021", "24MAR89", 20240131])
cells = dict.fromkeys(NAMES, gaps | numbers | spellings) | {"day": gaps | days}
rows = st.fixed_dictionaries(cells, optional={"extra": spellings})


@given(st.sampled_from(SCHEMAS), st.lists(rows, min_size=1, max_size=3))
def test_dicts_are_read_as_a_frame_of_them_is(schema, given_rows):
    expected, findings = schema.read(records_frame(given_rows))
    for X in (given_rows, given_rows[0] if len(given_rows) == 1 else given_rows):  # the second time, from memory
        features, found = schema.read(X)
        np.testing.assert_array_equal(features.numbers, expected.numbers, strict=True)
        np.testing.assert_array_equal(features.codes, expected.codes, strict=True)
        assert (features.dates, found) == (expected.dates, findings)


def test_a_row_of_known_cells_needs_no_rule(monkeypatch):
    schema = SCHEMAS[0]
    schema.read(ROW)
    monkeypatch.delattr(Rule, "code")
    features, findings = schema.read(ROW | {"age": 41.5, "colour": "2.5"})
    assert (features.numbers.tolist(), features.codes.tolist(), findings) == ([[41.5, 1.5, 19782]], [[2]], [])


def test_keys_are_matched_as_a_frames_columns_are():
    features, _ = SCHEMAS[0].read({name.upper(): cell for name, cell in ROW.items()})
    assert features.codes.tolist() == [[3]]
    with pytest.raises(InputError, match="lack the columns"):
        SCHEMAS[0].read({"age": 3})


def test_memory_is_bounded_and_is_not_pickled(monkeypatch):
    monkeypatch.setattr(records, "MOST_REMEMBERED", 5)
    schema = pickle.loads(before := pickle.dumps(SCHEMAS[0]))
    assert [schema.read(ROW | {"age": str(age)})[0].numbers[0, 0] for age in range(20)] == list(range(20))
    assert len(schema._memories["age"]._known) == 5 and len(pickle.dumps(schema)) <= len(before) + 16

import numpy as np
import pandas as pd
import pytest

from foldwise.data.reading.containers import as_cells, check_aligned, from_python
from foldwise.errors import InputError


@pytest.mark.parametrize(
    "given",
    [
        {"x": [1.5, None], "colour": np.array(["red", "blue"])},
        [{"x": 1.5, "colour": "red"}, {"colour": "blue"}],
        {"x": {0: 1.5, 1: None}, "colour": {0: "red", 1: "blue"}},
    ],
)
def test_dicts_of_columns_and_lists_of_rows(given):
    table = from_python(given)
    np.testing.assert_array_equal(table["x"], [1.5, np.nan])
    assert table["colour"].to_pylist() == ["red", "blue"]


def test_a_dict_of_values_is_one_row():
    table = from_python({"x": 2, "colour": None, "at": {"town": "Bonn"}})
    assert (len(table), table.named) == (1, True)
    assert (table["x"][0], table["colour"].to_pylist(), table["at.town"].to_pylist()) == (2, [""], ["Bonn"])


@pytest.mark.parametrize("given", [{"x": [1, 2], "z": 3}, {"x": [1, 2], "z": [3]}])
def test_a_ragged_dict_is_refused(given):
    with pytest.raises(InputError, match="Give"):
        from_python(given)


@pytest.mark.parametrize("dtype", [object, "category"])
def test_a_value_has_one_spelling(dtype):
    column = pd.Series([2, np.float32(3), 4.0, "a", None, np.nan], dtype=object).astype(dtype)
    assert as_cells(column).to_pylist() == ["2", "3", "4", "a", "", ""]


def test_only_a_reordered_index_is_refused():
    X = pd.DataFrame({"x": [1, 2, 3]}, index=["a", "b", 3])
    with pytest.raises(InputError, match=r"y\.loc\[X\.index\]"):
        check_aligned(X, X["x"][::-1], "y")
    for clear in (X["x"], pd.Series([1, 2, 3]), [3, 2, 1]):
        check_aligned(X, clear, "y")

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from foldwise import stored
from foldwise.data.features import GAP, UNSEEN
from foldwise.data.load import load
from foldwise.data.new_rows import load_rows
from foldwise.data.options import Selection
from foldwise.errors import InputError

TRAIN = pd.DataFrame(
    {
        "point": ["1.5", "2", "?", "3"],
        "comma": ["1,5", "2", "1.000", "3"],
        "day": ["31/01/2024", "01/02/2024", "", "02/02/2024"],
        "kind": ["b", "1", "b", "True"],
    }
)
SCHEMA = load(TRAIN, [0, 1, 0, 1]).schema
CELLS = st.sampled_from(
    [
        *(
            "1.234",
            "1,234",
            "1e5",
            "+1",
            ".5",
            "5.",
            "-0",
            "inf",
            "nan",
            "0x10",
            "1_0",
            " 7",
            "",
            "B",
            "new",
            None,
        ),
        *(
            "2024-01-02",
            "2024-01-02 03:04:05.678",
            "2024-01-02T03",
            "20240102",
            "0001-01-01",
            "01/02/2024",
            "1/31/2024",
        ),
    ]
)


def assert_same(left, right):
    np.testing.assert_array_equal(left.numbers, right.numbers)
    np.testing.assert_array_equal(left.codes, right.codes)


@given(st.lists(st.tuples(*[CELLS] * 4), min_size=2, max_size=5))
def test_a_row_codes_the_same_alone_as_in_a_batch(rows):
    table = pd.DataFrame(rows, columns=TRAIN.columns)
    batch = SCHEMA.code(table)
    for at in range(len(table)):
        assert_same(SCHEMA.code(table.iloc[[at]]), batch[at : at + 1])


def test_columns_match_by_name_in_any_container():
    shuffled = TRAIN.iloc[:, ::-1].assign(extra=1)
    for X in (shuffled, shuffled.rename(columns=str.upper), pl.from_pandas(shuffled), TRAIN.to_numpy()):
        assert_same(SCHEMA.code(X), SCHEMA.code(TRAIN))
    pd.testing.assert_frame_equal(SCHEMA.select(shuffled), TRAIN)


def test_missing_columns_are_named():
    with pytest.raises(InputError, match='"comma", "kind"'):
        SCHEMA.code(TRAIN[["point", "day"]])
    with pytest.raises(InputError, match="3 columns"):
        SCHEMA.code(np.zeros((1, 3)))


def test_categories_survive_a_change_of_dtype_and_unseen_ones_are_counted():
    features = SCHEMA.code(TRAIN.assign(kind=[1.0, np.nan, 7.0, 7.0]))
    assert features.codes[:, 0].tolist() == [0, GAP, UNSEEN, UNSEEN]
    assert SCHEMA.unseen(features) == {"kind": 2}
    assert SCHEMA.code(TRAIN.assign(kind=True)).codes[0, 0] == 2


def test_arrays_match_by_position_with_or_without_what_was_left_out(noise):
    X = np.column_stack([np.arange(200), noise.iloc[:, :4]])
    dataset = load(X, noise["label"])
    for rows in (X, X[:, 1:], pd.DataFrame(X, columns=list("vwxyz")), sp.csr_array(X)):
        assert_same(dataset.schema.code(rows), dataset.features)


def test_schema_is_stored_whole():
    assert stored.loads(stored.dumps(SCHEMA)) == SCHEMA


SPELLINGS = [
    [0, 1],
    [0.0, 1.0],
    [False, True],
    ["0", "1"],
    ["00", "01"],
    ["0.0", "1.0"],
    ["FALSE", "TRUE"],
    pd.array([False, True], "boolean"),
    pd.Categorical([0, 1]),
]


@pytest.mark.parametrize("declared", [(), ("flag",)], ids=["as found", "as a category"])
@pytest.mark.parametrize("trained", SPELLINGS, ids=repr)
def test_a_value_is_the_same_however_it_arrives(trained, declared):
    def rows(flags):
        return pd.DataFrame({"flag": flags, "x": [0.5, 1.5]})

    data = load(rows(trained), [0, 1], Selection(categories=declared, keep="flag,x"))
    for X in [*map(rows, SPELLINGS), np.array([[0, 0.5], [1, 1.5]])]:
        features, findings = data.schema.read(X)
        np.testing.assert_array_equal(features.numbers, data.features.numbers)
        np.testing.assert_array_equal(features.codes, data.features.codes)
        assert not findings


def test_spellings_that_training_kept_apart_stay_apart():
    levels = ["1.1", "1.10", "12345678901", "9007199254740993", "x"]
    schema = load(pd.DataFrame({"version": levels}), [0, 1, 0, 1, 0], Selection(categories="version")).schema
    assert schema.code(pd.DataFrame({"version": levels})).codes.ravel().tolist() == [0, 1, 2, 3, 4]
    assert schema.code(pd.DataFrame({"version": [12345678901.0, 2.0**53]})).codes.ravel().tolist() == [2, UNSEEN]


def test_python_rows_get_the_findings_of_a_file(save):
    train = pd.DataFrame({"size": [1.5, 2.5, 3.5, 0.5], "colour": ["red", "blue", "blue", "red"]})
    schema, new = load(train, [0, 1, 0, 1]).schema, pd.DataFrame({"size": ["big", "2"], "colour": ["red", "pink"]})
    findings = schema.read(new)[1]
    assert [finding.kind for finding in findings] == ["stray-cells", "unseen-category"]
    assert findings == list(load_rows(save(new.to_csv(index=False)), schema).findings)


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, sp.csr_array])
def test_a_matrix_can_hold_categories(container):
    X = np.column_stack([np.arange(30) % 3 * 10, np.random.default_rng(0).normal(size=30)])
    data = load(container(X), np.arange(30) % 2, Selection(categories="first"))
    assert list(data.schema.kinds.values()) == ["category", "number"]
    new = data.schema.code(container(X[:4]))
    assert new.codes.ravel().tolist() == [0, 1, 2, 0] and new.numbers.shape == (4, 1)


def test_a_frame_of_whole_numbers_can_hold_dates():
    X = pd.DataFrame({"day": [20240131, 20240105, 20240301, 20231224], "count": [3, 1, 1, 3]})
    data = load(X, [0, 1, 0, 1])
    assert data.schema.kinds == {"day": "date", "count": "number"}
    np.testing.assert_array_equal(data.schema.code(X).numbers, data.features.numbers)

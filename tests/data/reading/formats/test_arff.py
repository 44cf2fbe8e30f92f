import numpy as np
import pytest

from foldwise.data.options import Reading
from foldwise.data.reading import source
from foldwise.errors import InputError

HEAD = """% a comment
@RELATION 'things'
@attribute 'the size' numeric
@attribute grade{1, 2, 3}
@attribute note string
@attribute label {'très bien', bad}
@data
"""


def test_dense_and_sparse_rows(read):
    rows = "1.5, 2, 'it\\'s, 5%', 'très bien'\n% between\n?,1,\"b\",bad % why\n{1 3, 2 'c, d'}\n"
    dataset = read(HEAD + rows)
    assert dataset.raw.fillna({"the size": -1}).to_dict("list") == {
        "the size": [1.5, -1, 0],
        "grade": ["2", "1", "3"],
        "note": ["it's, 5%", "b", "c, d"],
    }
    assert dataset.classes[dataset.y].tolist() == ["très bien", "bad", "très bien"]


def test_a_short_row_is_named(read):
    with pytest.raises(InputError, match="Line 9 has 2 values"):
        read(HEAD + "1,2,a,bad\n1,2\n")


def arff(declaration, *rows):
    return f"@relation r\n@attribute x {declaration}\n@attribute label {{a, b}}\n@data\n" + "\n".join(rows)


@pytest.mark.parametrize(
    "row",
    [
        "{0 1,1 b} % c",
        "{ 0 1 , 1 'b' }",
        "1\t,b",
        "1 ,\tb",
        "1\tb",
        "1 b",
        "1,b,{2}",
        "1, b, { 0.5 } % c",
        "{0 1,1 b}, {3}",
    ],
)
def test_every_spelling_of_a_row(read, row):
    dataset = read(arff("numeric % in cm", "2,a", row))
    assert dataset.raw["x"].tolist() == [2, 1]
    assert dataset.classes[dataset.y].tolist() == ["a", "b"]


def test_instance_weights_are_a_column_that_is_set_aside(save):
    table = source.read(save(arff("real", "2,a", "1,b,{0.5}")), Reading())
    assert (table["weight"].tolist(), table.set_aside) == ([1, 0.5], {"weight": "row weights"})


def test_quotes_and_escapes(save):
    rows = ["O'Neil,a % it's", r"'5%\tof {3}',b", "'',a"]
    assert source.read(save(arff("string", *rows)), Reading())["x"].to_pylist() == ["O'Neil", "5%\tof {3}", ""]


def test_numeric_is_not_second_guessed(read):
    assert read(arff("NUMERIC", "850,a", "1.065,b", "12.400,a", "72,b")).raw["x"].tolist() == [850, 1.065, 12.4, 72]
    with pytest.raises(InputError, match='Line 6 has "many" for the numeric attribute "x"'):
        read(arff("numeric", "1,a", "many,b"))


@pytest.mark.parametrize(
    ("declaration", "cell", "moment"),
    [
        ("date", "2001-04-03T12:30:05", "2001-04-03T12:30:05"),
        ('date "MM/dd/yyyy"', "01/02/2024", "2024-01-02"),
        ("DATE dd/MM/yy", "01/02/51", "1951-02-01"),
        ("date yyyyMMddHH", "2024020113", "2024-02-01T13"),
        ("date \"d MMMM yyyy 'at' h:mm a Z\"", "'1 February 2024 at 1:05 PM +0100'", "2024-02-01T12:05"),
    ],
)
def test_dates_are_read_as_declared(read, declaration, cell, moment):
    dates = read(arff(declaration, f"{cell},a", "?,b", "{1 b}")).raw["x"].to_numpy()
    np.testing.assert_array_equal(dates, np.array([moment, "NaT", "1970"], "datetime64[us]"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (arff("relational", "1,a"), 'Line 2 gives "x" the type relational'),
        (arff("real", "{2 1}"), "Line 5 has the index 2"),
        (arff("real", "{0 1, b}"), "Line 5 is not a sparse row"),
        (arff("date yyyy-ww", "2024-01,a"), "has the letter w"),
    ],
)
def test_what_cannot_be_read_is_named(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)

import pytest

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

import pytest
from sklearn.datasets import load_iris

import foldwise
from foldwise.data.finding import in_keywords, with_columns


@pytest.fixture
def flowers():
    X, y = load_iris(return_X_y=True, as_frame=True)
    return X.assign(id=range(150), copy=y * 10), y


def test_inspect_gives_findings_whose_remedies_are_keywords(flowers):
    inspection = foldwise.inspect(*flowers)
    assert inspection.summary()["data"]["left_out"] == {"id": "identifier", "copy": "leak"}
    assert inspection.findings[0]["remedy"] == 'Pass keep="id" to use it.'
    assert "--" not in repr(inspection)
    assert foldwise.inspect(*flowers, keep="id,copy").summary()["data"]["left_out"] == {}


def test_mistakes_are_explained_in_keywords(flowers):
    with pytest.raises(TypeError, match='Did you mean "groups"'):
        foldwise.inspect(*flowers, group="id")
    with pytest.raises(foldwise.InputError, match='no column "colour" for drop='):
        foldwise.inspect(*flowers, drop="colour")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (with_columns("--keep", ["a", "b c"]), 'keep="a,b c"'),
        (with_columns("--keep", ["a,1", "cost $"]), 'keep=["a,1", "cost $"]'),
        ("--keep-shared or --time none", 'keep_shared=True or time="none"'),
        ('The column "--rows" and --rows 20.', 'The column "--rows" and rows=20.'),
    ],
)
def test_flags_become_keywords(text, expected):
    assert in_keywords(text) == expected

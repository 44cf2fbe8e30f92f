import numpy as np
import pytest

from foldwise.errors import InputError


def test_absent_nested_and_mixed_values(read):
    dataset = read(
        '{"x": 0.1, "at": {"town": "Köln"}, "label": "a"}\n\n'
        '{"label": "b", "x": "2", "at": {"town": "Bonn"}}\r\n'
        '{"x": null, "label": "a"}'
    )
    np.testing.assert_array_equal(dataset.raw["x"], [0.1, 2, np.nan])
    assert dataset.schema.rule("at.town").levels == ("Bonn", "Köln")
    assert dataset.reading["format"] == "JSON Lines"


@pytest.mark.parametrize("line", ['{"x": 2', "[2]"])
def test_a_bad_line_is_named(read, line):
    with pytest.raises(InputError, match="Line 2 is not"):
        read('{"x": 1, "label": "a"}\n' + line)


@pytest.mark.parametrize("line", ["// exported today", "# exported today", "```jsonl"])
def test_a_comment_above_the_objects_is_named(read, line):
    with pytest.raises(InputError, match="Line 1 is not JSON"):
        read(line + '\n{"x": 1, "label": "a"}\n{"x": 2, "label": "b"}')

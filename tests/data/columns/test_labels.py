import numpy as np
import pandas as pd
import polars as pl
import pytest

from foldwise.data.columns.labels import find_class
from foldwise.data.load import load
from foldwise.data.options import Selection
from foldwise.errors import InputError


@pytest.fixture
def labelled(read):
    def labelled(labels, **reading):
        return read("x;label\n" + "".join(f"{at}.5;{label}\n" for at, label in enumerate(labels)), **reading)

    return labelled


@pytest.mark.parametrize("labels", [[True, False], [-1, 1], ["真札", "偽札"], ["1", "01"], [0.5, 1.0], [" a", 2]])
@pytest.mark.parametrize("container", [list, pd.Series, lambda labels: np.array(labels, object)])
def test_python_labels_come_back_as_given(labels, container):
    dataset = load(np.eye(6), container(labels * 3))
    assert list(map(repr, dataset.classes[dataset.y].tolist())) == list(map(repr, labels * 3))


@pytest.mark.parametrize("frame", [pl.DataFrame, lambda columns: pd.DataFrame(columns).convert_dtypes()])
def test_gaps_do_not_turn_whole_labels_into_floats(screened, frame):
    dataset = screened(frame({"x": [0.5, 1.5, 2.5], "label": [3, None, 4]}))
    assert (dataset.classes.dtype.kind, len(dataset.raw)) == ("i", 2)


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["+1", "1.0", "\uff11", "-1", "10", "2"], {-1: 1, 1: 3, 2: 1, 10: 1}),
        (["Yes", " yes", "Yes ", "Yes.", "no"], {"Yes": 4, "no": 1}),
        (["NA", "EU", "None"], {"EU": 1, "NA": 1, "None": 1}),
        (["yes", "NA", "no", "", "?"], {"no": 1, "yes": 1}),
        (["0", "none", "1"], {0: 1, 1: 1}),
        (list("abcdeABCDE"), dict.fromkeys("ABCDEabcde", 1)),
    ],
)
def test_file_labels(labelled, labels, classes):
    dataset = labelled(labels)
    assert list(zip(dataset.classes.tolist(), np.bincount(dataset.y), strict=True)) == list(classes.items())


def test_blank_targets_are_counted(labelled):
    dataset = labelled(["a", "", "b", "?", "a"])
    assert dataset.source_rows.tolist() == [0, 2, 4]
    assert dataset.reading["rows without a label"] == 2
    assert "2 rows" in dataset.findings[0].message


def test_small_classes_are_named_and_kept(labelled):
    dataset = labelled(["big"] * 5 + ["rare"])
    assert len(dataset.y) == 6
    assert [finding.kind for finding in dataset.findings] == ["small-class"]
    assert 'class "rare" (1 row).' in dataset.findings[0].message


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.ones(300), "one class only"),
        (np.full(300, np.nan), "no labels"),
        ([f"name {at}" for at in range(300)], "300 different values"),
        (np.ones((300, 2)), "one value a row"),
    ],
)
def test_refused_targets(y, message):
    with pytest.raises(InputError, match=message):
        load(np.zeros((300, 1)), y)


def test_many_numbered_classes_are_accepted():
    X, y = np.zeros((300, 1)), np.arange(300) % 50
    assert len(load(X, y).classes) == len(load(X, y + 18, Selection(keep=["target"])).classes) == 50


@pytest.mark.parametrize(
    ("classes", "spellings", "position"),
    [
        ([1, 2], [1, 1.0, "1", "01", "1.0", True, np.int8(1), np.float32(1), np.True_], 0),
        ([False, True], [True, 1, 1.0, "1", "true", "TRUE"], 1),
        (["no", "yes"], ["yes", " Yes "], 1),
        (["01", "1", "x"], [1, "1"], 1),
        (["A", "a"], ["A"], 0),
        ([0.5, 1.5], [1.5, "1.50"], 1),
    ],
)
def test_a_class_is_found_by_its_value(classes, spellings, position):
    assert {find_class(np.array(classes), label, "--positive") for label in spellings} == {position}


def test_a_label_is_never_taken_for_a_position():
    with pytest.raises(InputError, match=r'no class "0" for class_weight. The classes are "1", "2"'):
        find_class(np.array([1, 2]), 0, "class_weight")

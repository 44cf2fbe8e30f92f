import json
from compression import bz2, gzip, lzma, zstd

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from sklearn.datasets import load_digits

from foldwise.data.load import load, load_test
from foldwise.data.new_rows import load_rows
from foldwise.data.options import Reading, Selection
from foldwise.errors import InputError

TRAIN = "id,x,colour,label\n" + "".join(
    f"{at:03},{at % 7}.5,{['red', 'blue', 'green'][at % 3]},{['No', 'Yes'][at % 2]}\n" for at in range(20)
)


@pytest.mark.parametrize("container", [pd.DataFrame.copy, pl.from_pandas])
def test_frames_are_typed_like_files_and_left_alone(screened, container):
    table = pd.DataFrame(
        {
            "text": ["1", " 2", "?"],
            "flag": [True, False, True],
            "day": pd.to_datetime(["1970-01-02"] * 3, utc=True),
            "count": pd.array([1, None, 3]),
            "label": ["a", "b", "a"],
        }
    )
    given = container(table)
    dataset = screened(given)
    assert dataset.schema.kinds == {"text": "number", "flag": "category", "day": "date", "count": "number"}
    np.testing.assert_array_equal(dataset.features.numbers, [[1, 1, 1], [2, 1, np.nan], [np.nan, 1, 3]])
    assert given.equals(container(table))
    assert dataset.raw.equals(container(table.drop(columns="label")))


def test_lists_may_mix_numbers_and_words():
    assert list(load([[1.5, "a"], [None, "b"]], [0, 1]).schema.kinds.values()) == ["number", "category"]


def test_sparse_input_stays_sparse():
    X = sp.random(50, 100_000, 1e-4, "coo", rng=0)
    dataset = load(X, np.arange(50) % 2)
    assert dataset.features.numbers.format == dataset.raw.format == "csr"
    assert (dataset.features.numbers != X).nnz == 0


def test_flattened_images_are_recognised_and_curves_are_not():
    X, y = load_digits(return_X_y=True)
    assert load(X, y).image == (8, 8)
    noise = np.random.default_rng(0).normal(size=X.shape)
    assert load(noise, y).image is load(noise.cumsum(axis=1), y).image is None


def test_the_target_is_never_guessed(read):
    with pytest.raises(InputError, match=r'--target\. Likely columns: "label"'):
        read(TRAIN, target=None)
    with pytest.raises(InputError, match='Did you mean "label"'):
        read(TRAIN, target="lable")


def test_features_and_drop_keep_the_order_of_the_table(noise, screened):
    assert screened(noise, features=["d,A"]).schema.names == ("a", "d")
    assert screened(noise, drop="b").left_out == {"b": "dropped"}
    with pytest.raises(InputError, match="cannot be in --features"):
        screened(noise, features=["a", "label"])


def test_rows_is_a_seeded_stratified_sample_in_order(noise):
    y = np.repeat([0, 1, 2], [147, 50, 3])
    first, again, other = (load(noise[["a"]], y, Selection(rows=40), seed=seed) for seed in (1, 1, 2))
    assert np.bincount(first.y).tolist() == [28, 9, 3]
    assert first.source_rows.tolist() == sorted(again.source_rows) != other.source_rows.tolist()
    np.testing.assert_array_equal(first.raw, noise[["a"]].iloc[first.source_rows])


def test_time_orders_the_rows_and_is_no_feature(noise, screened):
    days = pd.date_range("2024-01-01", periods=200).strftime("%d.%m.%Y")[::-1]
    dataset = screened(noise.assign(day=days), time="day", rows=120)
    assert dataset.source_rows.tolist() == list(range(80, 200))
    assert (np.diff(dataset.time) == -1).all()
    assert dataset.left_out == {"day": "time"}
    with pytest.raises(InputError, match="lacks 1 value"):
        screened(noise, time=[np.nan, *range(199)])


def test_summary_is_json(read):
    summary = json.loads(json.dumps(read(TRAIN).summary()))
    assert summary.pop("reading")["separator"] == "comma"
    assert summary == {
        "rows": 20,
        "target": "label",
        "task": "classification",
        "classes": {"No": 10, "Yes": 10},
        "features": {"x": "number", "colour": "category"},
        "left_out": {"id": "identifier"},
    }


@pytest.mark.parametrize("content", ["colour;id;x\nRED;007;2,5\n", "007,2.5,red\n", "007,2.5,red,Yes\n"])
def test_one_new_row(read, save, content):
    rows = load_rows(save(content), read(TRAIN).schema)
    assert rows.raw.to_dict("list") == {"x": [2.5], "colour": ["red"]}
    assert rows.identifiers.to_dict("list") == {"id": ["007"]}


def test_every_new_row_is_answered(read, save, found):
    rows = load_rows(save("id,x,colour\n1,1,red\n,,\n3,lots,pink\n4,,\n"), read(TRAIN).schema)
    assert rows.raw["colour"].fillna("").tolist() == ["red", "", "pink", ""]
    assert found(rows) == {"stray-cells": ("x",), "unseen-category": ("colour",)}


def test_one_new_column_is_not_split(read, save):
    schema = read("x;label\n1,5;a\n2,5;b\n").schema
    assert load_rows(save("x\n3,5\n4,5\n"), schema).raw["x"].tolist() == [3.5, 4.5]


def test_a_new_file_in_another_convention_is_not_misread(read, save):
    schema, path = read(TRAIN).schema, save("x;colour\n1,234;red\n0,5;red\n")
    with pytest.raises(InputError, match="--decimal"):
        load_rows(path, schema)
    assert load_rows(path, schema, Reading(decimal="comma")).raw["x"].tolist() == [1.234, 0.5]


@pytest.mark.parametrize(
    ("content", "option"),
    [("x;day;note\n1.234;2024-01-01;0,5\n", "--decimal"), ("x;day;note\n1;01/02/2024;12/25/2024\n", "--date-order")],
)
def test_any_column_may_show_that_the_convention_changed(read, save, content, option):
    schema = read("x,day,label\n1.5,25/01/2024,a\n2,26/01/2024,b\n").schema
    with pytest.raises(InputError, match=option):
        load_rows(save(content), schema)


def test_a_date_that_lost_its_format_in_a_spreadsheet(read, save):
    schema = read("day,label\n2024-01-25,a\n2024-01-26,b\n").schema
    days = load_rows(save("day\n45292\n45292.5\n"), schema).raw["day"]
    assert days.astype(str).tolist() == ["2024-01-01 00:00:00", "2024-01-01 12:00:00"]


def test_test_labels_are_matched_to_training(read, save, found):
    test = load_test(save("label,x,colour\n yes,1,red\nMaybe,2,red\n,3,red\nNO,4,blue\n"), None, read(TRAIN))
    assert (test.classes.tolist(), test.y.tolist()) == (["No", "Yes", "Maybe"], [1, 2, 0])
    assert set(found(test)) == {"blank-target", "unseen-class"}
    with pytest.raises(InputError, match='lack the target "label"'):
        load_test(save("x,colour\n1,red\n"), None, read(TRAIN))


def test_test_rows_are_grouped_as_training_was(noise, screened):
    table = noise.assign(name=[f"S{at // 4}_{at % 4}" for at in range(200)])
    assert load_test(table[2:7], None, screened(table, keep_shared=True)).groups.tolist() == [0, 0, 1, 1, 1]


@pytest.mark.parametrize(
    "pack", [gzip.compress, bz2.compress, lambda content: bz2.compress(content, 1), lzma.compress, zstd.compress]
)
def test_a_packed_file_reads_as_the_plain_one(pack, tmp_path):
    (tmp_path / "packed").write_bytes(pack(b"x,label\n1.5,a\n2.5,b\n0.5,a\n"))
    data = load(tmp_path / "packed", selection=Selection(target="label"))
    assert (data.features.numbers.ravel().tolist(), data.y.tolist()) == ([1.5, 2.5, 0.5], [0, 1, 0])

import gzip
import io

import numpy as np
import pandas as pd
import pytest

from foldwise.data.load import load
from foldwise.data.new_rows import load_rows
from foldwise.data.options import Reading
from foldwise.data.reading import source
from foldwise.errors import InputError

IMAGES = np.arange(24, dtype=np.uint8).reshape(4, 2, 3)


def idx(array):
    return bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.tobytes()


def test_idx_images_find_their_labels(save):
    images = save(idx(IMAGES), "train-images-idx3-ubyte")
    with pytest.raises(InputError, match="No labels lie beside"):
        load(images)
    images.with_name("train-labels-idx1-ubyte.gz").write_bytes(gzip.compress(idx(np.uint8([7, 3, 3, 7]))))
    dataset = load(images)
    assert (dataset.image, dataset.classes[dataset.y].tolist()) == ((2, 3), [7, 3, 3, 7])
    np.testing.assert_array_equal(dataset.features.numbers, IMAGES.reshape(4, 6))
    assert len(load_rows(save(idx(IMAGES[:1])), dataset.schema).features) == 1


def test_npz_pairs_its_arrays_and_never_unpickles(tmp_path):
    path = tmp_path / "data.npz"
    np.savez(path, x_train=IMAGES, y_train=["a", "b", "a", "b"])
    assert load(path).summary()["classes"] == {"a": 2, "b": 2}
    np.savez(path, X=np.array([[{}], [{}]]), y=[0, 1])
    with pytest.raises(InputError, match="pickle"):
        load(path)
    np.savez(path, first=IMAGES)
    with pytest.raises(InputError, match='holds "first"'):
        load(path)


def test_parquet_keeps_its_types(read):
    table = pd.DataFrame({"zone": pd.Categorical(["1", "2"]), "day": pd.to_datetime(["2024-01-01"] * 2), "x": [1, 2]})
    dataset = read(table.assign(label=[True, False]).to_parquet())
    assert dataset.schema.kinds == {"zone": "category", "day": "date", "x": "number"}
    assert dataset.classes[dataset.y].tolist() == [True, False]


@pytest.mark.parametrize("write", ["to_parquet", "to_feather"])
def test_categories_of_whole_numbers_stay_categories(read, write):
    table = pd.DataFrame({"zone": pd.Categorical([10, 2, None, 2]), "x": [1, 2, 3, 5], "label": list("abab")})
    getattr(table, write)(content := io.BytesIO())
    dataset = read(content.getvalue())
    assert dataset.schema.kinds == {"zone": "category", "x": "number"}
    assert dataset.schema.rule("zone").levels == ("10", "2")


@pytest.mark.parametrize("version", [114, 117, 118])
def test_stata_keeps_its_labels_and_dates(save, version):
    table = pd.DataFrame({"age": [*range(20, 59), 99], "day": pd.Timestamp("2024-01-31"), "label": [0, 1] * 20})
    labels = {"label": {0: "no", 1: "yes"}, "age": {99: "refused"}}
    table.to_stata(content := io.BytesIO(), version=version, write_index=False, value_labels=labels)
    columns = source.read(save(content.getvalue()), Reading())
    assert columns.categories == {"label"}
    assert columns["label"].to_pylist()[:2] == ["no", "yes"]
    assert columns["age"].to_pylist()[-2:] == ["58", "refused"]
    assert columns["day"][0] == np.datetime64("2024-01-31")


@pytest.mark.parametrize(
    ("start", "message"),
    [
        (b"$FL2@(#) SPSS DATA FILE", "SPSS file.*read_spss"),
        (bytes(12) + b"\xc2\xea\x81\x60\xb3\x14\x11\xcf", "SAS file.*read_sas"),
        (b"HEADER RECORD*******LIBRARY HEADER RECORD!!!!!!!", "SAS file"),
        (gzip.compress(b"RDX3\nX\n\0\0\0\3"), r"R workspace.*load\("),
        (gzip.compress(b"X\n\0\0\0\3\0\4\3\1"), "R object.*readRDS"),
    ],
    ids=["sav", "sas7bdat", "xpt", "RData", "rds"],
)
def test_statistics_packages_files_are_refused_by_name(read, start, message):
    with pytest.raises(InputError, match=message):
        read(start)

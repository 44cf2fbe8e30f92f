import gzip

import numpy as np
import pandas as pd
import pytest

from foldwise.data.load import load, load_rows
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

import numpy as np
import pytest

from foldwise.data.load import load
from foldwise.errors import InputError

ROW = np.arange(200)
RANDOM = np.random.default_rng(1)


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("n", ROW + 1, "row number"),
        ("n", RANDOM.permutation(200), "row number"),
        ("n", np.sort(RANDOM.choice(900, 200, replace=False)), "row number"),
        ("n", ROW + ROW // 100 * 10**6, "row number"),
        ("order_id", RANDOM.integers(10**9, size=200), "identifier"),
        ("Account No.", RANDOM.integers(10**9, size=200), "identifier"),
        ("hash", [f"{number:x}g" for number in RANDOM.integers(10**9, size=200)], "identifier"),
        ("nothing", np.full(200, np.nan), "empty"),
    ],
)
def test_left_out_unless_kept(noise, screened, name, cells, reason):
    table = noise.assign(**{name: cells})
    assert screened(table).left_out == {name: reason}
    assert name in screened(table, keep=[name]).schema.names


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("weight", RANDOM.integers(10**4, 10**6, 200)),
        ("age", RANDOM.integers(18, 90, 200)),
        ("paid", RANDOM.integers(10**6, size=200)),
        ("region_id", RANDOM.integers(6, size=200)),
        ("index", RANDOM.random(200)),
        ("subject", RANDOM.choice(["art", "law", "maths", "music", "physics", "history"], 200)),
        ("town", RANDOM.choice([a + b for a in "abcdef" for b in "uvwxyz"], 200)),
        ("store_id", RANDOM.integers(25, size=200)),
        ("manager_id", RANDOM.integers(200, size=200) * 7),
        ("product", [f"P{number:03}" for number in RANDOM.integers(60, size=200)]),
        ("day", np.datetime64("2024-01-01") + ROW),
    ],
)
def test_measurements_and_categories_stay(noise, screened, name, cells):
    dataset = screened(noise.assign(**{name: cells}))
    assert (dataset.left_out, dataset.groups) == ({}, None)


def test_a_measurement_is_one_whatever_its_name(noise, screened):
    table = noise.assign(**{"platelet number": RANDOM.integers(10**5, size=200) + 10**5 // 2 * (ROW >= 100)})
    assert screened(table).left_out == {}


def test_nothing_left_is_an_error():
    with pytest.raises(InputError, match=r"row number.*--keep"):
        load(ROW[:, None], ROW % 2)

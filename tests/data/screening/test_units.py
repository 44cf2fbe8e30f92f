import numpy as np
import pandas as pd
import pytest

from foldwise.data.load import load
from foldwise.data.options import Selection

CODES = {
    "counted": lambda unit: unit + 101,
    "long": lambda unit: (unit * 7_654_321) % 9_000_000 + 1_000_000,
    "lettered": lambda unit: [f"M{number:03}" for number in unit],
}


def repeated_measures(seed, units=40, each=6, spread=0.7):
    random = np.random.default_rng(seed)
    unit = random.permutation(np.repeat(np.arange(units), each))
    X = random.normal(size=(units, 6))[unit] + spread * random.normal(size=(len(unit), 6))
    return pd.DataFrame(X).add_prefix("x"), random.permutation(np.arange(units) % 2)[unit], unit


@pytest.mark.parametrize("code", CODES)
@pytest.mark.parametrize(("units", "each"), [(12, 30), (40, 6), (150, 2)])
def test_a_code_within_which_columns_clump_and_the_class_is_fixed_is_the_grouping(code, units, each):
    X, y, unit = repeated_measures(units, units, each)
    dataset = load(X.assign(mouse=CODES[code](unit)), y)
    assert (dataset.groups_column, dataset.left_out) == ("mouse", {"mouse": "identifier"})
    assert pd.factorize(dataset.groups)[0].tolist() == pd.factorize(unit)[0].tolist()


def test_a_measurement_of_the_unit_gives_the_groups_and_stays_a_feature():
    X, y, unit = repeated_measures(0)
    X["grams"] = np.random.default_rng(1).choice(np.arange(2000, 4000), 40, replace=False)[unit]
    dataset = load(X, y)
    assert (dataset.groups_column, dataset.left_out) == ("grams", {})
    dataset = load(X.assign(mouse=unit), y)
    assert (dataset.groups_column, dataset.left_out) == ("mouse", {"mouse": "identifier"})


def test_a_category_that_just_decides_the_class_is_kept_and_named(found):
    X, y, unit = repeated_measures(0, spread=1000)
    dataset = load(X.assign(species=CODES["lettered"](unit)), y)
    assert (found(dataset), dataset.left_out, dataset.groups) == ({"strong-column": ("species",)}, {}, None)


def test_a_code_that_mixes_the_classes_is_a_category_though_columns_clump_in_it():
    X, y, unit = repeated_measures(0)
    dataset = load(X.assign(store_id=unit), np.random.default_rng(1).permutation(y))
    assert (dataset.left_out, dataset.groups) == ({}, None)


def test_a_whole_measurement_that_decides_the_class_and_drives_other_columns_is_no_unit():
    random = np.random.default_rng(0)
    age = random.integers(20, 40, 2000)
    X = pd.DataFrame(age[:, None] + random.normal(size=(2000, 4))).add_prefix("x").assign(age=age)
    dataset = load(X, age >= 30)
    assert (dataset.left_out, dataset.groups) == ({}, None)


def test_where_each_row_has_its_own_person_there_are_no_groups():
    X, y, unit = repeated_measures(0)
    dataset = load(X.assign(staff_id=np.arange(len(y)), role_id=unit), y)
    assert (list(dataset.left_out), dataset.groups) == (["staff_id"], None)


def test_copied_rows_make_no_unit_of_a_measurement():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(100, 4))).add_prefix("x").assign(pay=random.integers(10**4, 10**5, 100))
    origin = np.tile(np.arange(100), 3)
    assert load(X.iloc[origin], origin % 2).left_out == {}


def test_a_kept_code_is_no_unit():
    X, y, unit = repeated_measures(0)
    assert load(X.assign(mouse=unit), y, Selection(keep="mouse")).groups_column is None

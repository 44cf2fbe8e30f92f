import numpy as np
import pandas as pd
import pytest

from foldwise.arrays import dense
from foldwise.data.load import load
from foldwise.data.new_rows import load_rows
from foldwise.data.options import Selection

# file, target, rows, classes, features, columns left out, column of the groups
FILES = [
    ("tables/adult.csv.gz", "income", 32561, 2, 14, [], None),
    ("tables/airline_satisfaction.csv.gz", "satisfaction", 25976, 2, 22, ["column_1", "id"], None),
    ("tables/bank.csv", "y", 4521, 2, 16, [], None),
    ("tables/colon_alon.csv", "tissue", 62, 2, 2000, [], None),
    ("tables/german_credit.csv", "class", 1000, 2, 20, [], None),
    ("tables/letter.csv", "lettr", 20000, 26, 16, [], None),
    ("tables/mammography.csv", "class", 11183, 2, 6, [], None),
    ("tables/parkinsons.csv", "status", 195, 2, 22, ["name"], "name"),
    ("tables/spambase.csv", "type", 4601, 2, 57, [], None),
    ("tables/telco_churn.csv", "Churn", 7043, 2, 19, ["customerID"], None),
    ("tables/titanic.csv", "Survived", 891, 2, 8, ["PassengerId", "Name", "Ticket"], "Ticket"),
    ("tables/winequality-white.csv", "quality", 4898, 7, 11, [], None),
    ("as-saved/取引データ.csv", "格付", 498, 4, 8, ["ID"], None),
    ("as-saved/お札.csv", "真偽", 215, 2, 2, [], None),
    ("as-saved/breast-cancer-wisconsin.data", "last", 699, 2, 9, ["column_1"], "column_1"),
    ("as-saved/data.csv", "diagnosis", 569, 2, 30, ["id"], None),
    ("as-saved/heart_scale", None, 270, 2, 13, [], None),
    ("as-saved/Raisin_Dataset.xlsx", "Class", 900, 2, 7, [], None),
    ("as-saved/Raisin_Dataset_CSV.csv", "Class", 900, 2, 7, [], None),
    ("as-saved/vote.arff", "Class", 435, 2, 16, [], None),
    ("as-saved/wine_italy.csv", "class", 178, 3, 13, [], None),
    ("mnist/t10k-images-idx3-ubyte.gz", None, 10000, 10, 784, [], None),
]


@pytest.mark.parametrize("case", FILES, ids=lambda case: case[0])
def test_file_is_read_whole_and_codes_the_same_as_new_rows(real_data, case):
    name, target, *expected = case
    dataset = load(real_data / name, selection=Selection(target=target))
    sizes = [len(dataset.y), len(dataset.classes), len(dataset.schema.names)]
    assert [*sizes, list(dataset.left_out), dataset.groups_column] == expected
    again = load_rows(real_data / name, dataset.schema).features
    np.testing.assert_array_equal(dense(again.numbers), dense(dataset.features.numbers))
    np.testing.assert_array_equal(again.codes, dataset.features.codes)


@pytest.mark.parametrize(
    ("name", "target", "groups"),
    [
        ("tables/parkinsons.csv", "status", 32),
        ("tables/winequality-white.csv", "quality", 3961),
        ("tables/titanic.csv", "Survived", 681),
        ("tables/adult.csv.gz", "income", None),
        ("tables/telco_churn.csv", "Churn", None),
        ("tables/mammography.csv", "class", None),
        ("as-saved/vote.arff", "Class", None),
    ],
)
def test_groups(real_data, name, target, groups):
    summary = load(real_data / name, selection=Selection(target=target)).summary()
    assert summary.get("groups", {}).get("count") == groups


@pytest.mark.parametrize("copies", [0, 100, 342])
def test_passengers_who_are_alike_are_not_copies(real_data, found, copies):
    table = pd.read_csv(real_data / "tables/titanic.csv").drop(columns=["PassengerId", "Name", "Ticket"])
    table = pd.concat([table, table.query("Survived == 1")[:copies]])
    assert ("copied-rows" in found(load(table, selection=Selection(target="Survived")))) == bool(copies)

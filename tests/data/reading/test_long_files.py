"""A long file is mapped, parsed in pieces and sieved. None of that may hide what is in its last rows."""

import numpy as np
import pandas as pd
import pytest

from foldwise.data.reading import source
from foldwise.data.reading.cells import LONG
from foldwise.data.reading.formats import delimited


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 100_000)
    monkeypatch.setattr(source, "_MAPPED_FROM", 100_000)


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    columns = {
        "code": [f"C{number}" for number in random.permutation(LONG)],
        "x": random.normal(size=LONG).round(8),
        "colour": random.choice(["red", "sky blue"], LONG),
        "label": random.choice(["no", "yes"], LONG),
    }
    return pd.DataFrame(columns)


def test_what_is_no_data_is_passed_over_in_any_piece(table, read):
    halves = [part.to_csv(index=False) for part in (table[:40_000], table[40_000:])]
    dataset = read("Export\n" + "\n# and more\n".join(halves) + "Source: a survey\n")
    pd.testing.assert_frame_equal(dataset.raw, table[["x", "colour"]])
    assert (dataset.left_out, dataset.groups) == ({"code": "identifier"}, None)
    passed_over = ["rows above the table", "empty rows", "comment lines", "repeated headers", "rows below the table"]
    assert [dataset.reading[sort] for sort in passed_over] == [1] * 5


def test_late_cells_count(table, read, found):
    table = table.astype(str)
    table.loc[LONG - 100, ["code", "x", "colour"]] = [table["code"][7].lower(), "lots", "deep\nred"]
    dataset = read(table.to_csv(index=False))
    assert found(dataset)["stray-cells"] == ("x",)
    assert dataset.schema.rule("colour").levels == ("deep red", "red", "sky blue")
    assert dataset.groups[7] == dataset.groups[LONG - 100]


def test_a_leak_and_copies_are_found(table, read, found):
    table = table.drop(columns="code").assign(z=table["x"][::-1].to_numpy())
    table = pd.concat([table, table[:600]])
    dataset = read(table.assign(won=table["label"] == "yes").to_csv(index=False))
    assert found(dataset) == {"leak": ("won",), "copied-rows": ()}
    assert dataset.groups[LONG:].tolist() == dataset.groups[:600].tolist()

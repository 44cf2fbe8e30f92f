"""A table reads back the same however it was saved, and a damaged file gives a message."""

import csv
import gzip
import io
import zipfile
from contextlib import suppress

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldwise.data.load import load
from foldwise.data.options import Selection
from foldwise.errors import InputError

WORDS = {
    "cp1252": (["Zürich", "São Paulo", "none", "Málaga, Süd"], ["élevé", "très bas"]),
    "cp932": (["東京", "大阪", "なし", "さいたま市"], ["真札", "偽札"]),
    "utf-8": (['say "hi"', "a;b", "NA", "Київ"], ["ham", "spam"]),
}
DATES = ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%B %d, %Y", "%d-%b-%y"]
FORMS = st.fixed_dictionaries(
    {
        "seed": st.integers(0, 1000),
        "script": st.sampled_from(list(WORDS)),
        "encoding": st.sampled_from([None, "utf-8", "utf-8-sig", "utf-16"]),
        "separator": st.sampled_from(",;\t|"),
        "line_end": st.sampled_from(["\n", "\r\n", "\r"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "marks": st.sampled_from([("", "."), (",", "."), ("", ","), (".", ","), (" ", ",")]),
        "dates": st.sampled_from(DATES),
        "gap": st.sampled_from(["", "?", "NA", "n/a", "-", "#N/A"]),
        "above": st.sampled_from([[], [["Survey of 2024"], []], [["Exported:", "2024-05-01"], ["By:", "me"]]]),
        "below": st.sampled_from([[], [[], ["Source: our survey"]], [["Total", "99"]], [[""] * 5] * 3]),
        "order": st.permutations(range(5)),
        **dict.fromkeys(["header", "header_again", "empty_row", "empty_column", "sloppy", "gzip"], st.booleans()),
    }
)


def make_table(seed, script, rows=40):
    generator = np.random.default_rng(seed)
    places, labels = WORDS[script]
    return pd.DataFrame(
        {
            "amount": np.where(generator.random(rows) < 0.1, np.nan, generator.normal(0, 5000, rows).round(2)),
            "count": generator.integers(0, 9, rows).astype(float),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(generator.integers(0, 999, rows), "D"),
            "place": generator.permutation(np.resize(places, rows)),
            "label": generator.permutation(np.resize(labels, rows)),
        }
    )


def spell(table, form):
    """The rows of cells that a person might have typed for `table`."""
    marks = str.maketrans(dict(zip(",.", form["marks"], strict=True)))
    cells = table.assign(
        amount=[form["gap"] if np.isnan(value) else f"{value:,.2f}".translate(marks) for value in table["amount"]],
        count=table["count"].astype(int).astype(str),
        day=table["day"].dt.strftime(form["dates"]),
    )
    if form["sloppy"]:
        cells.loc[[7, 11], "label"] = " " + cells["label"].str.upper() + "  "
    rows = [list(cells.columns), *cells.to_numpy().tolist()]
    rows = [row + [""] * form["empty_column"] for row in rows]
    if form["header"] and form["header_again"]:
        rows.insert(20, rows[0])
    if form["empty_row"]:
        rows.insert(9, [""] * 5)
    return [*(form["above"] + rows if form["header"] else rows[1:]), *form["below"]]


def assert_reads_back(path, table, header):
    target = " LABEL" if header else str(table.columns.get_loc("label") + 1)
    dataset = load(path, selection=Selection(target=target))
    features = table.drop(columns="label")
    raw = dataset.raw if header else dataset.raw.set_axis(features.columns, axis=1)
    pd.testing.assert_frame_equal(raw, features, check_dtype=False)
    assert dataset.classes[dataset.y].tolist() == table["label"].tolist()


@settings(max_examples=80)
@given(FORMS)
def test_delimited_text_reads_back(save, form):
    table = make_table(form["seed"], form["script"]).iloc[:, form["order"]]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=form["separator"], lineterminator=form["line_end"], quoting=form["quoting"])
    writer.writerows(spell(table, form))
    content = text.getvalue().encode(form["encoding"] or form["script"])
    assert_reads_back(save(gzip.compress(content) if form["gzip"] else content), table, form["header"])


@given(FORMS)
def test_workbook_reads_back(save, form):
    table = make_table(form["seed"], form["script"]).iloc[:, form["order"]]
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in spell(table, form):
        book.active.append(row)
    book.save(content)
    assert_reads_back(save(content.getvalue()), table, form["header"])


def whole_file(form):
    table, content = make_table(0, "utf-8"), io.BytesIO()
    numbers, text = np.random.default_rng(0).integers(4, size=(40, 3)), table.to_csv(index=False).encode()
    match form:
        case "csv":
            return text
        case "gzip":
            return gzip.compress(text, mtime=0)
        case "arff":
            return b"@relation r\n@attribute x real\n@attribute label {a,b}\n@data\n" + b"1,a\n{0 2,1 b}\n2,a\n" * 6
        case "libsvm":
            return b"+1 1:0.5 7:2\n-1 2:1\n-1 1:0.5 7:2\n" * 6
        case "idx":
            return b"\0\0\x08\x02\0\0\0\x28\0\0\0\x03" + numbers.astype(np.uint8).tobytes()
        case "zip":
            with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
                archive.writestr(zipfile.ZipInfo("table.csv"), text)
        case "xlsx":
            table.to_excel(content, index=False)
        case "parquet":
            table.to_parquet(content)
        case "stata":
            table.to_stata(content, version=118, time_stamp=pd.Timestamp("2024"))
        case "jsonl":
            return table.to_json(orient="records", lines=True, date_format="iso").encode()
        case "npz":
            np.savez(content, X=numbers, y=np.arange(40) % 2)
    return content.getvalue()


@pytest.mark.parametrize(
    "form", ["csv", "gzip", "arff", "libsvm", "idx", "zip", "xlsx", "parquet", "stata", "jsonl", "npz"]
)
def test_damage_gives_a_table_or_a_message(save, form):
    whole = whole_file(form)
    selection = Selection(target={"libsvm": None, "npz": None, "idx": "last"}.get(form, "label"))
    rows = len(load(save(whole), selection=selection).y)

    @given(st.integers(0, len(whole)), st.sampled_from([0, 1, 9, len(whole)]), st.binary(max_size=6))
    def check(start, length, junk):
        with suppress(InputError):
            dataset = load(save(whole[:start] + junk + whole[start + length :]), selection=selection)
            assert len(dataset.features) == len(dataset.y) <= rows + 3

    check()


@settings(max_examples=150)
@given(st.lists(st.sampled_from([*',;\t "\n\n\n0115.-ab', "label", "\0", "é", "2024-01-02"]), max_size=60))
def test_any_text_gives_a_table_or_a_message(read, pieces):
    with suppress(InputError):
        dataset = read("".join(pieces), target="last")
        assert len(dataset.features) == len(dataset.y) >= 2

"""A file read in parts has the cells, names, types and findings of the same file read whole."""

import io
import json
import zipfile
from compression import bz2, gzip, lzma, zstd

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import feather, parquet

from foldwise.data import limits
from foldwise.data.options import Reading
from foldwise.data.reading.cells import is_text
from foldwise.data.reading.parts import read_in_parts
from foldwise.data.reading.source import read
from foldwise.errors import InputError

ROWS = 1500
LINES = [f"r{at},{at * 7 % 100 / 4},{('red', 'blue', 'green')[at % 3]}" for at in range(ROWS)]
HEADER = "id,x,colour"
ODD_LINES = [
    *("", ",,", "# a comment", HEADER, "Total,12,", "Source: a survey", "r,1", "r,1,red,,", 'r,1,5" pipe'),
    *('r,1,"two\nlines"', 'r,1,"a ""b"",\n\n"', '"' + "long\n" * 400 + '",1,red', "r,1,crème brûlée"),
]


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(limits, "PART_BYTES", 1000)
    monkeypatch.setattr(limits, "PART_ROWS", 250)


def assert_same_in_parts(path, **options):
    whole, parts = read(path, Reading(**options)), list(read_in_parts(path, Reading(**options)))
    assert len(parts) > 1
    assert {(part.names, part.named, part.categories) for part in parts} == {
        (whole.names, whole.named, whole.categories)
    }
    assert (parts[-1].findings, parts[-1].reading) == (whole.findings, whole.reading)
    for name in whole.names:
        if is_text(whole[name]):
            assert [cell for part in parts for cell in part[name].to_pylist()] == whole[name].to_pylist()
        else:
            assert {part[name].dtype for part in parts} == {whole[name].dtype}
            np.testing.assert_array_equal(np.concatenate([part[name] for part in parts]), whole[name])
    return whole


@given(
    top=st.sampled_from([[], [HEADER], ["Export", "", HEADER, ",kg,"]]),
    odd=st.lists(st.tuples(st.integers(0, ROWS), st.sampled_from(ODD_LINES), st.sampled_from([1, 60])), max_size=6),
    bottom=st.lists(st.sampled_from(ODD_LINES), max_size=4),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_untidy_text_is_read_alike(save, top, odd, bottom, ending, encoding):
    lines = LINES.copy()
    for at, line, copies in odd:
        lines[at + 300 : at + 300] = [line] * copies
    assert_same_in_parts(save(ending.join([*top, *lines, *bottom]).encode(encoding)))


def test_spaces_before_quotes_go_wherever_a_part_ends(save):
    lines = [f'{at / 4}, "red", "a, ""b""\nc, ""d""\n", "blue"' for at in range(ROWS)]
    lines[:300] = [f'{at / 4}, "red", "a", "blue"' for at in range(300)]
    whole = assert_same_in_parts(save("\n".join(["x, first, note, last", *lines])))
    assert (whole["note"][-1].as_py(), whole["last"][-1].as_py()) == ('a, "b"\nc, "d"', "blue")


def test_a_total_is_data_wherever_a_part_ends(save):
    lines = [line if at < 600 or at % 30 == 29 else "Total,12," for at, line in enumerate(LINES)]
    assert len(assert_same_in_parts(save("\n".join([HEADER, *lines, "Total,12,"])))) == ROWS


@pytest.mark.parametrize("filler", ["", ",,", "# a comment"])
def test_a_block_may_hold_no_data(save, filler):
    lines = [HEADER, *LINES[:700], *[filler] * 3000, *LINES[700:], *[filler] * 3000]
    assert len(assert_same_in_parts(save("\n".join(lines)))) == ROWS + 3000 * (filler == ",,")


def test_an_endless_line_is_refused(save, monkeypatch):
    monkeypatch.setattr(limits, "ROW_BYTES", 5000)
    with pytest.raises(InputError, match="bytes in one row"):
        list(read_in_parts(save(gzip.compress(b"1," * 10_000)), Reading()))


def zipped(content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("table.csv", content)
    return buffer.getvalue()


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, zstd.compress, zipped])
def test_packed_text(save, pack):
    assert len(assert_same_in_parts(save(pack("\n".join([HEADER, *LINES]).encode())))) == ROWS


@pytest.mark.parametrize("separator", ["  ", "\t", ", "])
def test_other_separators(save, separator):
    lines = [HEADER, *(line.replace("red", '"dark\nred"') for line in LINES)]
    whole = assert_same_in_parts(save("\n".join(lines).replace(",", separator)))
    assert whole["colour"][0].as_py() == "dark\nred"


def test_a_header_far_down(save):
    assert len(assert_same_in_parts(save("\n".join([*LINES, HEADER, *LINES])), header=ROWS + 1)) == ROWS


@pytest.mark.parametrize("header", [[], [HEADER + ",,"]])
def test_a_column_without_a_name_may_start_late(save, header):
    whole = assert_same_in_parts(save("\n".join([*header, *(line + ",," for line in LINES), "r,1,red,7,"])))
    assert whole.names[3:] == ("column_4",)


@pytest.mark.parametrize(
    ("encoding", "word"), [("utf-8", "crème"), ("cp1252", "crème brûlée"), ("cp932", "東京都の青")]
)
def test_the_encoding_may_show_late(save, encoding, word):
    whole = assert_same_in_parts(save("\n".join([HEADER, *LINES, f"r,1,{word}"]).encode(encoding)))
    assert whole["colour"][-1].as_py() == word


@pytest.mark.parametrize(("line", "said"), [("r,1,red,5", "has 4 cells"), ('r,1,"red', "opens a quote")])
def test_an_error_names_the_line_of_the_file(save, monkeypatch, line, said):
    monkeypatch.setattr(limits, "ROW_BYTES", 5000)
    path = save("\n".join([HEADER, *LINES, line, *LINES]))
    with pytest.raises(InputError, match=f"table.csv: Line {ROWS + 2} {said}"):
        list(read_in_parts(path, Reading()))


def test_a_file_that_is_cut_short_is_refused(save):
    with pytest.raises(InputError, match="cannot be read"):
        list(read_in_parts(save(gzip.compress("\n".join(LINES).encode())[:-500]), Reading()))


def test_json_lines_keep_their_keys_and_types(save):
    records = [{"id": at, "count": at, "mixed": at / 2, "late": None, "ok": at % 2 == 0} for at in range(ROWS)]
    records[0]["early"] = {"town": "Bonn"}
    records[-1] = {"id": ROWS, "mixed": "many", "late": 3, "new": 1}
    whole = assert_same_in_parts(save("\n".join(map(json.dumps, records))))
    assert whole.names == ("id", "count", "mixed", "late", "ok", "early.town", "new")


@pytest.mark.parametrize("write", [parquet.write_table, feather.write_feather])
def test_typed_formats_keep_their_types(tmp_path, write):
    columns = {
        "id": np.arange(ROWS),
        "count": [*range(ROWS - 1), None],
        "x": np.linspace(0, 1, ROWS, dtype=np.float32),
        "ok": [None] * 600 + [True, False] * 450,
        "code": pa.array(np.arange(ROWS) // 400).dictionary_encode(),
        "note": [None] * (ROWS - 1) + ["late"],
        "day": pd.date_range("2024-01-01", periods=ROWS),
    }
    write(pa.table(columns), tmp_path / "table")
    assert assert_same_in_parts(tmp_path / "table").categories == {"code"}


def test_anything_else_is_one_part(save):
    for source, rows in [("iris", 150), (np.zeros((ROWS, 2)), ROWS), (save("1 1:1 5:2\n" * ROWS), ROWS)]:
        assert [len(part) for part in read_in_parts(source, Reading())] == [rows]

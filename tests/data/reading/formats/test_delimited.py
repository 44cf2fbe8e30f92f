import csv

import pytest

from foldwise.data.options import Reading
from foldwise.data.reading import source
from foldwise.data.reading.formats import delimited
from foldwise.errors import InputError

ROWS = "1.5,red,a\n2.5,blue,b\n4.0,red,b\n8.5,blue,a\n"
TABLE = "x,colour,label\n" + ROWS


@pytest.mark.parametrize(
    "content",
    [
        TABLE.replace(",", "   "),
        TABLE.replace(",", ", ").replace("red", '"red"'),
        "sep=;\n" + TABLE.replace(",", ";"),
        f"```csv\n{TABLE}```\n",
        "# made by a script, version 2\n" + TABLE,
        TABLE.replace("label\n", "label\nkg,,\n"),
        TABLE.replace("label\n", "label\n-,-,\n"),
        "Measures,,Outcome\n" + TABLE,
        TABLE.replace("label\n", "label,\n"),
        TABLE.replace("a\n", "a,\n").replace("b\n", "b,\n"),
        TABLE + "\x1a",
        TABLE + "Source: Smith, Jones, Lee, 2024\n",
        TABLE.replace("4.0", "# second batch\n4.0"),
    ],
)
def test_forms_of_one_table(read, content):
    dataset = read(content)
    assert dataset.raw.to_dict("list") == {"x": [1.5, 2.5, 4.0, 8.5], "colour": ["red", "blue"] * 2}
    assert dataset.y.tolist() == [0, 1, 1, 0]


def test_every_line_is_accounted_for(read):
    content = f"Title\n\n{TABLE},,\n{TABLE}3.0,red,\nTotal,9,\nSource: us\n"
    assert read(content).reading == {
        "format": "delimited text",
        "encoding": "ascii",
        "separator": "comma",
        "header": 3,
        "rows above the table": 1,
        "repeated headers": 1,
        "rows below the table": 2,
        "empty rows": 2,
        "rows without a label": 1,
    }


@pytest.mark.parametrize("header", ["0,1,2,3", "2019,2021,2024,y", "400.5,402.1,403.9,kind"])
def test_numbers_can_be_names(read, header):
    dataset = read(header + "\n" + "".join(f"{at}.5,7,{at % 3},{at % 2}\n" for at in range(12)), target="last")
    assert (len(dataset.y), dataset.target) == (12, header.split(",")[-1])


def test_words_alone_need_no_header(read):
    rows = "".join(f"{a},{b},{c}\n" for a in "xyz" for b in "pq" for c in "ab")
    assert len(read(rows, target="3").y) == len(read("one,two,three\n" + rows, target="3").y) == 12


def test_target_may_be_named_like_one_of_its_classes(read):
    assert read("x,spam\n1.5,spam\n2.5,ham\n3.5,spam\n", target="spam").summary()["classes"] == {
        "ham": 1,
        "spam": 2,
    }


def test_a_last_row_with_gaps_or_an_odd_name_is_data(read):
    rows = "film,x,label\n" + "".join(f"part {at},{at}.5,{at % 2}\n" for at in range(6))
    assert len(read(rows + "Total Recall,2.5,1\n").y) == len(read(rows + ",,1\n").y) == 7


def test_header_option_overrules(read):
    assert read(ROWS, target="a", header=1).schema.names == ("1.5", "red")
    assert len(read(TABLE, target="3", header=0).y) == 5


def test_repeated_and_blank_names_become_distinct(read):
    assert read("x,x,,x_2,label\n1,2,3,4,a\n5,6,7,9,b\n").schema.names == ("x", "x_3", "column_3", "x_2")


def test_row_names_from_r_do_not_shift_the_columns(read):
    assert read('"x" "label"\n"r1" 1.5 "a"\n"r2" 2.5 "b"\n').raw["x"].tolist() == [1.5, 2.5]


def test_short_lines_are_padded_and_named(read):
    dataset = read("label,x,z\na,1,2\nb,3\nb,5,6\na,7,8\n")
    assert dataset.raw["z"].isna().tolist() == [False, True, False, False]
    assert "line 3" in dataset.findings[0].message


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TABLE + "\n1,5,red,a\n", "Line 7 has 4 cells"),
        (TABLE + '1,"two\nlines",a\n1,5,red,a\n', "Line 8 has 4 cells"),
        (TABLE + '1,"red,a\n' + ROWS, "Line 6 opens a quote"),
        (TABLE + '1,red,"a\n' + ROWS, "Line 6 opens a quote"),
        ("x,colour,label\n", "no rows"),
        (" \n\n", "empty"),
        ('[{"x": 1, "label": "a"}]', "not a table"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "save it as delimited text"),
        (TABLE.replace(",", "~"), "--separator"),
    ],
)
def test_errors_name_the_place(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_separator_and_encoding_options(read):
    content = TABLE.replace(",", "~").replace("red", "красный").encode("cp1251")
    assert read(content, separator="~", encoding="cp1251").raw["colour"][0] == "красный"
    with pytest.raises(InputError, match="--encoding"):
        read(content, encoding="utf-8")


@pytest.mark.parametrize("at", [0, 30])
@pytest.mark.parametrize("note", ["word " * 40_000, "a line of words\n" * 20_000], ids=["one line", "many lines"])
def test_a_long_cell(save, monkeypatch, note, at):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 100_000)
    rows = [f"{row / 7},short,{row % 2}\n" for row in range(40)]
    rows[at] = f'1,"{note}.",0\n'
    table = source.read(save("x,note,label\n" + "".join(rows)), Reading())
    assert (len(table), table["note"][at].as_py()) == (40, note + ".")
    assert csv.field_size_limit() == 131_072


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("plain_rows", [2, 60_000])
def test_french_is_french_wherever_it_starts(save, encoding, plain_rows):
    content = "x,label\n" + "1,mort\n" * plain_rows + "2,décédé\n3,guéri\n" * 9
    assert source.read(save(content.encode(encoding)), Reading())["label"][-2:].to_pylist() == ["décédé", "guéri"]


@pytest.mark.parametrize("separator", [",", ", "])
def test_a_quoted_cell_keeps_the_spaces_before_its_own_quotes(save, separator):
    rows = [("x", "said"), ("1.5", '"He said, ""no"""'), ("2.5", '"one, "'), ("4.0", '"two"')]
    table = source.read(save("\n".join(map(separator.join, rows))), Reading())
    assert table["said"].to_pylist() == ['He said, "no"', "one,", "two"]


@pytest.mark.parametrize("word", ["red", "rosé"])
def test_text_with_control_codes_is_text(save, word):
    coloured = f"\x1b[31m{word}\x1b[0m"
    assert source.read(save(TABLE.replace("red", coloured)), Reading())["colour"][0].as_py() == coloured

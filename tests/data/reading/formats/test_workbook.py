import io
from datetime import datetime
from zipfile import ZipFile

import openpyxl
import pytest

from foldwise.errors import InputError

TABLE = [["x", "day", "label"], *([at + 0.125, datetime(2024, 1, at, 12), at % 2] for at in range(1, 7))]


def workbook(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


def test_the_sheet_with_the_target_is_chosen(read):
    glossary = [["column", "meaning"], *([name, "some words"] for name in ["label", *"abcdefghijklmnop"])]
    dataset = read(workbook(notes=glossary, data=TABLE, empty=[]))
    assert dataset.reading["sheet"] == "data"
    assert dataset.raw.iloc[0].tolist() == [1.125, datetime(2024, 1, 1, 12)]
    assert dataset.classes.tolist() == [0, 1]


def test_an_opendocument_sheet_is_read(read):
    cell = '<table:table-cell office:value-type="{}" office:value="{}"><text:p>{}</text:p></table:table-cell>'.format
    rows = [cell("string", "", "x") + cell("string", "", "label")]
    rows += [cell("float", at + 0.5, f"{at},50") + cell("float", at % 2, at % 2) for at in range(4)]
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows).replace(' office:value=""', "")
    with ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="data">{body}</table:table>')
    assert read(content.getvalue()).features.numbers.ravel().tolist() == [0.5, 1.5, 2.5, 3.5]


def test_rival_sheets_need_the_option(read):
    content = workbook(train=TABLE, test=TABLE[:5])
    with pytest.raises(InputError, match=r'"train", "test".*--sheet'):
        read(content)
    assert len(read(content, sheet="Test").y) == len(read(content, sheet="2").y) == 4
    with pytest.raises(InputError, match='no sheet "other"'):
        read(content, sheet="other")


def test_true_numbers_are_not_reread_beside_decimal_commas(read):
    rows = [["x", "typed", "label"], [1.125, "2,5", "a"], [3.375, "1,25", "b"]]
    assert read(workbook(data=rows)).features.numbers.tolist() == [[1.125, 2.5], [3.375, 1.25]]


def test_a_far_cell_is_refused_before_it_fills_memory(read):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["XFD1000000"] = "label"
    book.save(content)
    with pytest.raises(InputError, match="used range"):
        read(content.getvalue())

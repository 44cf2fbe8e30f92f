"""Excel and OpenDocument workbooks."""

import io
import re
from collections.abc import Collection
from zipfile import ZipFile

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from foldwise.data import limits
from foldwise.data.options import Reading
from foldwise.data.reading.containers import as_text
from foldwise.data.reading.formats.cutting import find_table
from foldwise.data.reading.formats.grid import Grid
from foldwise.data.reading.table import Table, loosely
from foldwise.errors import InputError
from foldwise.wording import listed

_NAMES_WITHIN = 30  # rows from the top of a sheet
_RIVAL_SHARE = 0.2  # a sheet with this share of the largest one's cells may be the table too


def read_workbook(content: bytes, reading: Reading, expected: Collection[str]) -> Table:
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheet = _named_sheet(book, reading.sheet) if reading.sheet else _table_sheet(book, expected)
    first = sheet.start[0] + 1 if sheet.start else 1
    rows = {line: [as_text(cell) for cell in row] for line, row in enumerate(sheet.to_python(), first)}
    occupied = {line: row for line, row in rows.items() if any(row)}
    table = find_table(Grid.of(list(occupied.values()), list(occupied)), reading.header, expected)
    table = table.counting({"empty rows": len(rows) - len(occupied)})
    return table.noting({"format": "workbook", "sheet": sheet.name})


def check_extent(archive: ZipFile) -> None:
    """Refuse a sheet with a cell so far from the rest that the rectangle around them would not fit memory."""
    for name in archive.namelist():
        if name.startswith("xl/worksheets/"):
            with archive.open(name) as sheet:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4096))
            if corner:
                width = sum((letter - ord("@")) * 26**place for place, letter in enumerate(corner[1][::-1]))
                limits.check(width * int(corner[2]), limits.SHEET_CELLS, "cells in a sheet's used range")


def _named_sheet(book: CalamineWorkbook, wanted: str) -> CalamineSheet:
    by_position = {str(position): name for position, name in enumerate(book.sheet_names, 1)}
    names = by_position | {loosely(name): name for name in book.sheet_names}
    if (name := names.get(loosely(str(wanted)))) is None:
        raise InputError(f'There is no sheet "{wanted}" for --sheet. The sheets are {listed(book.sheet_names, 20)}.')
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _table_sheet(book: CalamineWorkbook, expected: Collection[str]) -> CalamineSheet:
    """The one large sheet, among those that hold an expected name if any do."""
    sheets = [
        book.get_sheet_by_name(sheet.name, load_merged_cells=False)
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    wanted = set(map(loosely, expected))
    sheets = [sheet for sheet in sheets if wanted & _names(sheet)] or sheets
    largest = max(sheet.height * sheet.width for sheet in sheets)
    rivals = [sheet for sheet in sheets if sheet.height * sheet.width >= _RIVAL_SHARE * largest]
    if largest and len(rivals) > 1:
        names = listed([sheet.name for sheet in rivals], 20)
        raise InputError(f"The sheets {names} each hold a table. Choose one with --sheet.")
    return rivals[0]


def _names(sheet: CalamineSheet) -> set[str]:
    """The cells of the first row that is over half full. A glossary has its names down a column instead."""
    for row in sheet.to_python(nrows=_NAMES_WITHIN):
        if 2 * row.count("") < len(row):
            return {loosely(str(cell)) for cell in row}
    return set()

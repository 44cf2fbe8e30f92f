from datetime import date

import numpy as np
import pytest

from foldwise.errors import InputError


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234.5", "-2", "1,000"], [1234.5, -2, 1000]),
        (["1.234,5", ",28", "1.000"], [1234.5, 0.28, 1000]),
        (["1 234,5", "1'000", "12,34,567"], [1234.5, 1000, 1234567]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["\uff11\uff12.\uff15", "\N{MINUS SIGN}3", "(4)", "5-", "▲6"], [12.5, -3, -4, -5, -6]),
        (["$5", "-$1,200.50", "7 €", "12%"], [5, -1200.5, 7, 12]),
        (["$1.2M", "$300K", "Rs. 500"], [1.2e6, 3e5, 500]),
        (["1h 30m", "45 min", "37:15"], [5400, 2700, 2235]),
        (["70 kg", "81.5kg"], [70, 81.5]),
        (["1e-3", "+2", "inf", "-Infinity"], [0.001, 2, np.inf, -np.inf]),
        (["1", "?", "NA", "none", " ", "#DIV/0!", "2"], [1, *[np.nan] * 5, 2]),
    ],
)
def test_numbers(column, cells, numbers):
    np.testing.assert_array_equal(column(cells).raw["x"], numbers)


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("2024年1月31日", "2024-01-31"),
        ("Wed, 31 Jan 2024 13:05:09 +0100", "2024-01-31T12:05:09"),
        ("1/31/24 12:30 AM", "2024-01-31T00:30"),
        ("January 31st, 2024", "2024-01-31"),
        ("2024-01-31T23:59:59.5Z", "2024-01-31T23:59:59.5"),
        ("31.01.1969", "1969-01-31"),
        ("2024-02", "2024-02-01"),
        ("7:45", "1970-01-01T07:45"),
    ],
)
def test_dates(column, cell, moment):
    assert column([cell] * 4).raw["x"][0] == np.datetime64(moment)


@pytest.mark.parametrize(
    "cells",
    [
        ["0", "1", "2", "3+"] * 9,
        ["10-19", "20-29", "30-39"] * 4,
        ["1.2.3", "1.10.2", "2.0.1"] * 4,
        ["none", "NA", "some"] * 4,
        ["AA", "Aa", "aa"] * 4,
    ],
)
def test_categories_keep_every_level(column, cells):
    assert column(cells).raw["x"].tolist() == cells


def test_case_and_spaces_do_not_make_new_levels(column):
    cells = ["Red", " red", "RED ", "Red", "dark  blue", "dark blue", "?"]
    assert column(cells).features.codes[:, 0].tolist() == [1, 1, 1, 1, 0, 0, -1]
    assert len(column(cells, keep_case=True).schema.rules["x"].levels) == 4


def test_stray_cells_become_gaps_and_are_named(column):
    dataset = column([*np.arange(30) / 7, "about 3", "5k"])
    assert dataset.raw["x"].isna().sum() == 2
    assert '"about 3", "5k"' in dataset.findings[0].message


def test_own_marks_for_gaps(column):
    assert column(["-999", "-999.0", "void", "3"], gaps=["-999", "VOID"]).raw["x"].isna().sum() == 3


def test_an_open_decimal_mark_needs_the_option(column):
    with pytest.raises(InputError, match=r'"x" holds 1,234.*--decimal'):
        column(["1,234", "5"])
    assert column(["1,234", "5"], decimal="comma").raw["x"][0] == 1.234
    assert column(["1,234", "5"], decimal="point").raw["x"][0] == 1234


def test_points_beside_whole_hundreds_may_be_thousands(column):
    cells = ["850", "1.065", "72", "12.400"]
    with pytest.raises(InputError, match="--decimal"):
        column(cells)
    assert column(cells, decimal="comma").raw["x"].tolist() == [850, 1065, 72, 12400]
    assert column([*cells, "3.5"]).raw["x"][1] == 1.065


def test_an_open_date_order_needs_the_option(column):
    cells = ["01/02/2024", "03/02/2024"]
    with pytest.raises(InputError, match=r'"x" holds 01/02/2024.*--date-order'):
        column(cells)
    assert column(cells, date_order="mdy").raw["x"].dt.month.tolist() == [1, 3]


def test_two_digit_years_may_come_first(column):
    cells = ["24/01/05", "24/01/19", "24/02/27"]
    with pytest.raises(InputError, match="--date-order"):
        column(cells)
    assert column(cells, date_order="ymd").raw["x"].dt.day.tolist() == [5, 19, 27]


@pytest.mark.parametrize("form", ["%m/%d/%y", "%d%b%y", "%Y%m%d"])
def test_births_are_in_the_past(column, form):
    births = [date(year, 3, 24) for year in range(1950, 1995)]
    assert column([birth.strftime(form) for birth in births]).raw["x"].dt.date.tolist() == births


def test_the_first_of_each_month_is_no_year(column):
    cells = ["01JAN05", "01FEB12", "01MAR19"]
    assert column(cells).raw["x"].dt.year.tolist() == [2005, 2012, 2019]


def test_other_columns_settle_what_one_leaves_open(read):
    row = read("a;b;c;d;label\n1.234;0,5;01/02/2024;25/12/2024;x\n7;1;01/03/2024;01/12/2024;y\n").raw.iloc[0]
    assert (row["a"], row["c"].month) == (1234, 2)

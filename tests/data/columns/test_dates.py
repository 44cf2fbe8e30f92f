from datetime import datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldwise.data.columns.dates import are_digit_dates, as_moments, find_latest_year, parse_dates
from foldwise.data.reading.cells import strings


def years_read(cells, latest_year):
    return [moment.year for moment in as_moments(parse_dates(strings(cells), "dmy", latest_year)).tolist()]


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("24MAR89", "1989-03-24"),
        ("4mar1989", "1989-03-04"),
        ("1989Mar24", "1989-03-24"),
        ("24MAR1989:13:05:09", "1989-03-24T13:05:09"),
        ("MAR89", "1989-03-01"),
        ("Mar-89", "1989-03-01"),
        ("19890324", "1989-03-24"),
        ("19890324T130509Z", "1989-03-24T13:05:09"),
        ("19890324T1305", "1989-03-24T13:05"),
    ],
)
def test_compact_dates(cell, moment):
    assert as_moments(parse_dates(strings([cell]), "dmy"))[0] == np.datetime64(moment)


def test_codes_are_no_dates():
    assert np.isnan(parse_dates(strings(["31FEB89", "MARKET12", "DEC001", "19891324"]), "dmy")).all()


@pytest.mark.parametrize(
    ("first", "last"), [(1950, 1994), (1921, 2005), (1930, 2026), (1965, 1972), (2019, 2024), (2024, 2036)]
)
def test_two_digit_years_stay_together_and_out_of_the_far_future(first, last):
    years = list(range(first, last + 1))
    cells = [f"24/03/{year % 100:02}" for year in years]
    assert years_read(cells, find_latest_year(strings(cells), "dmy")) == years


@given(st.lists(st.dates(datetime(1935, 1, 1).date(), datetime(2010, 1, 1).date()), min_size=1, max_size=5))
def test_new_rows_may_leave_out_the_century(days):
    latest_year = find_latest_year(strings([f"{day:%d/%m/%Y}" for day in days]), "dmy")
    assert years_read([f"{day:%d/%m/%y}" for day in days], latest_year) == [day.year for day in days]


def test_a_rule_without_a_latest_year_follows_posix():
    assert as_moments(parse_dates(strings(["24/03/68", "24/03/69"]), "dmy")).tolist() == [
        datetime(2068, 3, 24),
        datetime(1969, 3, 24),
    ]


def test_whole_numbers_are_dates_only_if_all_are():
    assert are_digit_dates(np.array([np.nan, 20240131, 20240229, 19991231]))
    assert not are_digit_dates(np.arange(20240101, 20240140.0))
    assert not are_digit_dates(np.array([20240131, 20240229, 20240301, 7.0]))

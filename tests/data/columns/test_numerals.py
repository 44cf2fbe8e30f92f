import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldwise.data.columns.numerals import common_unit, decimal_evidence, find_notation, parse_numbers
from foldwise.data.reading.cells import strings

DAY = 86_400


def notation_of(cells):
    return find_notation(strings(cells), common_unit(strings(cells)))


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["$1.2M", "$300K", "$950", "($2k)", "-$1bn"], [1.2e6, 3e5, 950, -2000, -1e9]),
        (["€110.5M", "€565K", "€0", "Undisclosed"], [110.5e6, 565e3, 0, np.nan]),
        ([*(f"{at}K" for at in range(1, 20)), "1.5M"], [*range(1000, 20_000, 1000), 1.5e6]),
        (["850", "1.2k", "3m", "2 B"], [850, 1200, 3e6, 2e9]),
        (["Rs. 500", "INR 1,20,000.50", "Rs 0.5", "Rs.2 lakh"], [500, 120_000.5, 0.5, 2e5]),
        (["HK$5", "NT$ 70", "USD100", "30 SEK", "kr -4"], [5, 70, 100, 30, -4]),
        (["300万円", "1.5億円", "9800円"], [3e6, 1.5e8, 9800]),
    ],
)
def test_amounts(cells, numbers):
    assert notation_of(cells) == "amount"
    np.testing.assert_allclose(parse_numbers(strings(cells), "point", notation="amount"), numbers)


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["1h 30m", "45m", "2h", "0", "90 sec", "250ms"], [5400, 2700, 7200, 0, 90, 0.25]),
        (["1 hour and 5 minutes", "1,5 h", "1,200 min"], [3900, 5400, 72_000]),
        (["37:15", "1:02:10", "3:05.5"], [2235, 3730, 185.5]),
        (["PT1H30M", "P2DT3S", "P1M", "PT1M"], [5400, 2 * DAY + 3, 30.4375 * DAY, 60]),
        (["1 year", "2 years", "2y 6m"], [365.25 * DAY, 730.5 * DAY, 913.125 * DAY]),
        (["1時間30分", "45分"], [5400, 2700]),
    ],
)
def test_durations(cells, seconds):
    assert notation_of(cells) == "duration"
    np.testing.assert_allclose(parse_numbers(strings(cells), "point", notation="duration"), seconds)


@given(st.integers(-(10**10), 10**10))
def test_a_printed_timedelta_is_its_seconds(milliseconds):
    length = pd.Timedelta(milliseconds=milliseconds)
    text = strings([str(length), str(length.to_pytimedelta())])
    np.testing.assert_allclose(parse_numbers(text, "point", notation="duration"), milliseconds / 1000, atol=1e-6)


@pytest.mark.parametrize(
    "cells",
    [
        ["300 K", "273.5 K"],
        ["90 min", "45 min"],
        ["12", "12B", "14"],
        ["25M", "31F", "40M", "52M"],
        ["CAD001", "CAD002"],
        ["3M", "6M", "1Y"],
        ["7:45", "23:10:05"],
        ["45", "50", "1h"],
        ["2H", "3D", "4S", "5C"],
        ["A12", "B13"],
    ],
)
def test_units_codes_and_times_of_day_are_no_amounts_or_durations(cells):
    assert notation_of(cells) == "plain"


def test_a_plain_rule_reads_no_suffix():
    assert np.isnan(parse_numbers(strings(["5k", "1h"]), "point")).all()


def test_an_amount_shows_its_decimal_mark():
    assert decimal_evidence(strings(["1,5 Mio €", "1.250K"]), notation="amount")[0] == {"comma"}


@pytest.mark.parametrize("currency", ["Rs. ", "£"])
def test_a_currency_can_settle_the_decimal_mark(column, currency):
    dataset = column([f"{currency}8,{at}27" for at in range(10)] * 2)
    assert dataset.raw["x"].tolist()[:2] == [8027, 8127]

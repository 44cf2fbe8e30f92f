import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

import foldwise
from foldwise.data.columns.dates import as_days
from foldwise.data.encoding.dates import fit_calendar
from foldwise.data.features import Features


def dated(moments):
    days = as_days(pd.DatetimeIndex(moments).to_numpy())
    return Features(days[:, np.newaxis], np.empty((len(days), 0), np.int32), dates=(0,))


HOURLY = dated(pd.date_range("2024-01-01", "2024-03-01", freq="h"))


@given(st.lists(st.integers(-(2**31), 2**32), min_size=1))
def test_the_parts_are_those_of_pandas(seconds):
    moments = pd.to_datetime(seconds, unit="s")
    parts = np.hstack(fit_calendar(HOURLY, waves=False)(dated(moments)))
    np.testing.assert_array_equal(parts.T, [moments.day_of_week, moments.month - 1, moments.hour])


def test_only_the_parts_that_vary_get_columns():
    mondays = dated([*pd.date_range("2024-01-01", periods=20, freq="7D"), pd.NaT])
    assert fit_calendar(mondays, waves=False).parts == [(0, "month")]


def test_a_gap_has_a_place_of_its_own():
    assert np.hstack(fit_calendar(HOURLY, waves=False)(dated([pd.NaT]))).tolist() == [[7, 12, 24]]
    assert not np.hstack(fit_calendar(HOURLY, waves=True)(dated([pd.NaT]))).any()


def test_a_linear_model_sees_weekends():
    days = pd.Series(np.random.default_rng(0).permutation(pd.date_range("2022-01-01", periods=600)))
    X, y = pd.DataFrame({"day": days.dt.strftime("%Y-%m-%d")}), days.dt.day_of_week >= 5
    assert foldwise.TableClassifier("logistic", n_jobs=1).fit(X[:400], y[:400]).score(X[400:], y[400:]) == 1

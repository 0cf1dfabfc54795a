import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from regscale import RegscaleWarning, TableEncoder

EPOCH = datetime.datetime(1970, 1, 1)


def days(*dates):
    return [(datetime.datetime(*date) - EPOCH).days for date in dates]


def encoded(cells, new=None, **options):
    encoder = TableEncoder(**options).set_output(transform="pandas").fit(pd.DataFrame({"t": cells}))
    return encoder.transform(pd.DataFrame({"t": cells if new is None else new}))


@given(
    moments=st.lists(
        st.datetimes(datetime.datetime(1500, 1, 1), datetime.datetime(2500, 1, 1)), max_size=9
    ),
    day=st.sampled_from(["%Y-%m-%d", "%m/%d/%Y", "%a, %d %b %Y", "%B %d, %Y,", "%Y/%m/%d"]),
    time=st.sampled_from([" %H:%M:%S.%f", " %I:%M:%S.%f %p", " %H:%M:%S,%f%z", " %X.%f GMT%z"]),
    minutes=st.integers(-700, 700),
)
def test_timestamps_come_back_to_the_microsecond(moments, day, time, minutes):
    moments = [*moments, EPOCH, datetime.datetime(2000, 1, 31, 12)]
    lead = datetime.timedelta(minutes=minutes * ("%z" in time))
    zone = datetime.timezone(lead)
    cells = [(moment + lead).replace(tzinfo=zone).strftime(day + time) for moment in moments]
    expected = [(moment - EPOCH) / datetime.timedelta(1) for moment in moments]
    assert_allclose(encoded(cells)["t"], expected, rtol=1e-15)


@pytest.mark.parametrize("cells", [["31-Jan-70", "31-Jan-99"], ["31/01/70", "31/01/99"]])
def test_two_digit_years_follow_one_rule(cells):
    assert encoded(cells)["t"].tolist() == days((1970, 1, 31), (1999, 1, 31))


def test_years_about_2000_need_no_warning():
    assert encoded(["31/01/95", "31/01/05"])["t"].tolist() == days((1995, 1, 31), (2005, 1, 31))


def test_years_that_straddle_the_cut_stay_together_and_warn():
    born = ["31/01/45", "31/01/68", "31/01/69", "31/01/94"]
    with pytest.warns(RegscaleWarning, match="'31/01/45' .* read as 1945 to 1994; century="):
        assert encoded(born, ["01/02/50"])["t"].tolist() == days((1950, 2, 1))
    assert encoded(born, ["01/02/50"], century=1960)["t"].tolist() == days((2050, 2, 1))


def test_years_in_full_set_the_century_for_later_files():
    assert encoded(["1931-01-01", "1960-01-01"], ["31/01/45"])["t"].tolist() == days((1945, 1, 31))


@pytest.mark.parametrize(
    "cells",
    [
        ["1970-01-02", "9999-12-31", "1970-01-04"],
        ["1970-01-02", "0001-01-01 00:00:00", "1970-01-04"],
        np.array(["1970-01-02", "9999-12-31", "1970-01-04"], dtype="datetime64[s]"),
    ],
)
def test_a_placeholder_is_missing(cells):
    with pytest.warns(RegscaleWarning, match="row 1, column 't'.* stands for no real date"):
        assert encoded(cells).to_dict("list") == {"t": [1, 1, 3], "t (missing)": [0, 1, 0]}


def test_an_unknown_zone_is_named():
    with pytest.warns(RegscaleWarning, match="IST' has a time zone that is not known"):
        encoded(["1970-01-02 12:00 IST", "1970-01-03 12:00"])


@pytest.mark.parametrize("spell", ["{:%H:%M}".format, "{:%I:%M:%S %p}".format, pd.Timestamp.time])
def test_times_of_day_become_hours(spell):
    minutes = np.arange(0, 1440, 45)
    cells = [spell(pd.Timestamp(0) + pd.Timedelta(minutes=int(minute))) for minute in minutes]
    assert_allclose(encoded(cells)["t"], minutes / 60)


def test_minutes_beside_hours_are_doubted():
    with pytest.warns(RegscaleWarning, match="'40:30' may be minutes and seconds"):
        encoded([f"{minutes}:30" for minutes in range(40, 60)] + ["1:02:10"])


def test_the_calendar_is_that_of_pandas():
    moments = pd.Series(pd.date_range("1968-11-03", periods=3000, freq="7h"))
    result = encoded(moments)
    assert_array_equal(result.filter(like="weekday="), np.eye(7)[moments.dt.day_of_week])
    assert_array_equal(result.filter(like="month="), np.eye(12)[moments.dt.month - 1])
    assert_array_equal(result.filter(like="hour="), np.eye(24)[moments.dt.hour])
    assert result.loc[0, ["t weekday=Sun", "t month=Nov", "t hour=00"]].tolist() == [1, 1, 1]
    assert list(encoded(moments, calendar=False)) == ["t"]


@pytest.mark.parametrize(
    ("periods", "step", "cycles"),
    [
        (13, "D", set()),
        (14, "D", {"weekday"}),
        (730, "D", {"weekday", "month"}),
        (24, "MS", {"month"}),
        (30, "YS", set()),
        (47, "h", set()),
        (48, "h", {"hour"}),
    ],
)
def test_a_cycle_is_used_once_the_dates_go_round_it_twice(periods, step, cycles):
    names = list(encoded(pd.date_range("2021", periods=periods, freq=step), calendar=True))
    assert {name[2:].partition("=")[0] for name in names[1:]} == cycles

"""Weekends, time zones, and when each bar became known."""

import numpy as np
import pandas as pd
import pytest

from btwizard.errors import WizardError
from btwizard.market.zones import find_zone
from tests.market.samples import days, grouped, hours, load, new_york_days, same, utc


def with_fillers(bars, freq):
    """Every hour or day of the calendar, the shut ones flat at the last close."""
    full = bars.assign(volume=5.0).asfreq(freq)
    return full.fillna(dict.fromkeys(bars, full.close.ffill())).fillna(0)


def monday_for_sunday(index):
    return index.normalize() + pd.to_timedelta((index.day_of_week == 6).astype(int), "D")


@pytest.mark.parametrize("name", ["America/New_York", "Europe/London", "Australia/Lord_Howe", "Asia/Kolkata"])
def test_zones_agree_with_pandas(name):
    moments = pd.date_range("2005-01-01", "2009-01-01", freq="30min", unit="s")
    local = moments.tz_localize("UTC").tz_convert(name).tz_localize(None)
    np.testing.assert_array_equal(find_zone(name).from_utc(moments.to_numpy()), local)
    once = ~local.duplicated(keep=False)
    np.testing.assert_array_equal(find_zone(name).to_utc(local[once].to_numpy()), moments[once])


@pytest.mark.parametrize(
    ("name", "hour"), [("utc+2", 10), ("GMT-05:00", 17), ("ny+7", 9), ("europe/london", 11)]
)
def test_zones_are_named_as_traders_name_them(name, hour):
    assert find_zone(name).to_utc(np.array([utc("2023-07-03 12:00")]))[0] == utc(f"2023-07-03 {hour:02}:00")


@pytest.mark.parametrize(
    ("clock", "expected"),
    [("2023-11-05 01:30", "2023-11-05 05:30"), ("2023-03-12 02:30", "2023-03-12 06:30")],
    ids=["repeated", "skipped"],
)
def test_an_hour_that_new_yorks_clocks_repeat_or_skip_counts_as_summer_time(clock, expected):
    assert find_zone("America/New_York").to_utc(np.array([utc(clock)]))[0] == utc(expected)


def test_an_unknown_zone_is_refused():
    with pytest.raises(WizardError, match="Unknown time zone 'Mars'"):
        load(days(), tz="Mars")


def test_a_short_sunday_joins_monday_and_saturdays_filler_goes():
    utc_days = with_fillers(grouped(hours(), hours().index.normalize()), "D")
    same(load(utc_days), grouped(hours(), monday_for_sunday(hours().index)))


def test_a_last_sunday_is_an_unfinished_monday():
    fine = hours(end="2023-01-29 23:00")
    assert load(grouped(fine, fine.index.normalize())).labels()[-1] == "2023-01-27"


def test_saturdays_first_hours_in_the_east_join_friday():
    tokyo = hours().shift(9, freq="h")
    dates = tokyo.index.normalize()
    fridays = dates - pd.to_timedelta((dates.day_of_week == 5).astype(int), "D")
    same(load(grouped(tokyo, dates)), grouped(tokyo, fridays))


def test_hourly_weekend_fillers_go():
    same(load(with_fillers(hours(), "h")), hours())


def test_prices_that_move_all_week_keep_their_weekends():
    bars = days(28).set_axis(pd.date_range("2023-01-02", periods=28))
    same(load(bars), bars)


def test_with_no_zone_the_day_ends_at_the_files_midnight():
    same(load(hours(), timeframe="D1"), grouped(hours(), monday_for_sunday(hours().index)))


def test_with_a_zone_the_day_ends_at_five_in_new_york_across_clock_changes():
    fine = hours("2023-03-05 22:00", "2023-03-31 20:00")
    expected = grouped(fine, new_york_days(fine.index))
    berlin = fine.tz_localize("UTC").tz_convert("Europe/Berlin")
    same(load(berlin), fine)
    for bars in (
        load(berlin, timeframe="D1"),
        load(berlin.tz_localize(None), tz="Europe/Berlin", timeframe="D1"),
    ):
        same(bars, expected)
        assert (bars.known_by[0], bars.known_by[-1]) == (utc("2023-03-06 22:00"), utc("2023-03-31 21:00"))


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "NY+7", "UTC", "America/Los_Angeles"])
@pytest.mark.parametrize("bars", [days(), hours()], ids=["daily", "hourly"])
def test_an_unknown_zone_allows_for_any_real_one(zone, bars):
    unknown, known = load(bars), load(bars, tz=zone)
    assert (unknown.known_from <= known.known_from).all()
    assert (unknown.known_by >= known.known_by).all()


@pytest.mark.parametrize("rule", ["W-FRI", "W-SUN", "ME", "MS"])
def test_a_long_bar_is_never_taken_to_close_after_it_did_or_known_before(rule):
    daily = days(260)
    closed = daily.index.to_series().resample(rule).last().to_numpy()[:-1] + np.timedelta64(22, "h")
    bars = load(grouped(daily, pd.Grouper(freq=rule))[:-1])
    assert ((bars.known_from <= closed) & (closed <= bars.known_by)).all()

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from btwizard.errors import WizardError
from btwizard.market.fine_bars import fine_rows
from btwizard.market.resampling import bar_names, resample
from tests.market.samples import as_yahoo, days, grouped, hours, load, new_york_days, same, utc

TICK = 0.00001


@given(seed=st.integers(0, 999), count=st.sampled_from([2, 3, 4, 6, 12]))
def test_hours_with_holes_join_as_pandas_joins_them(seed, count):
    fine = hours(seed=seed).sample(frac=0.9, random_state=seed).sort_index()
    bars = load(fine)
    same(resample(bars, f"H{count}"), grouped(fine, fine.index.floor(f"{count}h")))
    np.testing.assert_array_equal(bar_names(bars, f"H{count}"), fine.index.floor(f"{count}h"))


@pytest.mark.parametrize(("timeframe", "period"), [("W1", "W"), ("monthly", "M")])
def test_weeks_and_months_are_named_by_their_first_date(timeframe, period):
    same(load(days(90), timeframe=timeframe), grouped(days(90), days(90).index.to_period(period).start_time))


def test_with_a_zone_four_hour_bars_start_with_the_fx_day():
    same(
        load(hours(), tz="UTC", timeframe="4h"),
        grouped(hours(), hours().index.shift(2, "h").floor("4h").shift(-2, "h")),
    )


def test_an_unfinished_week_is_not_known_before_its_friday():
    weeks = load(hours(end="2023-01-18 12:00"), tz="UTC", timeframe="W1")
    assert list(weeks.known_by) == [utc("2023-01-13 22:00"), utc("2023-01-20 22:00")]


def test_closes_stay_closes():
    weeks = load(days(15).close, timeframe="W1")
    assert weeks.close_only
    np.testing.assert_array_equal(weeks.close, days(15).close[4::5])
    np.testing.assert_array_equal(weeks.jump_from[1:], weeks.close[:-1])
    np.testing.assert_array_equal(weeks.high, np.maximum(weeks.open, weeks.close))


def test_a_weekend_jump_starts_at_the_edge_of_the_weeks_range():
    bars = as_yahoo(days(30))
    bars.loc["2023-01-16":] += 0.05
    assert load(bars, timeframe="W1").jump_from[1] == bars.high["2023-01-09":"2023-01-13"].max()


@pytest.mark.parametrize(("timeframe", "cause"), [("H1", "can't make H1 bars"), ("H5", "Unknown time frame")])
def test_a_time_frame_that_cannot_be_made_is_refused(timeframe, cause):
    with pytest.raises(WizardError, match=cause):
        load(days(), timeframe=timeframe)


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_fine_rows_are_found_whichever_hour_ends_the_day(zone):
    fine = load(hours(), tz=zone)
    start, stop = fine_rows(load(grouped(hours(), new_york_days(hours().index))), fine, TICK)
    assert (start.tolist(), stop.tolist()) == (list(range(0, 360, 24)), list(range(24, 361, 24)))
    start, stop = fine_rows(load(hours(), timeframe="D1"), fine, TICK)
    assert (stop - start)[:5].tolist() == [26, 24, 24, 24, 22]


def test_bars_that_the_fine_file_covers_in_part_or_not_at_all_get_no_rows():
    start, stop = fine_rows(load(hours(), tz="UTC", timeframe="D1"), load(hours()[30:130], tz="UTC"), TICK)
    assert (stop - start).tolist() == [0, 0, 24, 24, 24, *[0] * 10]


def test_fine_bars_that_differ_by_one_tick_are_refused():
    coarse = grouped(hours(), new_york_days(hours().index))
    coarse.loc["2023-01-17", "high"] += TICK
    with pytest.raises(WizardError, match=r"1 of 15 differ\. The high of 2023-01-17"):
        fine_rows(load(coarse), load(hours()), TICK)


def test_fine_bars_must_be_finer_and_overlap():
    with pytest.raises(WizardError, match="no finer"):
        fine_rows(load(days()), load(days()), TICK)
    with pytest.raises(WizardError, match="no bars inside"):
        fine_rows(load(days()), load(hours().shift(freq=pd.Timedelta(weeks=52))), TICK)

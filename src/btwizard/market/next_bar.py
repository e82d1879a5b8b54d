"""The bar that the calendar expects after each one. Nothing here looks at a later bar."""

from dataclasses import replace

import numpy as np

from btwizard.arrays import Times
from btwizard.market.bars import Bars
from btwizard.market.timeframes import DAY, MONTH
from btwizard.market.zones import FRIDAY, FX_CLOCK, SATURDAY, SUNDAY, dates_of, weekdays_of


def following(bars: Bars) -> Bars:
    """The same rows with the times of the next bar: one period later, weekends passed over."""
    if bars.period >= DAY:
        day = _next_date(dates_of(bars.time), bars.period)
        time = bars.time + (day - dates_of(bars.time))
    else:
        time, day = _next_intraday(bars)
    step = time - bars.time
    known_from, known_by = bars.known_from + step, bars.known_by + step
    return replace(bars, time=time, trading_day=day, known_from=known_from, known_by=known_by)


def latest_next_close(bars: Bars) -> Times:
    """In UTC. It allows for the holidays on which a broker or, with closes alone, the ECB has no bar."""
    import pandas as pd

    upcoming = following(bars)
    if bars.period > DAY or not len(bars):
        return upcoming.known_by
    day, holidays = upcoming.trading_day, []
    for year in range(day.min().item().year, day.max().item().year + 2):
        fixed = np.array([f"{year}-01-01", f"{year}-12-25"], "datetime64[D]")
        # One that falls on a Sunday is kept on the Monday.
        holidays += [*fixed, *fixed[weekdays_of(fixed) == SUNDAY] + 1]
        if bars.close_only:
            easter = np.datetime64(pd.Timestamp(year, 1, 1) + pd.offsets.Easter(), "D")
            holidays += [easter - 2, easter + 1, np.datetime64(f"{year}-05-01"), fixed[1] + 1]
    is_skipped = np.isin(day, holidays) & (day != bars.trading_day)
    return np.asarray(
        upcoming.known_by + is_skipped * (np.busday_offset(day, 0, "forward", holidays=holidays) - day)
    )


def _next_date(day: Times, period: np.timedelta64) -> Times:
    if period >= MONTH - 2 * DAY:
        return dates_of(day.astype("datetime64[M]") + 1)
    if period > DAY:
        return dates_of(day + period)
    # A market that is seen trading on a Saturday goes on to Sunday.
    return np.where(weekdays_of(day) == SATURDAY, day + 1, np.busday_offset(day, 1, roll="backward"))


def _next_intraday(bars: Bars) -> tuple[Times, Times]:
    end = bars.time + bars.period
    # The day ends at 17:00 in New York or, when the stamps' zone is unknown, at their own midnight.
    clock = np.where(bars.zone_known, FX_CLOCK.from_utc(bars.known_by), end)
    day_ends = (dates_of(clock) > bars.trading_day) & (clock - dates_of(clock) < bars.period)
    week_ends = day_ends & (weekdays_of(bars.trading_day) == FRIDAY)
    day = np.where(day_ends, _next_date(bars.trading_day, DAY), bars.trading_day)
    return np.where(week_ends, end + 2 * DAY, end), day

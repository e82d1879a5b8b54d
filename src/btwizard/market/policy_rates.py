"""The built-in interest rates. Costs take them interpolated, and signals only as they were known."""

from functools import cache

import numpy as np

from btwizard.arrays import Bools, Floats, Times
from btwizard.market.instrument import reference_tables

LAST_RATE_LASTS = np.timedelta64(365, "D")


def policy_rate(currency: str, days: Times) -> tuple[Floats, Bools]:
    """For costs: in percent a year, and whether it is known. NaN where there is nothing to go on from."""
    table = reference_tables()["policy_rates"]
    dates = np.array(table["dates"], "datetime64[D]")
    values = table.get(currency, np.full(len(dates), np.nan))
    rates = np.interp(days.astype(np.int64), dates.astype(np.int64), values, left=np.nan)
    return rates, ~np.isnan(rates) & (days <= dates[-1] + LAST_RATE_LASTS)


def has_rates(currency: str) -> bool:
    return currency in reference_tables()["policy_rates"]


def rate_as_known(currency: str, days: Times) -> Floats:
    """The last figure from before each day. NaN if there is none, or it is over a year old."""
    dates, rates = _figures(currency)
    latest = dates.searchsorted(days) - 1
    return np.where((latest >= 0) & (days <= dates[latest] + LAST_RATE_LASTS + 1), rates[latest], np.nan)


@cache
def _figures(currency: str) -> tuple[Times, Floats]:
    tables = reference_tables()
    yearly = tables["policy_rates"]
    figures = dict(zip(np.array(yearly["dates"], "datetime64[D]").tolist(), yearly[currency], strict=True))
    for month, rate in tables["rate_changes"].get(currency, []):
        figures[(np.datetime64(f"{month // 100}-{month % 100:02}") + 1 - np.timedelta64(1, "D")).item()] = (
            rate
        )
    dates = sorted(figures)
    return np.array(dates, "datetime64[D]"), np.array([figures[date] for date in dates], float)

"""The built-in interest rates. They are interpolated, so they serve for costs and never for a signal."""

import numpy as np

from btwizard.arrays import Bools, Floats, Times
from btwizard.market.instrument import reference_tables

LAST_RATE_LASTS = np.timedelta64(365, "D")


def policy_rate(currency: str, days: Times) -> tuple[Floats, Bools]:
    """In percent a year, and whether it is known. It is NaN where there is nothing even to go on from."""
    table = reference_tables()["policy_rates"]
    dates = np.array(table["dates"], "datetime64[D]")
    values = table.get(currency, np.full(len(dates), np.nan))
    rates = np.interp(days.astype(np.int64), dates.astype(np.int64), values, left=np.nan)
    return rates, ~np.isnan(rates) & (days <= dates[-1] + LAST_RATE_LASTS)

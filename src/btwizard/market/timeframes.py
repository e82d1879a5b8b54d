"""Time frames by name: MetaTrader's M15, H4, D1, W1 and MN1, and the usual other spellings."""

import re
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator

from btwizard.errors import WizardError

Spans = NDArray[np.timedelta64]

MINUTE = np.timedelta64(60, "s")
DAY = 1440 * MINUTE
WEEK = 7 * DAY
MONTH = 30 * DAY
LONGEST_HOLIDAY = WEEK
"""Stands for a calendar month, whatever its length."""

_UNITS = {
    MONTH: ("mn", "mo", "month", "monthly"),
    WEEK: ("w", "wk", "week", "weekly"),
    DAY: ("d", "day", "daily"),
    60 * MINUTE: ("h", "hour", "hourly"),
    MINUTE: ("m", "min", "minute"),
}


def period_of(timeframe: str) -> np.timedelta64:
    if parts := re.fullmatch(r"(\d{0,4})([a-z]+)(\d{0,4})", timeframe.replace(" ", "").lower()):
        count = int(parts[1] or parts[3] or 1)
        for unit, words in _UNITS.items():
            if parts[2] in words and count and (count == 1 or not DAY % (count * unit)):
                return np.timedelta64(count * unit, "s")
    raise WizardError(
        f"Unknown time frame '{timeframe}'. Give minutes or hours that divide a day (M15, H4), D1, W1 or MN1"
    )


def timeframe_name(period: np.timedelta64) -> str:
    for unit, words in _UNITS.items():
        if not period % unit:
            return f"{words[0].upper()}{period // unit}"
    return f"S{period.astype(int)}"


def _usual_spelling(name: str | None) -> str | None:
    return None if name is None else timeframe_name(period_of(name))


Timeframe = Annotated[str | None, AfterValidator(_usual_spelling)]
"""The type of a setting that may name one."""

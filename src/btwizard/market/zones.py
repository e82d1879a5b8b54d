"""Time zones and the FX day, on arrays. It needs no pandas, which the built-in prices never load."""

import re
from bisect import bisect_left
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

import numpy as np

from btwizard.arrays import Ints, Times
from btwizard.errors import WizardError

HOUR = np.timedelta64(3600, "s")
FRIDAY, SATURDAY, SUNDAY = 4, 5, 6

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_WEEK = 7 * 86_400
_FIXED = re.compile(r"(?:utc|gmt)?(?:([+-])(0?\d|1[0-4])(?::?([0-5]\d))?)?")


@dataclass(frozen=True)
class Zone:
    """A clock: a place's rules, and seconds ahead of them."""

    rules: tzinfo
    ahead: int = 0

    def from_utc(self, utc: Times) -> Times:
        return utc + self._offsets(utc)

    def to_utc(self, clock: Times) -> Times:
        return clock - self._offsets(clock - self._offsets(clock))

    def _offsets(self, utc: Times) -> Ints:
        seconds = utc.astype("datetime64[s]", copy=False).view(np.int64)
        if not len(seconds):
            return seconds
        starts, offsets = _changes(self.rules, int(seconds.min()) // _WEEK, int(seconds.max()) // _WEEK + 1)
        return (offsets + self.ahead)[np.searchsorted(starts, seconds, "right")]


@cache
def _changes(rules: tzinfo, first_week: int, last_week: int) -> tuple[Ints, Ints]:
    """When the offset from UTC changes, and the offsets before, between and after those moments."""

    def offset(second: int) -> int:
        shift = (_EPOCH + timedelta(seconds=second)).astimezone(rules).utcoffset()
        return int(shift.total_seconds()) if shift else 0

    starts, offsets = [], [offset(first_week * _WEEK)]
    for start in range(first_week * _WEEK, last_week * _WEEK, _WEEK):
        if (after := offset(start + _WEEK)) != offsets[-1]:
            week = range(start, start + _WEEK + 1, 900)
            starts.append(week[bisect_left(week, True, key=lambda second: offset(second) != offsets[-1])])
            offsets.append(after)
    return np.array(starts, np.int64), np.array(offsets, np.int64)


FX_CLOCK = Zone(ZoneInfo("America/New_York"), ahead=7 * 3600)
"""Its midnight is 17:00 in New York, where the FX day ends. Most MetaTrader servers keep this time."""


@cache
def find_zone(name: str) -> Zone:
    """The zone that a user names: `Europe/London`, `UTC`, `UTC+2`, or `NY+7` for a MetaTrader server."""
    word = name.replace(" ", "").lower()
    if word == "ny+7":
        return FX_CLOCK
    if word and (fixed := _FIXED.fullmatch(word)):
        sign, hours, minutes = fixed.groups()
        shift = timedelta(hours=int(hours or 0), minutes=int(minutes or 0))
        return Zone(timezone(-shift if sign == "-" else shift))
    try:
        return Zone(ZoneInfo(name))
    except (KeyError, ValueError, OSError):
        for known in available_timezones():
            if known.lower().replace("_", "") == word.replace("_", ""):
                return Zone(ZoneInfo(known))
    raise WizardError(
        f"Unknown time zone '{name}'. Give a name such as Europe/London, an offset such as UTC+2,"
        " or NY+7 for a MetaTrader server whose midnight is 17:00 in New York"
    )


def dates_of(times: Times) -> Times:
    return times.astype("datetime64[D]")


def weekdays_of(times: Times) -> Ints:
    """Monday is 0."""
    return (dates_of(times).view(np.int64) + 3) % 7


def fx_days(clock: Times) -> Times:
    """Each stamp's date, with Saturday's small hours counted as Friday and Sunday's evening as Monday."""
    days = dates_of(clock)
    shifts: Ints = np.array([0, 0, 0, 0, 0, -1, 1])[weekdays_of(days)]
    return days + shifts

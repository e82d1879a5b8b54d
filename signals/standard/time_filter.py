"""The intraday time filter."""

from typing import Annotated

import numpy as np
from pydantic import Field

from btwizard import Bar, History, Needs, Scores, Signal, WizardError, setting, settings
from btwizard.arrays import Bools, Times

ANY = -1
_THURSDAY = 4
"""The weekday of 1970-01-01."""
Day = Annotated[int, Field(ge=0, le=6)]
Hour = Annotated[int, Field(ge=0, le=23)]
Minute = Annotated[int, Field(ge=0, le=59)]


class TimeFilter(Signal):
    """Intraday time filter: no score, but a veto when the next bar opens at an unwanted time."""

    class Settings(settings.Settings):
        good_day: int = setting(
            ANY, "Trade on this weekday only, 0 being Sunday; -1: any", ge=ANY, le=6, search=(-1, 5, 1)
        )
        good_hour: int = setting(ANY, "Trade in this hour only; -1: any", ge=ANY, le=23, search=(-1, 23, 1))
        good_minute: int = setting(ANY, "Trade in this minute of the hour only; -1: any", ge=ANY, le=59)
        bad_days: tuple[Day, ...] = setting((), "Weekdays not to trade on, 0 being Sunday")
        bad_hours: tuple[Hour, ...] = setting((), "Hours not to trade in")
        bad_minutes: tuple[Minute, ...] = setting((), "Minutes of the hour not to trade in")
        bad_days_mask: int = setting(0, "More bad days, as a bit mask", ge=0, lt=2**7, search=(0, 62, 2))
        bad_hours_mask: int = setting(0, "More bad hours, as a bit mask", ge=0, lt=2**24)
        bad_minutes_mask: int = setting(0, "More bad minutes, as a bit mask", ge=0, lt=2**60)

    def start(self) -> None:
        self._forbidden = False

    def needs(self) -> Needs:
        return Needs(next_time=True)

    def update(self, bar: Bar) -> None:
        self._judge(None if bar.next_time is None else np.array([bar.next_time], "datetime64[s]"))

    def score_history(self, history: History) -> Scores:
        vetoes = self._judge(history.next_time)
        return Scores(np.zeros(len(history)), np.zeros(len(history)), vetoes if vetoes.any() else None)

    def _judge(self, times: Times | None) -> Bools:
        """The orders decided at a close are sent as the next bar opens, so that is the time that counts."""
        if times is None:
            raise WizardError("The time filter needs each bar's next_time: when the next bar opens.")
        given, minutes = self.settings, times.astype("datetime64[m]").astype(np.int64)
        vetoes: Bools = (
            _forbidden(7, given.good_day, given.bad_days, given.bad_days_mask)[
                (minutes // 1440 + _THURSDAY) % 7
            ]
            | _forbidden(24, given.good_hour, given.bad_hours, given.bad_hours_mask)[minutes // 60 % 24]
            | _forbidden(60, given.good_minute, given.bad_minutes, given.bad_minutes_mask)[minutes % 60]
        )
        self._forbidden = bool(vetoes[-1:].any())
        return vetoes

    def long_condition(self) -> float:
        return 0.0

    def short_condition(self) -> float:
        return 0.0

    def veto(self) -> bool:
        return self._forbidden


def _forbidden(count: int, good: int, bad: tuple[int, ...], bad_mask: int) -> Bools:
    """For each of so many days, hours or minutes."""
    return np.array(
        [good not in (ANY, now) or now in bad or bool(bad_mask >> now & 1) for now in range(count)]
    )

"""The intraday time filter."""

from typing import Any

from pydantic import ValidationInfo, field_validator

from btwizard import settings
from btwizard.errors import WizardError
from btwizard.settings import setting
from btwizard.signal.contract import Bar, Needs, Signal

ANY = -1
_COUNTS = {"bad_days": 7, "bad_hours": 24, "bad_minutes": 60}


class TimeFilter(Signal):
    """Intraday time filter: no score, but a veto when the next bar opens at an unwanted time."""

    class Settings(settings.Settings):
        good_hour: int = setting(ANY, "Trade in this hour only; -1: any", ge=ANY, le=23, search=(-1, 23, 1))
        bad_hours: int = setting(0, "Hours not to trade in: a list, or a bit mask", ge=0, lt=2**24)
        good_day: int = setting(
            ANY, "Trade on this weekday only, 0 being Sunday; -1: any", ge=ANY, le=6, search=(-1, 5, 1)
        )
        bad_days: int = setting(
            0, "Weekdays not to trade on: a list, or a bit mask", ge=0, lt=2**7, search=(0, 62, 2)
        )
        good_minute: int = setting(ANY, "Trade in this minute of the hour only; -1: any", ge=ANY, le=59)
        bad_minutes: int = setting(0, "Minutes not to trade in: a list, or a bit mask", ge=0, lt=2**60)

        @field_validator(*_COUNTS, mode="before")
        @classmethod
        def _list_as_mask(cls, value: Any, info: ValidationInfo) -> Any:
            if not isinstance(value, list | tuple):
                return value
            count = _COUNTS[info.field_name or ""]
            if not all(type(number) is int and 0 <= number < count for number in value):
                raise ValueError(f"should list whole numbers from 0 to {count - 1}")
            return sum(1 << number for number in set(value))

    def start(self) -> None:
        self._forbidden = False

    def needs(self) -> Needs:
        return Needs(next_time=True)

    def update(self, bar: Bar) -> None:
        # The orders decided at this close are sent as the next bar opens, so that is the time that counts.
        now, given = bar.next_time, self.settings
        if now is None:
            raise WizardError("The time filter needs each bar's next_time: when the next bar opens.")
        self._forbidden = (
            _forbids(now.isoweekday() % 7, given.good_day, given.bad_days)
            or _forbids(now.hour, given.good_hour, given.bad_hours)
            or _forbids(now.minute, given.good_minute, given.bad_minutes)
        )

    def long_condition(self) -> float:
        return 0.0

    def short_condition(self) -> float:
        return 0.0

    def veto(self) -> bool:
        return self._forbidden


def _forbids(now: int, good: int, bad: int) -> bool:
    return good not in (ANY, now) or bool(bad >> now & 1)

"""The intraday time filter."""

from typing import Annotated

from pydantic import Field

from btwizard import Bar, Needs, Signal, WizardError, setting, settings

ANY = -1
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
        # The orders decided at this close are sent as the next bar opens, so that is the time that counts.
        now, given = bar.next_time, self.settings
        if now is None:
            raise WizardError("The time filter needs each bar's next_time: when the next bar opens.")
        self._forbidden = (
            _forbids(now.isoweekday() % 7, given.good_day, given.bad_days, given.bad_days_mask)
            or _forbids(now.hour, given.good_hour, given.bad_hours, given.bad_hours_mask)
            or _forbids(now.minute, given.good_minute, given.bad_minutes, given.bad_minutes_mask)
        )

    def long_condition(self) -> float:
        return 0.0

    def short_condition(self) -> float:
        return 0.0

    def veto(self) -> bool:
        return self._forbidden


def _forbids(now: int, good: int, bad: tuple[int, ...], bad_mask: int) -> bool:
    return good not in (ANY, now) or now in bad or bool(bad_mask >> now & 1)

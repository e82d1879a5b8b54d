"""The exit rules. Their distances are in `orders.unit`."""

import math
from datetime import datetime, timedelta
from typing import Self

import numpy as np
from pydantic import model_validator

import btwizard as bw
from btwizard import ExitRule, Holding, Instrument, WizardError, setting
from btwizard.market.timeframes import DAY, timeframe_name
from btwizard.market.zones import FRIDAY
from btwizard.trading.records import TIME

# On no usual clock has the FX week opened by then.
_SUNDAY_NOON = timedelta(days=6, hours=12)


class BreakEven(ExitRule):
    """Moves the stop to the entry, once a close is far enough in profit."""

    class Settings(bw.Settings):
        after: float = setting(
            ..., "The profit at a close, in orders.unit", gt=0, le=1e6, search=(10, 100, 10)
        )
        lock: float = setting(0, "The profit that the stop keeps, in orders.unit", ge=-1e6, search=(0, 20, 5))

        @model_validator(mode="after")
        def _keep_the_stop_behind(self) -> Self:
            if self.lock >= self.after:
                raise ValueError("lock must be less than after, or the stop would lie beyond the price")
            return self

    def levels(self, holding: Holding) -> tuple[float, float]:
        profit = holding.side * (holding.price - holding.entry) / holding.unit
        if not profit >= self.settings.after * (1 - 1e-9):
            return math.nan, math.nan
        return holding.entry + holding.side * self.settings.lock * holding.unit, math.nan


class TimeExit(ExitRule):
    """Closes a position that has been held for so many closes."""

    reason = TIME

    class Settings(bw.Settings):
        bars: int = setting(..., "Close at the open after so many closes", ge=1, le=10**7, search=(1, 20, 1))

    def share_to_close(self, holding: Holding) -> float:
        return 1.0 if holding.bars_held >= self.settings.bars else 0.0


class PartialClose(ExitRule):
    """A resting order that closes a share of the position at a profit."""

    class Settings(bw.Settings):
        at: float = setting(..., "The profit, in orders.unit", gt=0, le=1e6, search=(10, 100, 10))
        share: float = setting(0.5, "Of the lots that were entered", gt=0, le=1, search=(0.25, 0.75, 0.25))

    def resting_close(self) -> tuple[float, float]:
        return self.settings.at, self.settings.share


class Session(ExitRule):
    """Flat over the weekend, or from an hour of each day. Hours are on the clock of the bars."""

    deadlines_rise = True

    class Settings(bw.Settings):
        weekend: bool = setting(True, "Be flat from friday_hour until the week opens")
        friday_hour: float = setting(20, "When the weekend begins", gt=0, le=24, search=(16, 22, 1))
        hour: float | None = setting(
            None, "Be flat from this hour of every day", ge=0, le=24, search=(12, 23, 1)
        )
        until: float = setting(0, "The hour from which to trade again", ge=0, lt=24, search=(0, 10, 1))

        @model_validator(mode="after")
        def _require_a_time(self) -> Self:
            if self.hour is None and (self.until or not self.weekend):
                raise ValueError("give the hour from which to be flat")
            return self

    def start(self, instrument: Instrument, period: np.timedelta64) -> None:
        if period > DAY or (period == DAY and self.settings.hour is not None):
            needed = "bars finer than a day" if self.settings.hour is not None else "daily or finer bars"
            raise WizardError(f"This session exit needs {needed}, and these are {timeframe_name(period)}.")

    def deadline(self, time: datetime) -> datetime:
        given, midnight = self.settings, time.replace(hour=0, minute=0, second=0)
        deadline = datetime.max
        if given.weekend:
            week = midnight - timedelta(days=time.weekday())
            week += timedelta(days=7 * (time - week >= _SUNDAY_NOON))
            deadline = week + timedelta(days=FRIDAY, hours=given.friday_hour)
        if given.hour is not None:
            opened = midnight + timedelta(hours=given.until)
            opened -= timedelta(days=opened > time)
            deadline = min(deadline, opened + timedelta(hours=(given.hour - given.until) % 24 or 24))
        return deadline

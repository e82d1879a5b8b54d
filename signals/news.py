"""A filter that keeps entries away from the economic calendar's big releases."""

from pathlib import Path
from typing import Any, Literal

import numpy as np

import btwizard as bw
from btwizard import Bar, History, Needs, Scores, Signal, TradedPeriod, WizardError, setting
from btwizard.frames import Frame
from btwizard.market.news import IMPACTS
from btwizard.market.reading.news import read_news
from btwizard.market.source import ZoneName
from btwizard.signal.contract import CLOSE_TIME, NEXT_CLOSE_TIME
from btwizard.signal.news_settings import coverage_note


class NewsFilter(Signal):
    """No entry and no pending order in a bar near a release for either currency. Exits still work."""

    abstains = True

    class Settings(bw.Settings):
        path: Path | Frame = setting(..., "The economic calendar")
        tz: ZoneName = setting(None, "Its time zone, if its stamps name none")
        impact: Literal["high", "medium", "low"] = setting("high", "The least impact that counts")
        before: float = setting(
            30, "The minutes to keep out before a release", ge=0, le=1e5, search=(0, 120, 30)
        )
        after: float = setting(30, "The minutes to keep out after it", ge=0, le=1e5, search=(0, 120, 30))

    def start(self) -> None:
        self._calendar = read_news([self.settings.path], self.settings.tz)
        if not self._calendar.is_release.any():
            raise WizardError(
                f"{self.settings.path} is no calendar: it needs the columns currency and impact."
            )
        self._releases = self._calendar.about(self.context.instrument)
        self._counted = (self._releases.impact >= IMPACTS.index(self.settings.impact)).astype(float)
        self._paused, self._known_until = False, np.inf

    def needs(self) -> Needs:
        return Needs(close_times=True)

    def expect_period(self, period: TradedPeriod) -> str | None:
        if period.zone_doubt:
            raise WizardError("it must know when each bar closes. Give the prices' time zone with --tz.")
        self._known_until = period.close_times.astype(float).max(initial=0)
        note = coverage_note(self._calendar, period, "the calendar")
        if not self._counted.any():
            return f"the calendar has no release of {self.settings.impact} impact for this symbol."
        return note

    def update(self, bar: Bar) -> None:
        # The bar after the known ones is that of `next`, whose orders will really be sent.
        ends = self._calendar.known[-1]
        if bar.series[CLOSE_TIME] > max(self._known_until, ends.astype(float)):
            raise WizardError(
                f"its calendar ends at {ends} UTC, so it can't tell what is to come. Update it."
            )
        self._paused = bool(self._is_near(bar.series))

    def score_history(self, history: History) -> Scores:
        paused = self._is_near(history.series)
        self._paused = bool(paused[-1]) if len(history) else self._paused
        return Scores(np.zeros(len(history)), np.zeros(len(history)), pause=paused)

    def _is_near(self, times: Any) -> Any:
        """Whether a release's window touches the next bar."""
        start, end = (
            times[CLOSE_TIME] - 60 * self.settings.after,
            times[NEXT_CLOSE_TIME] + 60 * self.settings.before,
        )
        return self._releases.weight_within(self._counted, start, end) > 0

    def long_condition(self) -> float:
        return 0.0

    def short_condition(self) -> float:
        return 0.0

    def pauses_entries(self) -> bool:
        return self._paused

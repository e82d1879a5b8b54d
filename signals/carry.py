"""The carry trade: hold the currency that pays more interest."""

from collections.abc import Mapping
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import model_validator

import btwizard as bw
from btwizard import Bar, History, Needs, Scores, SideSeries, Signal, WizardError, setting
from btwizard.arrays import Floats, Times
from btwizard.frames import Frame
from btwizard.market.policy_rates import has_rates, rate_as_known
from btwizard.market.zones import dates_of


class Carry(Signal):
    """Long if the base currency's interest rate is the higher one, by the rates that were known then."""

    class Settings(bw.Settings):
        full_at: float = setting(
            2, "The difference, in points a year, that scores 100", gt=0, le=1000, search=(1, 5, 1)
        )
        base_rates: Path | Frame | None = setting(None, "A file of its rates; unset: the central bank's")
        quote_rates: Path | Frame | None = setting(None, "The same for the quote currency")

        @model_validator(mode="after")
        def _refuse_one_file(self) -> Self:
            if (self.base_rates is None) != (self.quote_rates is None):
                raise ValueError("give base_rates and quote_rates together")
            return self

    def start(self) -> None:
        instrument, self._net = self.context.instrument, 0.0
        self._currencies = {"base_rates": instrument.base, "quote_rates": instrument.quote}
        for code in self._currencies.values() if self.settings.base_rates is None else ():
            if not has_rates(code):
                raise WizardError(
                    f"No interest rate is built in for {code or instrument.symbol}."
                    " Give carry its base_rates and quote_rates."
                )

    def needs(self) -> Needs:
        given = () if self.settings.base_rates is None else self._currencies
        return Needs(
            series=tuple(
                SideSeries.parse({"name": key, "path": getattr(self.settings, key)}) for key in given
            )
        )

    def update(self, bar: Bar) -> None:
        series = {name: np.array([value]) for name, value in bar.series.items()}
        self._nets(np.array([bar.time], "datetime64[s]"), series)

    def long_condition(self) -> float:
        return max(self._net, 0.0)

    def short_condition(self) -> float:
        return max(-self._net, 0.0)

    def score_history(self, history: History) -> Scores:
        if not len(history):
            return Scores.silent(0)
        nets = self._nets(history.bars.time, history.series)
        return Scores(np.maximum(nets, 0), np.maximum(-nets, 0))

    def _nets(self, times: Times, series: Mapping[str, Floats]) -> Floats:
        base, quote = (
            series[key] if series else rate_as_known(code, dates_of(times))
            for key, code in self._currencies.items()
        )
        nets: Floats = np.nan_to_num(np.clip(100 * (base - quote) / self.settings.full_at, -100, 100))
        self._net = float(nets[-1])
        return nets

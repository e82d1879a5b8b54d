"""Time-series momentum: the sign of a past return."""

import numpy as np

import btwizard as bw
from btwizard import Bar, History, Scores, Signal, setting
from btwizard.arrays import Floats
from btwizard.market.indicators import Shift


class Momentum(Signal):
    """Long if the price is above where it was a period ago, and short if below."""

    prices_only = True

    class Settings(bw.Settings):
        period: int = setting(252, "The bars that the return is over", ge=1, le=100_000, search=(21, 252, 21))

    def start(self) -> None:
        self._earlier, self._sign = Shift(self.settings.period), 0.0

    def warm_up(self) -> int:
        return int(self.settings.period)

    def update(self, bar: Bar) -> None:
        self._signs(np.array([bar.close]))

    def long_condition(self) -> float:
        return 100.0 * (self._sign > 0)

    def short_condition(self) -> float:
        return 100.0 * (self._sign < 0)

    def score_history(self, history: History) -> Scores:
        if not len(history):
            return Scores.silent(0)
        signs = self._signs(history.bars.close)
        return Scores(np.where(signs > 0, 100.0, 0.0), np.where(signs < 0, 100.0, 0.0))

    def _signs(self, closes: Floats) -> Floats:
        signs: Floats = np.sign(closes - self._earlier.update(closes))
        self._sign = float(signs[-1])
        return signs

"""Plug-ins and markets for the search tests. They are importable, so that worker processes find them."""

import os
import sys
from dataclasses import replace

import numpy as np

import btwizard as bw
from btwizard.signal.contract import Scores
from tests.markets import bars_of, fine_walk

BARS = bars_of(fine_walk(400, 30, 3))
THRESHOLDS = {"orders.threshold_open": (10, 70, 30)}


class Momentum(bw.Signal):
    """Follows the move of `lag` bars ago, the more strongly the larger it was."""

    scored = []  # noqa: RUF012

    class Settings(bw.Settings):
        lag: int = bw.setting(1, "Bars ago", ge=1, le=50, search=(1, 3, 1))
        scale: float = bw.setting(0.01, "The move that scores 100", gt=0)

    def start(self):
        self.closes = []

    def update(self, bar):
        self.closes.append(bar.close)

    def long_condition(self):
        return float(np.clip(self._strength(), 0, 100))

    def short_condition(self):
        return float(np.clip(-self._strength(), 0, 100))

    def _strength(self):
        lag = self.settings.lag
        if len(self.closes) <= lag:
            return 0
        return 100 * (self.closes[-lag] / self.closes[-lag - 1] - 1) / self.settings.scale

    def score_history(self, history):
        self.scored.append(self.settings.lag)
        self.closes += history.bars.close.tolist()
        closes = np.array(self.closes)
        moves = np.append(np.zeros(self.settings.lag), closes[1:] / closes[:-1] - 1)[: len(closes)]
        strength = 100 * moves[-len(history) :] / self.settings.scale
        return Scores(np.clip(strength, 0, 100), np.clip(-strength, 0, 100))


class Drifter(bw.Signal):
    """Learns the recent drift, and follows it. It is moved by its seed too."""

    learns = True
    started = []  # noqa: RUF012

    def start(self):
        self.started.append(self.context.seed)
        self.close, self.drift = None, np.random.default_rng(self.context.seed).normal(0, 0.002)

    def update(self, bar):
        if self.close and not self.frozen:
            self.drift += 0.1 * (bar.close / self.close - 1 - self.drift)
        self.close = bar.close

    def long_condition(self):
        return min(100, max(0, self.drift * 50_000))

    def short_condition(self):
        return min(100, max(0, -self.drift * 50_000))


class Impatient(bw.Signal):
    """Reads the account: it buys when flat, and sells what it has held too long."""

    class Settings(bw.Settings):
        patience: int = bw.setting(3, "Bars", ge=1)

    def needs(self):
        return bw.Needs(account=True)

    def update(self, bar):
        self.stale = bar.account.lots > 0 and bar.account.bars_held >= self.settings.patience

    def long_condition(self):
        return 0 if self.stale else 100

    def short_condition(self):
        return 100 if self.stale else 0


class Ladder(bw.MoneyRule):
    """numba can't compile it."""

    def lots(self, entry):
        return self.size_after(entry.losses)

    def size_after(self, losses):
        return 0.1 if losses else 0.2


class AwkwardError(Exception):
    """It can't be unpickled, which hangs backtrader's own pool."""

    def __init__(self, first, second):
        super().__init__(f"{first} {second}")


class Raising(bw.WizardStrategy):
    def start(self):
        if self.p.spec.orders.threshold_open == 40:
            self.fail()
        super().start()

    def fail(self):
        raise AwkwardError("no", "luck")


class Exiting(Raising):
    def fail(self):
        sys.exit(3)


class Dying(Raising):
    def fail(self):
        os._exit(7)


def options(bars=BARS, **more):
    return {"signals": bw.compose(m=Momentum), "data": bars, **more}


def altered(bars, first_day, seed):
    """The same bars before this day, and others from it on."""
    other = bars_of(fine_walk(len(bars), 30, seed, daily=0.012))
    later = bars.trading_day >= np.datetime64(first_day)
    names = ("open", "high", "low", "close")
    return replace(
        bars, **{name: np.where(later, getattr(other, name), getattr(bars, name)) for name in names}
    )

"""The latest bars and their indicators, in plain Python and full precision.

The formulas are those of `btwizard.market.formulas`. Here they are seeded to have a value from the first
bar and to be exact on flat prices, and their whole state goes into a checkpoint.
"""

from collections import deque
from math import sqrt
from typing import NamedTuple

import numpy as np

from btwizard import Bar, State
from btwizard.market.formulas import cci, ema_factor, ratio, rsi, smoothed, stochastic, true_range

from .constants import HORIZONS

PERIOD = 14
KDJ_PERIOD = 9
KEPT_BARS = max(PERIOD, *HORIZONS) + 1


class Indicators(NamedTuple):
    """One bar's values. The defaults are those of prices that have never moved."""

    gain: float = 0.0
    loss: float = 0.0
    rsi: float = 50.0
    cci: float = 0.0
    atr: float = 0.0
    fast_gap: float = 0.0
    """EMA(7) less the close. Kept as a gap, it is exact on flat prices."""
    slow_gap: float = 0.0
    macd: float = 0.0
    macd_signal: float = 0.0
    kdj_raw: float = 50.0
    k: float = 50.0
    d: float = 50.0
    stochastic: float = 50.0
    z_score: float = 0.0


class IndicatorWindow:
    """Before its first bar, the price is taken to have stood at that bar's close."""

    def __init__(self) -> None:
        self.bars_seen = 0
        self.highs, self.lows, self.closes = (deque([0.0] * KEPT_BARS, KEPT_BARS) for _ in range(3))
        self.before = self.now = Indicators()

    def update(self, bar: Bar) -> None:
        for prices, price in ((self.highs, bar.high), (self.lows, bar.low), (self.closes, bar.close)):
            if not self.bars_seen:
                prices.extend([bar.close] * KEPT_BARS)
            prices.append(price)
        self.bars_seen += 1
        self.before, self.now = self.now, self._indicators()

    def state(self) -> State:
        return {
            "bars_seen": np.array(self.bars_seen, np.int64),
            "prices": np.array([self.highs, self.lows, self.closes], float),
            "indicators": np.array([self.before, self.now], float),
        }

    def restore(self, state: State) -> None:
        self.bars_seen = int(state["bars_seen"])
        self.highs, self.lows, self.closes = (deque(row, KEPT_BARS) for row in state["prices"].tolist())
        self.before, self.now = (Indicators(*row) for row in state["indicators"].tolist())

    def _indicators(self) -> Indicators:
        last, previous_close = self.now, self.closes[-2]
        highs, lows, closes = (list(prices)[-PERIOD:] for prices in (self.highs, self.lows, self.closes))
        close, change = closes[-1], closes[-1] - previous_close

        # Wilder's smoothing starts as a plain mean, from the second bar.
        share = 1 / min(self.bars_seen - 1, PERIOD) if self.bars_seen > 1 else 0.0
        gain = smoothed(last.gain, max(change, 0), share)
        loss = smoothed(last.loss, max(-change, 0), share)

        # Measured from the close, the newest price is 0, and the old average keeps the rest of the weight.
        fast_gap = smoothed(0.0, last.fast_gap - change, 1 - ema_factor(7))
        slow_gap = smoothed(0.0, last.slow_gap - change, 1 - ema_factor(14))
        macd = fast_gap - slow_gap

        kdj_top, kdj_bottom = max(highs[-KDJ_PERIOD:]), min(lows[-KDJ_PERIOD:])
        kdj_raw = stochastic(close - kdj_bottom, kdj_top - kdj_bottom)
        k = (kdj_raw + last.kdj_raw + self.before.kdj_raw) / 3

        typical = _deviations([sum(prices) / 3 for prices in zip(highs, lows, closes, strict=True)])
        off_mean = _deviations(closes)
        return Indicators(
            gain=gain,
            loss=loss,
            rsi=rsi(gain, gain + loss),
            cci=cci(typical[-1], sum(map(abs, typical)), len(typical)),
            atr=smoothed(last.atr, float(true_range(highs[-1], lows[-1], previous_close)), share),
            fast_gap=fast_gap,
            slow_gap=slow_gap,
            macd=macd,
            macd_signal=smoothed(last.macd_signal, macd, ema_factor(9)),
            kdj_raw=kdj_raw,
            k=k,
            d=(k + last.k + self.before.k) / 3,
            stochastic=stochastic(close - min(lows), max(highs) - min(lows)),
            z_score=ratio(off_mean[-1], sqrt(sum(off * off for off in off_mean) / (PERIOD - 1))),
        )


def _deviations(prices: list[float]) -> list[float]:
    # Measured from the last price, so that equal prices leave no rounding error to be blown up.
    gaps = [price - prices[-1] for price in prices]
    mean = sum(gaps) / len(gaps)
    return [gap - mean for gap in gaps]

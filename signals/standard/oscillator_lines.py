"""Indicators that are drawn in a window of their own, with MetaTrader's definitions."""

from typing import Any

import numpy as np

from btwizard.arrays import Floats
from btwizard.jit.loops import Loop
from btwizard.market.formulas import cci, ratio, rsi, stochastic
from btwizard.market.indicators import (
    AppliedPrice,
    Candles,
    Channel,
    Ema,
    Lookback,
    Shift,
    Sma,
    Smma,
    applied_price,
)

from .price_lines import Line, StackedEma


class Symmetric:
    """The mean of the last four values with weights 1, 2, 2, 1."""

    period = 4

    def __init__(self) -> None:
        self._lookback = Lookback(3)

    def update(self, values: Floats) -> Any:
        known = self._lookback.extend(values)
        return (known[:-3] + 2 * known[1:-2] + 2 * known[2:-1] + values) / 6


class RsiLine(Line):
    def __init__(self, period: int, applied: AppliedPrice) -> None:
        self._gain, self._movement, self._before, self._applied = (
            Smma(period),
            Smma(period),
            Shift(1),
            applied,
        )
        self.wait = period

    def update(self, bars: Candles) -> Any:
        prices = applied_price(self._applied, bars)
        changes = prices - self._before.update(prices)
        return rsi(self._gain.update(np.maximum(changes, 0.0)), self._movement.update(abs(changes)))


class CciLine(Line):
    def __init__(self, period: int, applied: AppliedPrice) -> None:
        self._mean, self._lookback, self._applied = Sma(period), Lookback(period - 1), applied
        self.wait = period - 1

    def update(self, bars: Candles) -> Any:
        prices, period = applied_price(self._applied, bars), self._mean.period
        means, sums = self._mean.update(prices), np.zeros(len(prices))
        _add_deviations(len(prices) * period // 32, self._lookback.extend(prices), means, sums)
        return cci(prices - means, sums, period, prices)


@Loop
def _add_deviations(prices: Floats, means: Floats, sums: Floats) -> None:
    """The rows are the inner loop, so that the processor can take several at a time."""
    for lag in range(len(prices) - len(means) + 1):
        lagged = prices[lag:]
        for row in range(len(means)):
            sums[row] += abs(lagged[row] - means[row])


class DeMarkerLine(Line):
    def __init__(self, period: int) -> None:
        self._up, self._down, self._high, self._low = Sma(period), Sma(period), Shift(1), Shift(1)
        self.wait = period

    def update(self, bars: Candles) -> Any:
        up = self._up.update(np.maximum(bars.high - self._high.update(bars.high), 0.0))
        down = self._down.update(np.maximum(self._low.update(bars.low) - bars.low, 0.0))
        return ratio(up, up + down, bars.close)


class PercentRangeLine(Line):
    """While there is no range, it keeps its last value."""

    def __init__(self, period: int) -> None:
        self._channel, self._depth = Channel(period), 0.5
        self.wait = period - 1

    def update(self, bars: Candles) -> Any:
        top, bottom = self._channel.update(bars.high, bars.low)
        depths = ratio(top - bars.close, top - bottom, bars.close, otherwise=np.inf)
        if (is_flat := depths == np.inf).any():
            latest = np.maximum.accumulate(
                np.where(is_flat | np.isnan(depths), 0, np.arange(1, len(top) + 1))
            )
            depths = np.where(is_flat, np.append(self._depth, depths)[latest], depths)
        self._depth = self._depth if np.isnan(depths[-1]) else depths[-1]
        return -100 * depths


class StochasticLine(Line):
    """Slowed by dividing sums, where most libraries average the ratios."""

    def __init__(self, period: int, slowing: int, closes_only: bool) -> None:
        self._channel, self._height, self._span = Channel(period), Sma(slowing), Sma(slowing)
        self._closes_only = closes_only
        self.wait = period + slowing - 2

    def update(self, bars: Candles) -> Any:
        highs, lows = (bars.close, bars.close) if self._closes_only else (bars.high, bars.low)
        top, bottom = self._channel.update(highs, lows)
        height, span = self._height.update(bars.close - bottom), self._span.update(top - bottom)
        return stochastic(height, span, bars.close, flat=1)


class MacdLine(Line):
    def __init__(self, fast: int, slow: int, applied: AppliedPrice, average: type[Ema | Sma] = Ema) -> None:
        self._fast, self._slow, self._applied = average(fast), average(slow), applied
        self.wait = slow - 1

    def update(self, bars: Candles) -> Any:
        prices = applied_price(self._applied, bars)
        return self._fast.update(prices) - self._slow.update(prices)


class TrixLine(Line):
    """The triple EMA's change over one bar, as a fraction."""

    def __init__(self, period: int, applied: AppliedPrice) -> None:
        self._triple, self._before = StackedEma(period, applied, (0, 0, 1)), Shift(1)
        self.wait = self._triple.wait + 1

    def update(self, bars: Candles) -> Any:
        before = self._before.update(values := self._triple.update(bars))
        return (values - before) / before


class VigorLine(Line):
    def __init__(self, period: int) -> None:
        self._body, self._mean_body = Symmetric(), Sma(period)
        self._range, self._mean_range = Symmetric(), Sma(period)
        self.wait = period + 2

    def update(self, bars: Candles) -> Any:
        body = self._mean_body.update(self._body.update(bars.close - bars.open))
        span = self._mean_range.update(self._range.update(bars.high - bars.low))
        return ratio(body, span, bars.close)


class AwesomeLine(MacdLine):
    def __init__(self) -> None:
        super().__init__(5, 34, "median", Sma)


class AcceleratorLine(Line):
    def __init__(self) -> None:
        self._awesome, self._mean = AwesomeLine(), Sma(5)
        self.wait = self._awesome.wait + 4

    def update(self, bars: Candles) -> Any:
        awesome = self._awesome.update(bars)
        return awesome - self._mean.update(awesome)


class PowerLine(Line):
    """How far the bar's high, or its low, lies above the EMA of closes."""

    def __init__(self, period: int, extreme: AppliedPrice) -> None:
        self._average, self._extreme = Ema(period), extreme
        self.wait = period - 1

    def update(self, bars: Candles) -> Any:
        return applied_price(self._extreme, bars) - self._average.update(bars.close)

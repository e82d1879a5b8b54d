"""Indicators that are drawn over the prices."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from btwizard.arrays import Floats
from btwizard.market.formulas import ema_factor, ratio
from btwizard.market.indicators import (
    AdaptiveAverage,
    AppliedPrice,
    AverageMethod,
    Candles,
    Channel,
    Ema,
    Shift,
    Sma,
    applied_price,
    moving_average,
)


class Line(ABC):
    """An indicator of whole bars. It gives NaN for the first `wait` of them."""

    wait: int

    @abstractmethod
    def update(self, bars: Candles) -> Any:
        """A value for each of the next bars."""


class Shifted(Line):
    def __init__(self, line: Line, bars: int) -> None:
        self._line, self._shift = line, Shift(bars)
        self.wait = line.wait + bars

    def update(self, bars: Candles) -> Floats:
        return self._shift.update(self._line.update(bars))


class PlainAverage(Line):
    def __init__(self, period: int, method: AverageMethod, applied: AppliedPrice) -> None:
        self._average, self._applied = moving_average(method, period), applied
        self.wait = period - 1

    def update(self, bars: Candles) -> Floats:
        return self._average.update(applied_price(self._applied, bars))


class StackedEma(Line):
    """A weighted sum of the price's EMA, that EMA's own EMA, and so on."""

    def __init__(self, period: int, applied: AppliedPrice, weights: tuple[int, ...]) -> None:
        self._layers = [(weight, Ema(period)) for weight in weights]
        self._applied = applied
        self.wait = len(weights) * (period - 1)

    def update(self, bars: Candles) -> Floats:
        values, total = applied_price(self._applied, bars), np.zeros(len(bars.close))
        for weight, average in self._layers:
            values = average.update(values)
            total += weight * values
        return total


class KaufmanAverage(Line):
    """Follows the price quickly when it has travelled straight, and slowly when it has wandered."""

    def __init__(self, period: int, fast: int, slow: int, applied: AppliedPrice) -> None:
        self._fast, self._slow, self._applied = ema_factor(fast), ema_factor(slow), applied
        self._before, self._origin, self._mean_step = Shift(1), Shift(period), Sma(period)
        self._average = AdaptiveAverage()
        self._period = self.wait = period

    def update(self, bars: Candles) -> Floats:
        prices = applied_price(self._applied, bars)
        travelled = self._period * self._mean_step.update(abs(prices - self._before.update(prices)))
        efficiency = ratio(abs(prices - self._origin.update(prices)), travelled, prices)
        return self._average.update(prices, (efficiency * (self._fast - self._slow) + self._slow) ** 2)


class FractalAverage(Line):
    """Ehlers' average, whose speed falls as the fractal dimension of the last two periods rises."""

    def __init__(self, period: int, applied: AppliedPrice) -> None:
        self._channel, self._old_top, self._old_bottom = Channel(period), Shift(period), Shift(period)
        self._applied, self._average = applied, AdaptiveAverage()
        self.wait = 2 * period - 1

    def update(self, bars: Candles) -> Floats:
        prices, (top, bottom) = applied_price(self._applied, bars), self._channel.update(bars.high, bars.low)
        old_top, old_bottom = self._old_top.update(top), self._old_bottom.update(bottom)
        whole = np.maximum(top, old_top) - np.minimum(bottom, old_bottom)
        share = ratio(top - bottom + old_top - old_bottom, whole, prices, otherwise=1)
        # Two flat halves have no dimension. A straight line's, 1, puts the average on the price.
        dimension = np.log2(2 * (share + (share == 0)))
        return self._average.update(prices, np.exp(-4.6 * (dimension - 1)))

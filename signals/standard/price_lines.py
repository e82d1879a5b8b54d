"""Indicators that are drawn over the prices."""

from abc import ABC, abstractmethod
from math import exp, isfinite, isnan, log2, nan

from btwizard import Bar
from btwizard.market import indicators

from .arithmetic import Channel


class Line(ABC):
    """An indicator of whole bars. It gives NaN for the first `wait` of them."""

    wait: int

    @abstractmethod
    def update(self, bar: Bar) -> float: ...


class Shifted(Line):
    def __init__(self, line: Line, bars: int) -> None:
        self._line, self._shift = line, indicators.Shift(bars)
        self.wait = line.wait + bars

    def update(self, bar: Bar) -> float:
        return self._shift.update(self._line.update(bar))


class PlainAverage(Line):
    def __init__(
        self, period: int, method: indicators.AverageMethod, applied: indicators.AppliedPrice
    ) -> None:
        self._average, self._applied = indicators.moving_average(method, period), applied
        self.wait = period - 1

    def update(self, bar: Bar) -> float:
        return self._average.update(indicators.applied_price(self._applied, bar))


class StackedEma(Line):
    """A weighted sum of the price's EMA, that EMA's own EMA, and so on."""

    def __init__(self, period: int, applied: indicators.AppliedPrice, weights: tuple[int, ...]) -> None:
        self._layers = [(weight, indicators.Ema(period)) for weight in weights]
        self._applied = applied
        self.wait = len(weights) * (period - 1)

    def update(self, bar: Bar) -> float:
        value, total = indicators.applied_price(self._applied, bar), 0.0
        for weight, average in self._layers:
            value = average.update(value)
            total += weight * value
        return total


class KaufmanAverage(Line):
    """Follows the price quickly when it has travelled straight, and slowly when it has wandered."""

    def __init__(self, period: int, fast: int, slow: int, applied: indicators.AppliedPrice) -> None:
        self._fast, self._slow, self._applied = (
            indicators.ema_factor(fast),
            indicators.ema_factor(slow),
            applied,
        )
        self._origin, self._mean_step = indicators.Shift(period), indicators.Sma(period)
        self._price = self._value = nan
        self._period = self.wait = period

    def update(self, bar: Bar) -> float:
        before, price = self._price, indicators.applied_price(self._applied, bar)
        self._price = price
        travelled = self._period * self._mean_step.update(abs(price - before))
        net = abs(price - self._origin.update(price))
        if isnan(net):
            self._value = price
            return nan
        efficiency = indicators.ratio(net, travelled, price)
        self._value = indicators.smoothed(
            self._value, price, (efficiency * (self._fast - self._slow) + self._slow) ** 2
        )
        return self._value


class FractalAverage(Line):
    """Ehlers' average, whose speed falls as the fractal dimension of the last two periods rises."""

    def __init__(self, period: int, applied: indicators.AppliedPrice) -> None:
        self._channel, self._old_top, self._old_bottom = (
            Channel(period),
            indicators.Shift(period),
            indicators.Shift(period),
        )
        self._applied = applied
        self._value = nan
        self.wait = 2 * period - 1

    def update(self, bar: Bar) -> float:
        price = indicators.applied_price(self._applied, bar)
        top, bottom = self._channel.update(bar.high, bar.low)
        old_top, old_bottom = self._old_top.update(top), self._old_bottom.update(bottom)
        if isnan(old_top):
            self._value = price
            return nan
        halves = top - bottom + old_top - old_bottom
        whole = max(top, old_top) - min(bottom, old_bottom)
        # Two flat halves have no dimension. A straight line's, 1, puts the average on the price.
        dimension = log2(2 * indicators.ratio(halves, whole, price, otherwise=1) or 2)
        value = indicators.smoothed(self._value, price, exp(-4.6 * (dimension - 1)))
        # The factor is not clamped, as in MetaTrader, so a long string of gaps can overflow.
        self._value = value if isfinite(value) else price
        return self._value

"""Indicators that are drawn in a window of their own, with MetaTrader's definitions."""

from math import isnan, nan

from btwizard import Bar
from btwizard.market import indicators

from .arithmetic import Channel
from .price_lines import Line, StackedEma


class Symmetric:
    """The mean of the last four values with weights 1, 2, 2, 1."""

    period = 4

    def __init__(self) -> None:
        self._earlier = (nan, nan, nan)

    def update(self, value: float) -> float:
        first, second, third = self._earlier
        self._earlier = (second, third, value)
        return (first + 2 * second + 2 * third + value) / 6


class RsiLine(Line):
    def __init__(self, period: int, applied: indicators.AppliedPrice) -> None:
        self._gain, self._movement, self._applied = indicators.Smma(period), indicators.Smma(period), applied
        self._price = nan
        self.wait = period

    def update(self, bar: Bar) -> float:
        before, self._price = self._price, indicators.applied_price(self._applied, bar)
        change = self._price - before
        return indicators.rsi(self._gain.update(max(change, 0.0)), self._movement.update(abs(change)))


class CciLine(Line):
    def __init__(self, period: int, applied: indicators.AppliedPrice) -> None:
        self._mean, self._applied = indicators.Sma(period), applied
        self.wait = period - 1

    def update(self, bar: Bar) -> float:
        price = indicators.applied_price(self._applied, bar)
        mean = self._mean.update(price)
        return nan if isnan(mean) else indicators.cci([value - mean for value in self._mean.window], price)


class DeMarkerLine(Line):
    def __init__(self, period: int) -> None:
        self._up, self._down = indicators.Sma(period), indicators.Sma(period)
        self._high = self._low = nan
        self.wait = period

    def update(self, bar: Bar) -> float:
        up = self._up.update(max(bar.high - self._high, 0.0))
        down = self._down.update(max(self._low - bar.low, 0.0))
        self._high, self._low = bar.high, bar.low
        return indicators.ratio(up, up + down, bar.close)


class PercentRangeLine(Line):
    def __init__(self, period: int) -> None:
        self._channel = Channel(period)
        self._depth = 0.5
        self.wait = period - 1

    def update(self, bar: Bar) -> float:
        top, bottom = self._channel.update(bar.high, bar.low)
        if isnan(top):
            return nan
        self._depth = indicators.ratio(top - bar.close, top - bottom, bar.close, otherwise=self._depth)
        return -100 * self._depth


class StochasticLine(Line):
    """Slowed by dividing sums, where most libraries average the ratios."""

    def __init__(self, period: int, slowing: int, closes_only: bool) -> None:
        self._channel, self._height, self._span = (
            Channel(period),
            indicators.Sma(slowing),
            indicators.Sma(slowing),
        )
        self._closes_only = closes_only
        self.wait = period + slowing - 2

    def update(self, bar: Bar) -> float:
        high, low = (bar.close, bar.close) if self._closes_only else (bar.high, bar.low)
        top, bottom = self._channel.update(high, low)
        height, span = self._height.update(bar.close - bottom), self._span.update(top - bottom)
        return indicators.stochastic(height, span, bar.close, flat=1)


class MacdLine(Line):
    def __init__(
        self,
        fast: int,
        slow: int,
        applied: indicators.AppliedPrice,
        average: type[indicators.Ema | indicators.Sma] = indicators.Ema,
    ) -> None:
        self._fast, self._slow, self._applied = average(fast), average(slow), applied
        self.wait = slow - 1

    def update(self, bar: Bar) -> float:
        price = indicators.applied_price(self._applied, bar)
        return self._fast.update(price) - self._slow.update(price)


class TrixLine(Line):
    """The triple EMA's change over one bar, as a fraction."""

    def __init__(self, period: int, applied: indicators.AppliedPrice) -> None:
        self._triple = StackedEma(period, applied, (0, 0, 1))
        self._value = nan
        self.wait = self._triple.wait + 1

    def update(self, bar: Bar) -> float:
        before, self._value = self._value, self._triple.update(bar)
        return (self._value - before) / before


class VigorLine(Line):
    def __init__(self, period: int) -> None:
        self._body, self._mean_body = Symmetric(), indicators.Sma(period)
        self._range, self._mean_range = Symmetric(), indicators.Sma(period)
        self.wait = period + 2

    def update(self, bar: Bar) -> float:
        body = self._mean_body.update(self._body.update(bar.close - bar.open))
        span = self._mean_range.update(self._range.update(bar.high - bar.low))
        return indicators.ratio(body, span, bar.close)


class AwesomeLine(MacdLine):
    def __init__(self) -> None:
        super().__init__(5, 34, "median", indicators.Sma)


class AcceleratorLine(Line):
    def __init__(self) -> None:
        self._awesome, self._mean = AwesomeLine(), indicators.Sma(5)
        self.wait = self._awesome.wait + 4

    def update(self, bar: Bar) -> float:
        awesome = self._awesome.update(bar)
        return awesome - self._mean.update(awesome)


class PowerLine(Line):
    """How far the bar's high, or its low, lies above the EMA of closes."""

    def __init__(self, period: int, extreme: indicators.AppliedPrice) -> None:
        self._average, self._extreme = indicators.Ema(period), extreme
        self.wait = period - 1

    def update(self, bar: Bar) -> float:
        return indicators.applied_price(self._extreme, bar) - self._average.update(bar.close)

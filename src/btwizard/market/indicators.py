"""Indicators that take one bar at a time, with MetaTrader's definitions. Each gives NaN until it is warm.

The averages pass over NaN, so one can be fed from another that is still warming up. The plain
functions are the formulas alone, for whoever keeps a state of another kind.
"""

from collections import deque
from collections.abc import Callable, Sequence
from math import fsum, isnan, nan
from typing import Literal, Protocol

from btwizard.errors import WizardError

AverageMethod = Literal["sma", "ema", "smma", "lwma"]
AppliedPrice = Literal["close", "open", "high", "low", "median", "typical", "weighted"]

# Far below any tick and far above a float's rounding error, as a share of the price.
NOISE = 1e-12
CCI_SCALE = 0.015


class Ohlc(Protocol):
    @property
    def open(self) -> float: ...
    @property
    def high(self) -> float: ...
    @property
    def low(self) -> float: ...
    @property
    def close(self) -> float: ...


class Average(Protocol):
    def update(self, price: float, /) -> float: ...


_PRICES: dict[AppliedPrice, Callable[[Ohlc], float]] = {
    "close": lambda bar: bar.close,
    "open": lambda bar: bar.open,
    "high": lambda bar: bar.high,
    "low": lambda bar: bar.low,
    "median": lambda bar: (bar.high + bar.low) / 2,
    "typical": lambda bar: (bar.high + bar.low + bar.close) / 3,
    "weighted": lambda bar: (bar.high + bar.low + 2 * bar.close) / 4,
}


def applied_price(kind: AppliedPrice, bar: Ohlc) -> float:
    return _PRICES[kind](bar)


def ema_factor(period: int) -> float:
    """The weight of the newest value in an exponential average."""
    return 2 / (period + 1)


def smoothed(average: float, value: float, share: float, count: int = 1) -> float:
    """A running average, moved `share / count` of the way to a new value."""
    return average + share * (value - average) / count


def ratio(part: float, whole: float, price: float = 0.0, otherwise: float = 0.0) -> float:
    """`part / whole` for distances near `price`, or `otherwise` where `whole` is 0 on paper."""
    return otherwise if whole <= NOISE * abs(price) else part / whole


def rsi(mean_gain: float, mean_movement: float) -> float:
    return 100 * (mean_gain / mean_movement) if mean_movement else 50.0


def cci(deviations: Sequence[float], price: float = 0.0) -> float:
    """From each price of the window less their mean, the newest last."""
    usual = CCI_SCALE * sum(map(abs, deviations)) / len(deviations)
    return ratio(deviations[-1], usual, CCI_SCALE * price)


def stochastic(height: float, span: float, price: float = 0.0, flat: float = 0.5) -> float:
    """The close's height in its range, in percent. In no range at all, its share is `flat`."""
    return 100 * ratio(height, span, price, flat)


def true_range(high: float, low: float, previous_close: float) -> float:
    return max(high, previous_close) - min(low, previous_close)


class Sma:
    """The mean of the last `period` values."""

    def __init__(self, period: int) -> None:
        self.period = period
        self.window = deque([0.0] * period, maxlen=period)
        self.total = 0.0
        self.count = 0

    def update(self, price: float) -> float:
        if isnan(price):
            return nan
        self.total += price - self.window[0]
        self.window.append(price)
        self.count += 1
        if self.count % self.period == 0:
            # Summed afresh once a period, so that rounding errors never pile up.
            self.total = fsum(self.window)
        return self.total / self.period if self.count >= self.period else nan


class Lwma:
    """The mean of the last `period` values with weights 1, 2, ... `period`, the newest heaviest."""

    def __init__(self, period: int) -> None:
        self._plain = Sma(period)
        self._total = 0.0

    def update(self, price: float) -> float:
        if isnan(price):
            return nan
        plain, period = self._plain, self._plain.period
        self._total += period * price - plain.total
        if isnan(plain.update(price)):
            return nan
        if plain.count % period == 0:
            self._total = fsum(weight * value for weight, value in enumerate(plain.window, 1))
        return self._total / (period * (period + 1) / 2)


class Ema:
    """An exponential average. It starts from the first value."""

    def __init__(self, period: int) -> None:
        self._factor = ema_factor(period)
        self._wanted = period
        self._value = nan

    def update(self, price: float) -> float:
        if isnan(price):
            return nan
        self._value = price if isnan(self._value) else smoothed(self._value, price, self._factor)
        self._wanted -= 1
        return self._value if self._wanted <= 0 else nan


class Smma:
    """Wilder's smoothing: the factor 1 / period, starting from the mean of the first `period` values."""

    def __init__(self, period: int) -> None:
        self._period = period
        self._count = 0
        self._value = 0.0

    def update(self, price: float) -> float:
        if isnan(price):
            return nan
        if self._count < self._period:
            self._count += 1
        self._value = smoothed(self._value, price, 1.0, self._count)
        return self._value if self._count == self._period else nan


_AVERAGES: dict[AverageMethod, Callable[[int], Average]] = {
    "sma": Sma,
    "ema": Ema,
    "smma": Smma,
    "lwma": Lwma,
}


def moving_average(method: AverageMethod, period: int) -> Average:
    """An average whose first value comes with its `period`th price."""
    return _AVERAGES[method](period)


class Shift:
    """The value of `bars` updates ago."""

    def __init__(self, bars: int) -> None:
        if bars < 0:
            raise WizardError(f"A shift of {bars} would read bars from the future: use 0 or more.")
        self._values = deque([nan] * bars, maxlen=bars + 1)

    def update(self, value: float) -> float:
        self._values.append(value)
        return self._values[0]


class Atr:
    """Wilder's average true range. The first bar has no true range, so it is warm after `period` more."""

    def __init__(self, period: int = 14) -> None:
        self._average = Smma(period)
        self._close = nan

    def update(self, high: float, low: float, close: float) -> float:
        before, self._close = self._close, close
        return nan if isnan(before) else self._average.update(true_range(high, low, before))


class Sar:
    """Wilder's parabolic stop for the bar just given. It starts short, and a touch does not turn it."""

    def __init__(self, step: float = 0.02, maximum: float = 0.2) -> None:
        self._step, self._maximum = step, maximum
        self._rising = False
        self._speed = step
        self._stop = self._extreme = self._high = self._low = nan

    def update(self, high: float, low: float) -> float:
        last_high, last_low = self._high, self._low
        self._high, self._low = high, low
        if isnan(last_high):
            return nan
        if isnan(self._stop):
            self._stop, self._extreme = max(high, last_high), low
        if low < self._stop if self._rising else high > self._stop:
            self._stop = max(self._extreme, high) if self._rising else min(self._extreme, low)
            self._rising = not self._rising
            self._extreme, self._speed = high if self._rising else low, self._step
        elif high > self._extreme if self._rising else low < self._extreme:
            self._extreme = high if self._rising else low
            self._speed = min(self._speed + self._step, self._maximum)
        stop = self._stop
        moved = stop + self._speed * (self._extreme - stop)
        self._stop = min(moved, low, last_low) if self._rising else max(moved, high, last_high)
        return stop

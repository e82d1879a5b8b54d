"""Indicators with MetaTrader's definitions. Each gives NaN until it is warm.

`update` takes the next values as a column, be that one bar or a whole history, and gives a value for each.
How the bars are cut into columns changes nothing. The averages pass over NaN, so one can be fed from another.
"""

from collections.abc import Callable
from math import isfinite, isnan, nan
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from btwizard.arrays import Floats
from btwizard.errors import WizardError
from btwizard.jit.loops import Loop
from btwizard.market.formulas import ema_factor, smoothed, true_range

AverageMethod = Literal["sma", "ema", "smma", "lwma"]
AppliedPrice = Literal["close", "open", "high", "low", "median", "typical", "weighted"]


class Candles(NamedTuple):
    open: Floats
    high: Floats
    low: Floats
    close: Floats

    @classmethod
    def of(cls, bars: Any, rows: slice = slice(None)) -> "Candles":
        return cls(bars.open[rows], bars.high[rows], bars.low[rows], bars.close[rows])

    @classmethod
    def of_one(cls, bar: Any) -> "Candles":
        return cls(*np.array([[bar.open], [bar.high], [bar.low], [bar.close]], float))


class Average(Protocol):
    def update(self, values: Floats, /) -> Floats: ...


_PRICES: dict[AppliedPrice, Callable[[Candles], Floats]] = {
    "close": lambda bars: bars.close,
    "open": lambda bars: bars.open,
    "high": lambda bars: bars.high,
    "low": lambda bars: bars.low,
    "median": lambda bars: (bars.high + bars.low) / 2,
    "typical": lambda bars: (bars.high + bars.low + bars.close) / 3,
    "weighted": lambda bars: (bars.high + bars.low + 2 * bars.close) / 4,
}


def applied_price(kind: AppliedPrice, bars: Candles) -> Floats:
    return _PRICES[kind](bars)


class Lookback:
    """Puts the `count` values that came before a column in front of it. At first they are `blank`."""

    def __init__(self, count: int, blank: float = nan) -> None:
        self._earlier: Any = np.array([blank]).repeat(count)

    def extend(self, values: Any) -> Any:
        joined = np.concatenate([self._earlier, values])
        self._earlier = joined[len(values) :]
        return joined


class Shift:
    """The value of `bars` bars ago."""

    def __init__(self, bars: int) -> None:
        if bars < 0:
            raise WizardError(f"A shift of {bars} would read bars from the future: use 0 or more.")
        self._lookback = Lookback(bars) if bars else None

    def update(self, values: Floats) -> Floats:
        return self._lookback.extend(values)[: len(values)] if self._lookback else values


class Sma:
    """The mean of the last `period` values."""

    weighted = False

    def __init__(self, period: int) -> None:
        self.period, self._window, self._state = period, np.zeros(period), np.zeros(5)

    def update(self, values: Floats) -> Floats:
        means = np.empty(len(values))
        _window_means(len(values), values, self.weighted, self._window, self._state, means)
        return means


class Lwma(Sma):
    """With weights 1, 2, ... `period`, the newest heaviest."""

    weighted = True


@Loop
def _window_means(values: Floats, weighted: bool, window: Floats, state: Floats, means: Floats) -> None:
    period, count = len(window), int(state[0])
    total, weighted_total, fresh, weighted_fresh = state[1], state[2], state[3], state[4]
    at, weights = count % period, period * (period + 1) / 2 if weighted else float(period)
    for row in range(len(values)):
        value, means[row] = values[row], nan
        if isnan(value):
            continue
        weighted_total += period * value - total
        total += value - window[at]
        window[at], at, count = value, at + 1, count + 1
        fresh, weighted_fresh = fresh + value, weighted_fresh + at * value
        if at == period:
            # Summed afresh once a period, so that rounding errors never pile up.
            total, weighted_total, fresh, weighted_fresh, at = fresh, weighted_fresh, 0.0, 0.0, 0
        if count >= period:
            means[row] = (weighted_total if weighted else total) / weights
    state[0], state[1], state[2], state[3], state[4] = count, total, weighted_total, fresh, weighted_fresh


class Ema:
    """An exponential average. It starts from the first value."""

    def __init__(self, period: int) -> None:
        self._period, self._factor, self._seeds, self._state = period, ema_factor(period), 1, np.zeros(2)

    def update(self, values: Floats) -> Floats:
        averages = np.empty(len(values))
        _smooth(len(values), values, self._period, self._factor, self._seeds, self._state, averages)
        return averages


class Smma(Ema):
    """Wilder's smoothing: the factor 1 / period, starting from the mean of the first `period` values."""

    def __init__(self, period: int) -> None:
        super().__init__(period)
        self._factor, self._seeds = 1 / period, period


@Loop
def _smooth(values: Floats, period: int, factor: float, seeds: int, state: Floats, averages: Floats) -> None:
    average, count = state[0], state[1]
    for row in range(len(values)):
        value, averages[row] = values[row], nan
        if not isnan(value):
            count += 1
            average = smoothed(average, value, 1 / count if count <= seeds else factor)
            averages[row] = average if count >= period else nan
    state[0], state[1] = average, count


class AdaptiveAverage:
    """Each value comes with its own factor. While that is NaN, the average waits at the value."""

    def __init__(self) -> None:
        self._state = np.zeros(1)

    def update(self, values: Floats, factors: Floats) -> Floats:
        averages = np.empty(len(values))
        _adapt(len(values), values, factors, self._state, averages)
        return averages


@Loop
def _adapt(values: Floats, factors: Floats, state: Floats, averages: Floats) -> None:
    average = state[0]
    for row in range(len(values)):
        average = smoothed(average, values[row], factors[row])
        # A factor is not clamped, as in MetaTrader, so a long string of large ones can overflow too.
        if not isfinite(average):
            average = values[row]
        averages[row] = nan if isnan(factors[row]) else average
    state[0] = average


_AVERAGES: dict[AverageMethod, Callable[[int], Average]] = {
    "sma": Sma,
    "ema": Ema,
    "smma": Smma,
    "lwma": Lwma,
}


def moving_average(method: AverageMethod, period: int) -> Average:
    """An average whose first value comes with its `period`th price."""
    return _AVERAGES[method](period)


class Channel:
    """The highest high and the lowest low of the last `period` bars."""

    def __init__(self, period: int) -> None:
        self._period, self._highs, self._lows = period, Lookback(period - 1), Lookback(period - 1)

    def update(self, highs: Floats, lows: Floats) -> tuple[Floats, Floats]:
        top, bottom, span = self._highs.extend(highs), self._lows.extend(lows), 1
        while span < self._period:
            # Two windows that overlap or touch make a longer one.
            step = min(span, self._period - span)
            top, bottom = np.maximum(top[step:], top[:-step]), np.minimum(bottom[step:], bottom[:-step])
            span += step
        return top, bottom


class Atr:
    """Wilder's average true range. The first bar has no true range, so it is warm after `period` more."""

    def __init__(self, period: int = 14) -> None:
        self._average, self._close = Smma(period), Shift(1)

    def update(self, bars: Candles) -> Floats:
        return self._average.update(true_range(bars.high, bars.low, self._close.update(bars.close)))


class Sar:
    """Wilder's parabolic stop for each bar given. It starts short, and a touch does not turn it."""

    def __init__(self, step: float = 0.02, maximum: float = 0.2) -> None:
        self._step, self._maximum, self._highs, self._lows = step, maximum, Lookback(1), Lookback(1)
        self._state = np.array([-1, step, nan, nan])

    def update(self, bars: Candles) -> Floats:
        highs, lows, stops = (
            self._highs.extend(bars.high),
            self._lows.extend(bars.low),
            np.empty(len(bars.low)),
        )
        _follow(len(stops), highs, lows, self._step, self._maximum, self._state, stops)
        return stops


@Loop
def _follow(highs: Floats, lows: Floats, step: float, maximum: float, state: Floats, stops: Floats) -> None:
    rising, speed, stop, extreme = state[0] > 0, state[1], state[2], state[3]
    for row in range(len(stops)):
        last_high, last_low, high, low, stops[row] = highs[row], lows[row], highs[row + 1], lows[row + 1], nan
        if isnan(last_high):
            continue
        if isnan(stop):
            stop, extreme = max(high, last_high), low
        if low < stop if rising else high > stop:
            stop = max(extreme, high) if rising else min(extreme, low)
            rising = not rising
            extreme, speed = high if rising else low, step
        elif high > extreme if rising else low < extreme:
            extreme, speed = high if rising else low, min(speed + step, maximum)
        stops[row], moved = stop, smoothed(stop, extreme, speed)
        stop = min(moved, low, last_low) if rising else max(moved, high, last_high)
    state[0], state[1], state[2], state[3] = 1 if rising else -1, speed, stop, extreme

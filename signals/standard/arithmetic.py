"""Small tools for the lines: a rolling range, and ties that survive floating point."""

from collections import deque
from math import nan

from btwizard.market.indicators import NOISE


def gap(first: float, second: float) -> float:
    """The difference of two prices, and exactly 0 where they are equal on paper."""
    difference = first - second
    return 0.0 if abs(difference) <= NOISE * abs(second) else difference


class Highest:
    """The greatest of the last `period` values."""

    def __init__(self, period: int) -> None:
        self._period = period
        self._count = 0
        self._leaders: deque[tuple[int, float]] = deque()

    def update(self, value: float) -> float:
        leaders = self._leaders
        self._count += 1
        while leaders and leaders[-1][1] <= value:
            leaders.pop()
        leaders.append((self._count, value))
        if leaders[0][0] <= self._count - self._period:
            leaders.popleft()
        return leaders[0][1] if self._count >= self._period else nan


class Channel:
    """The highest high and the lowest low of the last `period` bars."""

    def __init__(self, period: int) -> None:
        self._top, self._bottom = Highest(period), Highest(period)

    def update(self, high: float, low: float) -> tuple[float, float]:
        return self._top.update(high), -self._bottom.update(-low)

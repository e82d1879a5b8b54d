"""What the strategy works out from the bars alone, bar by bar: the ATR, the range and the deadlines."""

import math
from collections import deque
from datetime import datetime

import numpy as np

from btwizard.arrays import Times
from btwizard.market.bars import Bars
from btwizard.market.next_bar import following
from btwizard.trading.plugins import ExitRule

ATR_PERIOD = 14
_EPOCH = datetime(1970, 1, 1)


class Highest:
    """The highest of the last `bars` values. NaN until there are so many."""

    def __init__(self, bars: int) -> None:
        self._bars, self._seen, self._falling = bars, 0, deque[tuple[float, int]]()

    def update(self, value: float) -> float:
        falling, self._seen = self._falling, self._seen + 1
        while falling and falling[-1][0] <= value:
            falling.pop()
        falling.append((value, self._seen))
        if falling[0][1] <= self._seen - self._bars:
            falling.popleft()
        return falling[0][0] if self._seen >= self._bars else math.nan


def next_starts(bars: Bars) -> Times:
    """When each next bar begins to move. With closes alone that is at once, even over a weekend."""
    return bars.time + bars.period if bars.close_only else np.asarray(following(bars).time)


def deadline_at(rule: ExitRule, time: datetime) -> float:
    """As `Readings.deadline` has it."""
    deadline = rule.deadline(time)
    if deadline is None:
        return math.inf
    return (deadline - _EPOCH).total_seconds() if deadline > time else -math.inf

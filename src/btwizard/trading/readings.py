"""What the strategy works out from the bars alone: the deadlines and the rules' readings."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from datetime import datetime
from typing import Any, cast

import numpy as np

from btwizard.arrays import Floats, Times
from btwizard.market.bars import Bars
from btwizard.market.indicators import Candles
from btwizard.market.next_bar import following
from btwizard.market.timeframes import WEEK
from btwizard.signal.contract import History
from btwizard.trading.failures import naming_failures
from btwizard.trading.plugins import ExitRule, deadlines_rise, reads_columns

ATR_PERIOD = 14
_EPOCH = datetime(1970, 1, 1)


def next_starts(bars: Bars) -> Times:
    """When each next bar begins to move. With closes alone that is at once, even over a weekend."""
    return bars.time + bars.period if bars.close_only else np.asarray(following(bars).time)


def readings_of(rule: Any, bars: Bars) -> Floats:
    with naming_failures(rule, "observe"):
        if reads_columns(rule):
            return np.asarray(rule.readings(Candles.of(bars)))
        return np.fromiter(map(rule.observe, History(bars)), float)


def deadlines(rules: Sequence[ExitRule], times: Times) -> Floats:
    """For bars that begin to move at these times, as `Readings.deadline` has them."""
    found = np.full(len(times), math.inf)
    for rule in rules:
        with naming_failures(rule, "deadline"):
            found = np.minimum(found, _deadlines_of(rule, times))
    return np.where(found > times.astype(np.int64), found, -math.inf)


def _deadlines_of(rule: ExitRule, times: Times) -> Floats:
    def seconds(row: int) -> float:
        deadline = rule.deadline(cast(datetime, times.item(row)))
        return math.inf if deadline is None else (deadline - _EPOCH).total_seconds()

    if not deadlines_rise(rule):
        return np.fromiter(map(seconds, range(len(times))), float)
    found, row = np.empty(len(times)), 0
    while row < len(times):
        deadline, limit = seconds(row), int(times.searchsorted(times[row] + WEEK))
        stop = bisect_right(range(len(times)), deadline, row + 1, limit, key=seconds)
        found[row:stop], row = deadline, stop
    return found

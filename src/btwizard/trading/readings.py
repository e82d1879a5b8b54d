"""What the strategy works out from the bars alone: the deadlines and the rules' readings."""

import math
from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import Any

import numpy as np

from btwizard.arrays import Floats, Times
from btwizard.market.bars import Bars
from btwizard.market.indicators import Candles
from btwizard.market.next_bar import following
from btwizard.signal.contract import History
from btwizard.trading.failures import naming_failures
from btwizard.trading.plugins import ExitRule, reads_columns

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
            found = np.minimum(found, np.fromiter(map(partial(_deadline_at, rule), times.tolist()), float))
    return found


def _deadline_at(rule: ExitRule, time: datetime) -> float:
    deadline = rule.deadline(time)
    if deadline is None:
        return math.inf
    return (deadline - _EPOCH).total_seconds() if deadline > time else -math.inf

"""Candle tables, written once for a long and mirrored for a short.

Prices are pips from 1.1000, as seen by a long. With no spread, a short earns the same in the mirror.
"""

from typing import NamedTuple

import numpy as np
import pytest

from btwizard.market.bars import Bars
from btwizard.trading.records import EXIT_REASONS
from tests.markets import candles, outcome_of, spec_of, votes_of

FLAT = (0, 0, 0, 0)
both_sides = pytest.mark.parametrize("side", [1, -1], ids=["long", "short"])


class Trade(NamedTuple):
    entry_bar: int
    entry: float
    exit_bar: int
    exit: float
    reason: str
    side: int = 1


def mirrored(side, rows, **rest):
    seen = [
        (open, high, low, close) if side > 0 else (-open, -low, -high, -close)
        for open, high, low, close in rows
    ]
    return candles([[1.1 + pips / 10_000 for pips in row] for row in seen], **rest)


def hourly(side, rows, first_day):
    daily = mirrored(side, rows)
    times = first_day + np.arange(len(rows)).astype("timedelta64[h]")
    return Bars.of("EURUSD", times, daily.close, daily.open, daily.high, daily.low)


def play(side, rows, vote, veto=None, days=None, **tables):
    bars = mirrored(side, rows, days=days)
    return outcome_of(spec_of(**tables), bars, votes_of(bars, [side * own for own in vote], veto))


def trades_of(side, outcome):
    def pips(ticks):
        return side * (ticks - 110_000) / 10

    return [
        Trade(
            own.entry_row,
            pips(own.entry),
            own.exit_row,
            pips(own.exit),
            EXIT_REASONS[own.reason],
            side * own.side,
        )
        for own in outcome.trades
    ]


def trades(side, rows, vote, **options):
    return trades_of(side, play(side, rows, vote, **options))

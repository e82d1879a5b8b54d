"""Running passes a group at a time, taking turns over short stretches of bars.

A stretch's prices stay in the processor's cache, and its branches in the predictor, from pass to pass.
"""

from typing import Any, NamedTuple

import numpy as np

from btwizard.engines.compiled.loop import Desk, Given, Lane, begin_pass, go_on
from btwizard.engines.compiled.race import Walks
from btwizard.trading.paths import MAX_POINTS
from btwizard.trading.records import Counts, Order, Position, Terms, layout
from btwizard.trading.rule import rule
from btwizard.trading.statistics import Curves, measure

_GROUP, _STRETCH = 16, 256
_MOST_WALKS = 2**17
_SCRATCH_BARS = 160_000
"""Long histories get smaller groups, which keeps a thread's memory near 30 MB."""


class Market(NamedTuple):
    terms: Terms
    carefree: Terms
    """The same with no stop-out."""
    periods: Any
    legs: Any
    bars_per_year: float


class PassResults(NamedTuple):
    statistics: Any
    """A row a pass, with the columns of `Statistics`."""
    blocks: Any
    """A row a pass: the sums of its bar returns in `BLOCKS` stretches, then the sums of their squares."""


class Inputs(NamedTuple):
    """What passes choose from. Each table has a row for each choice."""

    cues: Any
    atr: Any
    money_settings: Any
    money_readings: Any
    trailing_settings: Any
    trailing_readings: Any


class Picks(NamedTuple):
    """One pass's row in each table of `Inputs`."""

    cues: int
    money: int
    money_reading: int
    trailing: int
    trailing_reading: int


class Scratch(NamedTuple):
    """One thread's working memory, with a row for each pass of a group."""

    desks: Any
    orders: Any
    counts: Any
    trades: Any
    curves: Any
    walks: Walks


def make_scratch(passes: int, bars: int, legs: int) -> Scratch:
    lanes, slots = (
        max(1, min(passes, _GROUP, _SCRATCH_BARS // bars)),
        min(1 << legs.bit_length(), _MOST_WALKS),
    )
    walks = Walks(
        np.full((slots, 3), -1, np.int32), np.empty((slots // 2 + 2) * MAX_POINTS), np.zeros(1, np.int64)
    )
    desks, orders, counts = (np.zeros(lanes, layout(kind)) for kind in (Desk, Order, Counts))
    trades, curves = np.empty((lanes, bars), layout(Position)), np.empty((lanes, 3, bars))
    return Scratch(desks, orders, counts, trades, curves, walks)


@rule
def run_in_groups(
    market: Market,
    plans: Any,
    picks: Any,
    inputs: Inputs,
    lots: Any,
    levels: Any,
    scratch: Scratch,
    swept: PassResults,
) -> None:
    bars, first, careful = len(market.periods), 0, False
    while first < len(plans):
        lanes = min(len(scratch.desks), len(plans) - first)
        for lane in range(lanes):
            begin_pass(market.terms, _lane(scratch, lane))
        for until in range(_STRETCH, bars + _STRETCH, _STRETCH):
            for lane in range(lanes):
                own = picks[first + lane]
                given = Given(
                    market.terms if careful else market.carefree,
                    market.periods,
                    market.legs,
                    scratch.walks,
                    (inputs.money_settings[own.money], lots),
                    (inputs.trailing_settings[own.trailing], levels),
                    inputs.cues[own.cues],
                    inputs.atr,
                    inputs.money_readings[own.money_reading],
                    inputs.trailing_readings[own.trailing_reading],
                )
                go_on(given, plans[first + lane], _lane(scratch, lane), min(until, bars))
        near_stop_out = False
        for lane in range(lanes):
            near_stop_out |= _measure(market, _lane(scratch, lane), swept, first + lane)
        # Watching for a stop-out is slow and seldom needed. A group that came near one is run again.
        first += lanes * (careful or not near_stop_out)
        careful = near_stop_out


@rule
def _lane(scratch: Scratch, lane: int) -> Lane:
    curves = Curves(scratch.curves[lane, 0], scratch.curves[lane, 1], scratch.curves[lane, 2])
    return Lane(
        scratch.desks[lane:], scratch.orders[lane:], scratch.counts[lane:], scratch.trades[lane], curves
    )


@rule
def _measure(market: Market, lane: Lane, swept: PassResults, number: int) -> bool:
    """Write a pass's statistics, and say whether it came near a stop-out."""
    terms, trades = market.terms, lane.trades[: lane.desk[0].closed]
    measured = measure(
        terms.deposit, market.bars_per_year, lane.curves, trades, lane.counts[0], swept.blocks[number]
    )
    for column in range(len(measured)):
        swept.statistics[number, column] = measured[column]
    return measured.lowest_margin_level_percent < 100 * terms.stop_out + 1

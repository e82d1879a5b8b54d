"""The sweep's driver of the machine. Passes run a group at a time, taking turns over short stretches of bars.

A stretch's prices stay in the processor's cache, and its branches in the predictor, from pass to pass.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64

from btwizard.engines.compiled.machine import BLANK_ORDER, CompiledMachine, Prices, Workspace
from btwizard.engines.compiled.memory import copy_into, local_copy, view
from btwizard.engines.compiled.walks import Walks, make_walks
from btwizard.trading.advance import advance
from btwizard.trading.decide import decide
from btwizard.trading.records import Position, Readings, layout
from btwizard.trading.rule import rule
from btwizard.trading.statistics import measure
from btwizard.trading.totals import BLOCKS, Curves, add_bars, add_trade, block_start

_GROUP, _STRETCH = 64, 256


class Setup(NamedTuple):
    """What all passes share."""

    start: Any
    """From `start_state`."""
    prices: Prices
    without_stop_out: Prices
    bars_per_year: float


class PassResults(NamedTuple):
    statistics: Any
    """A row a pass, with the columns of `Statistics`."""
    blocks: Any
    """A row a pass: the sums of its bar returns in `BLOCKS` stretches, then the sums of their squares."""


class Inputs(NamedTuple):
    """What passes choose from. Votes and readings are shaped (choice, symbol, row).

    A rule that observes nothing has one table of readings for all its choices.
    """

    votes: Any
    atr: Any
    money_settings: Any
    money_readings: Any
    trailing_settings: Any
    trailing_readings: Any


class Picks(NamedTuple):
    """One pass's choice from each table of `Inputs`."""

    votes: int
    money: int
    trailing: int


class Scratch(NamedTuple):
    """One thread's working memory."""

    states: Any
    """One for each pass of a group, and a spare."""
    trades: Any
    """Those of the latest stretch, like `curves`. With room for every bar, they are all kept."""
    curves: Any
    walks: Walks


def make_scratch(setup: Setup, *, keep: bool = False) -> Scratch:
    symbols, rows = setup.prices.bars.shape
    room = rows + _STRETCH if keep else _STRETCH
    trades = np.empty(symbols * (room + 2), layout(Position))
    return Scratch(
        setup.start.repeat(_GROUP + 1), trades, np.empty((3, room)), make_walks(len(setup.prices.legs))
    )


@rule
def run_in_groups(
    setup: Setup,
    plans: Any,
    picks: Any,
    inputs: Inputs,
    lots: Any,
    levels: Any,
    scratch: Scratch,
    results: PassResults,
) -> None:
    rows, first, careful = setup.prices.bars.shape[1], 0, False
    while first < len(plans):
        group = range(first, min(first + _GROUP, len(plans)))
        prices = setup.prices if careful else setup.without_stop_out
        for number in group:
            copy_into(scratch.states[number - first], setup.start[0])
            results.blocks[number].fill(0.0)
        for block in range(BLOCKS):
            start, stop = block_start(block, rows), block_start(block + 1, rows)
            parts = (stop - start) // _STRETCH + 1
            for part in range(parts):
                count = (stop - start + part) // parts
                for number in group:
                    state = scratch.states[number - first]
                    curves = run_stretch(
                        prices, plans[number], picks[number], inputs, lots, levels, scratch, state, count
                    )
                    add_bars(state.totals, curves, results.blocks[number], block)
        near_stop_out = False
        for number in group:
            near_stop_out |= _measure(setup, scratch.states[number - first], results, number)
        # Watching for a stop-out is slow and seldom needed. A group that came near one is run again.
        first += len(group) * (careful or not near_stop_out)
        careful = near_stop_out


@rule
def run_stretch(
    prices: Prices,
    plan: Any,
    picks: Any,
    inputs: Inputs,
    lots: Any,
    levels: Any,
    scratch: Scratch,
    state: Any,
    count: int,
) -> Curves:
    """Take one pass through its next `count` bars."""
    account, plan, keep = local_copy(state.account), local_copy(plan), scratch.curves.shape[1] > _STRETCH
    account.trades *= keep
    first_trade, first_row, rows = account.trades, account.row + 1, scratch.curves
    start = first_row * keep
    curves = Curves(view(rows[0], start, count), view(rows[1], start, count), view(rows[2], start, count))
    draft, spare = local_copy(BLANK_ORDER[0]), scratch.states[_GROUP]
    work = Workspace(prices, scratch.walks, scratch.trades, curves, first_row, draft, spare)
    positions, counts = local_copy(state.positions), local_copy(state.order_counts)
    machine: Any = CompiledMachine(account, positions, counts, local_copy(state.orders), work)
    sizer = inputs.money_settings[picks.money], lots
    trailer = inputs.trailing_settings[picks.trailing], levels
    sizing = inputs.money_readings[min(picks.money, len(inputs.money_readings) - 1)]
    trailing = inputs.trailing_readings[min(picks.trailing, len(inputs.trailing_readings) - 1)]
    votes = inputs.votes[picks.votes]
    for _ in range(count):
        advance(machine)
        for symbol in range(len(positions)):
            book, at = machine.book(symbol), (symbol, uint64(account.row))
            if book.has_new_bar and not book.at_end:
                readings = Readings(inputs.atr[at], sizing[at], trailing[at])
                decide(book, plan, votes[at], readings, sizer, trailer, book)
    copy_into(state.account, account)
    copy_into(state.positions, positions)
    copy_into(state.order_counts, counts)
    copy_into(state.orders, machine.orders)
    totals = local_copy(state.totals)
    for trade in scratch.trades[first_trade : account.trades]:
        add_trade(totals, trade)
    copy_into(state.totals, totals)
    return curves


@rule
def _measure(setup: Setup, state: Any, results: PassResults, number: int) -> bool:
    """Write a pass's statistics, and say whether it came near a stop-out."""
    measured = measure(state.totals, results.blocks[number], state.account, setup.bars_per_year)
    for column in range(len(measured)):
        results.statistics[number, column] = measured[column]
    return bool(measured.lowest_margin_level_percent < 100 * setup.prices.terms[0].stop_out + 1)

"""The sweep's driver of the machine. Passes run a group at a time, taking turns over short stretches of bars.

A stretch's prices stay in the processor's cache, and its branches in the predictor, from pass to pass.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64

from btwizard.engines.compiled.machine import BLANK_ORDER, CompiledMachine, Prices, Workspace
from btwizard.engines.compiled.memory import copy_into, local_copy, view
from btwizard.engines.compiled.rules import CompiledRules, Inputs
from btwizard.engines.compiled.walks import Walks, make_walks
from btwizard.trading.advance import advance
from btwizard.trading.decide import decide, strongest_first
from btwizard.trading.limits import has_caps
from btwizard.trading.records import NO_STOP_OUT, Position, layout
from btwizard.trading.rule import rule
from btwizard.trading.statistics import measure
from btwizard.trading.totals import BLOCKS, Curves, add_bars, add_trade, block_start

_GROUP, _STRETCH, _SHORTEST_STRETCH = 64, 256, 16


class Setup(NamedTuple):
    """What all passes share."""

    start: Any
    """From `start_state`."""
    prices: Prices
    without_stop_out: Prices
    bars_per_year: float
    stretch: int


class PassResults(NamedTuple):
    statistics: Any
    """A row a pass, with the columns of `Statistics`."""
    blocks: Any
    """A row a pass: the sums of its bar returns in `BLOCKS` stretches, then the sums of their squares."""


class Scratch(NamedTuple):
    """One thread's working memory."""

    states: Any
    """One for each pass of a group, and two spares."""
    trades: Any
    """Those of the latest stretch, like `curves`. With room for every bar, they are all kept."""
    curves: Any
    walks: Walks
    turns: Any
    """The order in which the symbols decide, and the `votes` that set it."""
    votes: Any


def stretch_for(symbols: int) -> int:
    return max(_STRETCH // symbols, _SHORTEST_STRETCH)


def make_scratch(setup: Setup, partials: int = 0, *, keep: bool = False) -> Scratch:
    """A position may end in so many `partials`, and a part of it may be closed in each bar."""
    rows, symbols = setup.prices.bars.shape
    room = rows + _STRETCH if keep else _STRETCH
    trades = np.empty(symbols * (room + 2) * (partials + 2), layout(Position))
    states, walks = setup.start.repeat(_GROUP + 2), make_walks(len(setup.prices.legs))
    return Scratch(states, trades, np.empty((3, room)), walks, np.arange(symbols), np.zeros(symbols))


@rule
def run_in_groups(
    setup: Setup, plans: Any, picks: Any, inputs: Inputs, scratch: Scratch, results: PassResults
) -> None:
    """`plans` and `picks` are shaped (pass, symbol)."""
    rows, first, careful = len(setup.prices.bars), 0, False
    while first < len(plans):
        group = range(first, min(first + _GROUP, len(plans)))
        prices = setup.prices if careful else setup.without_stop_out
        for number in group:
            copy_into(scratch.states[number - first], setup.start[0])
            results.blocks[number].fill(0.0)
        for block in range(BLOCKS):
            start, stop = block_start(block, rows), block_start(block + 1, rows)
            parts = (stop - start) // setup.stretch + 1
            for part in range(parts):
                count = (stop - start + part) // parts
                for number in group:
                    state = scratch.states[number - first]
                    curves = run_stretch(prices, plans[number], picks[number], inputs, scratch, state, count)
                    add_bars(state.totals, curves, results.blocks[number], block)
        near_stop_out = False
        for number in group:
            near_stop_out |= _measure(setup, scratch.states[number - first], results, number)
        # Watching for a stop-out is slow and seldom needed. A group that came near one is run again.
        is_watched = prices.terms[0].stop_out != NO_STOP_OUT
        first += len(group) * (is_watched or not near_stop_out)
        careful = near_stop_out


@rule
def run_stretch(
    prices: Prices, plans: Any, picks: Any, inputs: Inputs, scratch: Scratch, state: Any, count: int
) -> Curves:
    """Take one pass through its next `count` bars. A lone symbol's state is kept in registers."""
    alone, room = len(state.positions) == 1, len(state.orders) // len(state.positions)
    symbols, keep = 1 if alone else len(plans), scratch.curves.shape[1] > _STRETCH
    account, counts, first_plan = local_copy(state.account), local_copy(state.counts), local_copy(plans[0])
    account.trades *= keep
    first_trade, first_row, rows = account.trades, account.row + 1, scratch.curves
    start = first_row * keep
    curves = Curves(view(rows[0], start, count), view(rows[1], start, count), view(rows[2], start, count))
    draft, first_picks = local_copy(BLANK_ORDER[0]), local_copy(picks[0])
    spares = view(scratch.states, _GROUP, 2)
    work = Workspace(
        prices, picks, inputs.partials, scratch.walks, scratch.trades, curves, first_row, draft, spares
    )
    machine: Any = CompiledMachine(
        account,
        counts,
        local_copy(state.positions) if alone else view(state.positions, 0, symbols),
        local_copy(state.states) if alone else view(state.states, 0, symbols),
        local_copy(state.order_counts) if alone else view(state.order_counts, 0, symbols),
        local_copy(state.orders) if alone else view(state.orders, 0, symbols * room),
        local_copy(prices.limits[0]),
        symbols,
        alone,
        room,
        room == 1,
        work,
    )
    for _ in range(count):
        advance(machine)
        row, by_strength = uint64(account.row), not alone and has_caps(machine)
        if by_strength:
            for symbol in range(symbols):
                scratch.votes[symbol] = inputs.votes[picks[symbol].votes, row].vote
            strongest_first(scratch.turns, scratch.votes)
        for turn in range(symbols):
            symbol = scratch.turns[turn] if by_strength else turn
            book = machine.book(symbol)
            if book.has_new_bar and not book.at_end:
                plan = first_plan if alone else plans[uint64(symbol)]
                chosen = first_picks if alone else picks[uint64(symbol)]
                rules = CompiledRules(inputs, chosen, account.row)
                decide(machine, book, plan, inputs.votes[uint64(chosen.votes), row], rules, book)
    copy_into(state.account, account)
    copy_into(state.counts, counts)
    if alone:
        copy_into(state.positions, machine.positions)
        copy_into(state.states, machine.states)
        copy_into(state.order_counts, machine.order_counts)
        copy_into(state.orders, machine.orders)
    totals = local_copy(state.totals)
    for trade in scratch.trades[first_trade : account.trades]:
        add_trade(totals, trade)
    copy_into(state.totals, totals)
    return curves


@rule
def _measure(setup: Setup, state: Any, results: PassResults, number: int) -> bool:
    """Write a pass's statistics, and say whether it came near a stop-out."""
    measured = measure(state.totals, results.blocks[number], state.counts, setup.bars_per_year)
    for column in range(len(measured)):
        results.statistics[number, column] = measured[column]
    return bool(measured.lowest_margin_level_percent < 100 * setup.prices.terms[0].stop_out + 1)

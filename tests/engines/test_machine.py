"""The compiled machine equals the Python one with several symbols, and with a full table of orders."""

import math
from copy import deepcopy
from dataclasses import astuple, replace

import numba
import numpy as np
import pytest

from btwizard.engines.compiled.compiling import register, register_rules
from btwizard.engines.compiled.kernel import kernel
from btwizard.engines.compiled.machine import BLANK_ORDER, CompiledMachine, Prices, Workspace, start_state
from btwizard.engines.compiled.memory import local_copy
from btwizard.engines.compiled.passes import Inputs, PassResults, Picks, Setup, make_scratch
from btwizard.engines.compiled.plugins import compiled_method, settings_table
from btwizard.trading.advance import advance
from btwizard.trading.commands import Cancel, Close, Place, apply
from btwizard.trading.machine import Machine
from btwizard.trading.records import (
    LIMIT,
    MARKET,
    SIGNAL,
    STOP,
    STOP_OUT,
    BarVote,
    Order,
    Plan,
    Terms,
    layout,
)
from btwizard.trading.statistics import Statistics, measure
from btwizard.trading.totals import BLOCKS, Curves, add_up
from btwizard.trading.trader import Trader
from btwizard.trading.votes import bar_votes
from tests.markets import bars_of, fine_walk, random_votes, spec_of

ROWS, ROOM = 150, 8
SYMBOLS = {"EURUSD": (1.1, 5), "USDJPY": (120.0, 3)}


class Basket:
    """Two symbols on one clock. The second has holidays, and ends first."""

    def __init__(self, seed, **tables):
        self.specs = [spec_of(symbol, **tables) for symbol in SYMBOLS]
        self.rows = [np.arange(ROWS), np.flatnonzero(np.arange(ROWS - 10) % 7 != 3)]
        self.bars = [
            bars_of(fine_walk(ROWS, 30, seed + digits, price, digits=digits, gaps=0.002), symbol)
            for symbol, (price, digits) in SYMBOLS.items()
        ]
        self.priced = [
            spec.venue().price(bars.select(rows))
            for spec, bars, rows in zip(self.specs, self.bars, self.rows, strict=True)
        ]

    def each_row(self, machine):
        """Load each row's bars into a Python machine."""
        books = [machine.add_symbol(priced.terms) for priced in self.priced]
        for row in range(ROWS):
            for book, priced, rows in zip(books, self.priced, self.rows, strict=True):
                book.has_new_bar = False
                if row in rows:
                    book.load_bar(priced, rows.searchsorted(row), at_end=row == rows[-1])
            yield row

    def setup(self, orders):
        bars, legs = np.zeros((2, ROWS), self.priced[0].bars.dtype), 0
        for symbol, (priced, rows) in enumerate(zip(self.priced, self.rows, strict=True)):
            bars[symbol, rows] = priced.bars
            bars["first_leg"][symbol] += legs
            bars["stop_leg"][symbol] += legs
            legs += len(priced.legs)
        prices = Prices(
            np.array([priced.terms for priced in self.priced], layout(Terms)),
            bars,
            np.array([rows[-1] for rows in self.rows]),
            np.concatenate([priced.legs for priced in self.priced]),
        )
        return Setup(start_state(10_000, 2, orders), prices, prices, 260.0)


def assert_same_run(machine, trades, curves):
    expected = np.array([astuple(trade) for trade in machine.ledger.trades], float)
    np.testing.assert_allclose(np.array(trades[: len(expected)].tolist(), float), expected, atol=1e-6)
    ledger = machine.ledger
    np.testing.assert_allclose(curves[:, :ROWS], [ledger.equities, ledger.troughs, ledger.margins], atol=1e-6)


def test_a_sweep_of_two_symbols_shares_one_account_as_python_does():
    stop_outs = 0
    for seed in range(12):
        basket = Basket(
            seed,
            orders={"price_level": [20, 0, -20][seed % 3], "stop_level": 50 * (seed % 2)},
            money={"kind": "fixed_margin", "percent": 45},
            trailing={"kind": "fixed_pips", "stop_level": 40 * (seed % 2)},
            fills={"intrabar": ["walk", "ohlc", "worst", "best"][seed % 4]},
        )
        spec, machine = basket.specs[0], Machine(10_000)
        money, trailing = (rule.build(spec.instrument, None) for rule in (spec.money, spec.trailing))
        trader = Trader(spec.orders, money, trailing)
        votes = np.array([bar_votes(random_votes(bars, seed), spec.orders) for bars in basket.bars])
        for row in basket.each_row(machine):
            advance(machine)
            for book in map(machine.book, range(2)):
                if book.has_new_bar and not book.at_end:
                    for command in trader.decide(book, BarVote(*votes[book.symbol, row].item())):
                        apply(command, book)

        setup, unread = basket.setup(1), np.zeros((1, 2, ROWS))
        inputs = Inputs(
            votes[None], unread[0], settings_table([money]), unread, settings_table([trailing]), unread
        )
        scratch = make_scratch(setup, keep=True)
        results = PassResults(np.empty((1, len(Statistics._fields))), np.empty((1, 2 * BLOCKS)))
        methods = compiled_method(spec.money), compiled_method(spec.trailing)
        plans, picks = np.array([trader.plan], layout(Plan)), np.zeros(1, layout(Picks))
        kernel(symbols=2)(setup, plans, picks, inputs, *methods, scratch, results)

        assert_same_run(machine, scratch.trades, scratch.curves)
        expected = measure(*add_up(machine.ledger, 10_000), machine.account, 260)
        np.testing.assert_allclose(results.statistics[0], expected, atol=1e-6)
        stop_outs += sum(trade.reason == STOP_OUT for trade in machine.ledger.trades)
    assert stop_outs


def random_orders(random, number, close):
    """A bracket, a straddle, a trailing stop or a market order, padded to three."""
    side, lots, gap = random.choice([-1.0, 1.0]), random.choice([0.1, 0.3]), float(random.integers(1, 600))
    entry = Order(side, LIMIT, close - side * gap, lots, expiration=3, number=number)
    exit = Order(-side, STOP, entry.level - side * gap, lots, closing=lots, waits_for=number, group=-number)
    breakout = replace(entry, kind=STOP, level=close + side * gap, stop=gap, take=gap, group=number)
    choices = [
        [entry, replace(exit, number=number + 1), replace(exit, kind=LIMIT, level=close, number=number + 2)],
        [breakout, replace(breakout, side=-side, level=close - side * gap, number=number + 1)],
        [entry, replace(exit, level=-side * math.inf, trail=gap, number=number + 1)],
        [Order(side, MARKET, lots=lots, number=number)],
        [],
    ]
    return [*choices[random.integers(5)], Order(), Order(), Order()][:3]


def step(machine, orders, chances):
    advance(machine)
    for symbol in range(2):
        book = machine.book(symbol)
        if book.has_new_bar and not book.at_end:
            if chances[symbol] < 0.2 and len(book.open_orders()):
                apply(Cancel(book.open_orders()[0]), book)
            if chances[symbol] > 0.8:
                apply(Close(SIGNAL, 0.5 if chances[symbol] < 0.9 else 1.0), book)
            if len(book.open_orders()) <= ROOM - 3:
                for order in orders[symbol]:
                    if order.side:
                        apply(Place(order), book)


@numba.njit(_nrt=False, error_model="numpy")
def compiled_steps(prices, scratch, script, chances):
    state, rows = scratch.states[0], scratch.curves
    curves = Curves(rows[0], rows[1], rows[2])
    draft = local_copy(BLANK_ORDER[0])
    work = Workspace(prices, scratch.walks, scratch.trades, curves, 0, draft, scratch.states[1])
    positions, counts = local_copy(state.positions), local_copy(state.order_counts)
    machine = CompiledMachine(state.account, positions, counts, local_copy(state.orders), work)
    for row in range(ROWS):
        step(machine, script[row], chances[row])


def test_brackets_straddles_trailing_stops_and_partial_closes_compile_to_the_same():
    register_rules()
    register(step)
    for seed in range(16):
        random, machine = np.random.default_rng(seed), Machine(10_000)
        basket = Basket(seed, fills={"intrabar": ["walk", "ohlc", "worst", "best"][seed % 4]})
        setup, chances = basket.setup(ROOM), random.random((ROWS, 2))
        script = [
            [random_orders(random, 1 + 6 * row + 3 * symbol, close) for symbol, close in enumerate(closes)]
            for row, closes in enumerate(setup.prices.bars["close"].T.tolist())
        ]
        records = np.array([[list(map(astuple, orders)) for orders in row] for row in script], layout(Order))
        for row in basket.each_row(machine):
            step(machine, deepcopy(script[row]), chances[row])
        scratch = make_scratch(setup, keep=True)
        compiled_steps(setup.prices, scratch, records, chances)

        assert len(machine.ledger.trades) > 50
        assert_same_run(machine, scratch.trades, scratch.curves)
        assert scratch.states[0]["account"].item() == pytest.approx(astuple(machine.account))

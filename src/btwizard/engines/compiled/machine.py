"""The machine's state as NumPy records, with the fields and methods of `trading/machine.py`.

The numbers of symbols and orders are part of the state's type, so numba compiles the rules for each size, and
with one symbol nothing is left of the loops over symbols.
"""

from dataclasses import astuple
from typing import Any, NamedTuple

import numpy as np
from numpy import uint64

from btwizard.engines.compiled.memory import copy_into, view
from btwizard.engines.compiled.walks import Walks, path_of
from btwizard.trading.commands import Command, apply
from btwizard.trading.records import AccountState, Order, Position, layout
from btwizard.trading.totals import Totals

BLANK_ORDER = np.array([astuple(Order())], layout(Order))


def start_state(deposit: float, symbols: int, orders: int) -> Any:
    """A flat account, with room for so many symbols, and so many orders in each."""
    fields: list[Any] = [
        ("account", layout(AccountState)),
        ("totals", layout(Totals)),
        ("positions", layout(Position), symbols),
        ("order_counts", np.int64, symbols),
        ("orders", layout(Order), symbols * orders),
    ]
    state = np.zeros(1, np.dtype(fields, align=True))
    state["account"] = astuple(AccountState(deposit))
    state["totals"] = astuple(Totals.starting_at(deposit))
    return state


class Prices(NamedTuple):
    """Every symbol on one clock. Where one has no bar, its row has no legs."""

    terms: Any
    bars: Any
    """Shaped (symbol, row)."""
    last_rows: Any
    legs: Any


class Workspace(NamedTuple):
    """What the machine reads and writes, besides its state."""

    prices: Prices
    walks: Walks
    trades: Any
    curves: Any
    first_row: int
    """The row at which `curves` begin."""
    draft: Any
    """An order to fill in."""
    spare: Any
    """A second state, for a book's twin."""


class CompiledMachine(NamedTuple):
    account: Any
    positions: Any
    order_counts: Any
    orders: Any
    work: Workspace

    def book(self, symbol: int) -> "CompiledBook":
        prices, row, room = self.work.prices, self.account.row, len(self.orders) // len(self.positions)
        # An unsigned index spares numba its test for one that counts from the end.
        bar = prices.bars[symbol, uint64(row)]
        return CompiledBook(
            self.account,
            self.positions,
            symbol,
            prices.terms[symbol],
            self.positions[symbol],
            bar,
            has_new_bar=len(self.positions) == 1 or bar.stop_leg > bar.first_leg,
            at_end=row == prices.last_rows[symbol],
            plain=room == 1,
            order_counts=self.order_counts,
            table=view(self.orders, symbol * room, room),
            work=self.work,
        )

    def log_bar(self, equity: float) -> None:
        curves, row = self.work.curves, uint64(self.account.row - self.work.first_row)
        curves.equity[row] = equity
        curves.trough[row], curves.margin[row] = self.account.trough, self.account.margin


class CompiledBook(NamedTuple):
    account: Any
    positions: Any
    symbol: int
    terms: Any
    position: Any
    bar: Any
    has_new_bar: bool
    at_end: bool
    plain: bool
    order_counts: Any
    table: Any
    work: Workspace

    def leg(self, number: int) -> Any:
        return self.work.prices.legs[uint64(number)]

    def path(self, number: int, kind: int) -> Any:
        return path_of(self.work.walks, self.leg(number), number, kind, self.terms.path_seed)

    def open_orders(self) -> Any:
        # The bounds here and below tell the compiler that a table with room for one order has one place.
        return view(self.table, 0, min(self.order_counts[self.symbol], len(self.table)))

    def blank_order(self) -> Any:
        copy_into(self.work.draft, BLANK_ORDER[0])
        return self.work.draft

    def add_order(self, order: Any, is_entry: bool) -> None:
        place = max(0, min(self.order_counts[self.symbol], len(self.table) - 1))
        copy_into(self.table[place], order)
        self.order_counts[self.symbol] = place + 1

    def remove_order(self, index: int, fate: int) -> None:
        for later in range(index + 1, 0 if self.plain else self.order_counts[self.symbol]):
            copy_into(self.table[later - 1], self.table[later])
        self.order_counts[self.symbol] -= 1

    def log_entry(self, order: Any, lots: float, price: float) -> None:
        """The sweep keeps trades alone."""

    def log_trade(self, number: int) -> Any:
        trade = self.work.trades[uint64(self.account.trades)]
        copy_into(trade, self.position)
        return trade

    def twin(self) -> "CompiledBook":
        spare, symbols, room = self.work.spare, len(self.positions), len(self.table)
        copy_into(spare.account, self.account)
        copy_into(spare.positions, self.positions)
        copy_into(spare.order_counts, self.order_counts)
        copy_into(view(spare.orders, self.symbol * room, room), self.table)
        positions, counts = view(spare.positions, 0, symbols), view(spare.order_counts, 0, symbols)
        orders = view(spare.orders, 0, symbols * room)
        return CompiledMachine(spare.account, positions, counts, orders, self.work).book(self.symbol)

    def append(self: Any, command: Command) -> None:
        """The book is its own list of commands. Applying each at once keeps it out of memory."""
        apply(command, self)

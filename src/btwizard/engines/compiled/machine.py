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
from btwizard.trading.totals import Curves, Totals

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


class CompiledMachine(NamedTuple):
    account: Any
    positions: Any
    order_counts: Any
    orders: Any
    prices: Prices
    walks: Walks
    trades: Any
    curves: Curves
    first_row: int
    """The row at which `curves` begin."""
    draft: Any
    spare: Any

    def book(self, symbol: int) -> "CompiledBook":
        # An unsigned index spares numba its test for one that counts from the end.
        prices, row, room = self.prices, self.account.row, len(self.orders) // len(self.positions)
        bar = prices.bars[symbol, uint64(row)]
        return CompiledBook(
            self.account,
            self.positions,
            symbol,
            prices.terms[symbol],
            self.positions[symbol],
            bar,
            len(self.positions) == 1 or bar.stop_leg > bar.first_leg,
            row == prices.last_rows[symbol],
            room == 1,
            self.order_counts,
            self.orders,
            prices.legs,
            self.walks,
            self.trades,
            self.draft,
            self.spare,
        )

    def log_bar(self, equity: float) -> None:
        curves: Any = self.curves
        row = uint64(self.account.row - self.first_row)
        curves.equity[row], curves.trough[row], curves.margin[row] = (
            equity,
            self.account.trough,
            self.account.margin,
        )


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
    orders: Any
    legs: Any
    walks: Walks
    trades: Any
    draft: Any
    spare: Any
    """A second state, for the twin."""

    def leg(self, number: int) -> Any:
        return self.legs[uint64(number)]

    def path(self, number: int, kind: int) -> Any:
        return path_of(self.walks, self.leg(number), number, kind, self.terms.path_seed)

    def open_orders(self) -> Any:
        room = len(self.orders) // len(self.positions)
        return view(self.orders, self.symbol * room, min(self.order_counts[self.symbol], room))

    def blank_order(self) -> Any:
        copy_into(self.draft, BLANK_ORDER[0])
        return self.draft

    def add_order(self, order: Any, is_entry: bool) -> None:
        room = len(self.orders) // len(self.positions)
        # The bounds here and above tell the compiler that a table with room for one order has one place.
        place = max(0, min(self.order_counts[self.symbol], room - 1))
        copy_into(self.orders[self.symbol * room + place], order)
        self.order_counts[self.symbol] = place + 1

    def remove_order(self, index: int, fate: int) -> None:
        orders = self.open_orders()
        for later in range(index + 1, 0 if self.plain else len(orders)):
            copy_into(orders[later - 1], orders[later])
        self.order_counts[self.symbol] -= 1

    def log_entry(self, order: Any, lots: float, price: float) -> None:
        pass

    def log_trade(self, number: int) -> Any:
        trade = self.trades[uint64(self.account.trades)]
        copy_into(trade, self.position)
        return trade

    def twin(self) -> "CompiledBook":
        spare = self.spare
        copy_into(spare.account, self.account)
        copy_into(spare.positions[0], self.position)
        copy_into(spare.order_counts, self.order_counts)
        copy_into(spare.orders, self.orders)
        return CompiledBook(
            spare.account,
            self.positions,
            self.symbol,
            self.terms,
            spare.positions[0],
            self.bar,
            self.has_new_bar,
            self.at_end,
            self.plain,
            view(spare.order_counts, 0, len(self.order_counts)),
            view(spare.orders, 0, len(self.orders)),
            self.legs,
            self.walks,
            self.trades,
            self.draft,
            spare,
        )

    def append(self: Any, command: Command) -> None:
        """The book is its own list of commands. Applying each at once keeps it out of memory."""
        apply(command, self)

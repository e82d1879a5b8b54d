"""What a single pass writes down beyond its trades and its curves. The passes of a search keep none of it."""

from typing import Any, NamedTuple

import numpy as np

from btwizard.jit.rule import rule
from btwizard.trading.records import Order, layout
from btwizard.trading.run_log import WAITING, PlacedOrder


class Logs(NamedTuple):
    kept: bool
    entries: Any
    """By the order's number, less 1."""
    trade_symbols: Any
    levels: Any
    """Shaped (row, symbol, field), like `parts`. `SymbolLog` has the fields."""
    parts: Any


def make_logs(rows: int, symbols: int, most_trades: int) -> Logs:
    """With no rows, none are kept. Room that is never written to takes no memory."""
    entries = np.empty(2 * rows * symbols, layout(PlacedOrder))
    levels, parts = np.zeros((rows, symbols, 2)), np.zeros((rows * (symbols > 1), symbols, 3))
    return Logs(rows > 0, entries, np.empty(most_trades * (rows > 0), np.int64), levels, parts)


@rule
def log_placing(logs: Logs, order: Order, symbol: int, row: int) -> None:
    entry = logs.entries[order.number - 1]
    entry.symbol, entry.side, entry.kind, entry.level = symbol, order.side, order.kind, order.level
    entry.lots, entry.stop, entry.take, entry.placed_row = order.lots, order.stop, order.take, row
    entry.ended_row = entry.fate = WAITING


@rule
def log_ending(logs: Logs, order: Order, fate: int, row: int) -> None:
    """A twin's trial writes here too, but the real book always ends the order later."""
    entry = logs.entries[order.number - 1]
    entry.ended_row, entry.fate = row, fate

"""A bar in which the symbols of a basket may compete for margin, or reach a stop-out or a loss limit.

All open together, and no symbol can lean on what another gains later in the bar. See also `common_fall.py`.
"""

import math

from btwizard.jit.rule import basket_rule, not_inlined, rule
from btwizard.trading.account import focus, mark_to_market, totals, without_position
from btwizard.trading.bar_edges import begin_bar, is_idle
from btwizard.trading.machine import Book, Machine
from btwizard.trading.matching import close_position, exit_if_due, match
from btwizard.trading.orders import cancel_orphans
from btwizard.trading.records import BY_ITSELF, STOP_OUT


@basket_rule
def is_tight(machine: Machine, equity: float, margin: float) -> bool:
    """If not, no symbol's bar can affect another's, and each is played by itself."""
    for symbol in range(machine.symbols):
        book = machine.book(symbol)
        lots = book.position.lots * abs(book.position.side)
        for order in book.open_orders():
            lots += order.lots
        margin += lots * book.bar.stake * book.has_new_bar
    return equity - margin <= max(machine.account.floor, 0.0)


@basket_rule
@not_inlined
def open_together(machine: Machine, equity: float, margin: float) -> float:
    """Jump to every open, close what is due there, then fill the entries. Returns the equity after that."""
    account = machine.account
    for stage in range(3):
        for symbol in range(machine.symbols):
            book = machine.book(symbol)
            book.state.row += book.has_new_bar and stage == 0
            if book.has_new_bar and not is_idle(book):
                focus(book, equity, margin)
                _open_in_stage(book, stage)
                before, (equity, margin) = equity, without_position(book)
                equity, margin = equity + book.position.profit, margin + book.position.margin
                book.log_part(before - equity, book.position.margin)
        if stage == 1 and equity <= account.floor:
            account.halted = account.halted or account.floor_reason
    account.margin = margin
    return equity


@rule
def _open_in_stage(book: Book, stage: int) -> None:
    leg = book.leg(book.bar.first_leg)
    if stage == 0:
        begin_bar(book)
    elif stage == 1:
        exit_if_due(book, leg.open, leg.open_spread)
    else:
        match(book, leg.open, leg.open_spread)
    mark_to_market(book, leg.open, leg.open_spread)


@basket_rule
@not_inlined
def stop_out_at_closes(machine: Machine) -> None:
    """For what the common fall didn't see, such as an entry that only a stop-out made room for."""
    for _ in range(machine.symbols):
        loser, lowest = -1, math.inf
        for symbol in range(machine.symbols):
            book = machine.book(symbol)
            book.state.floor = -math.inf
            if book.position.side and book.has_new_bar and book.position.profit < lowest:
                loser, lowest = symbol, book.position.profit
        equity, margin = totals(machine)
        if loser < 0 or equity > machine.book(0).terms.stop_out * margin:
            return
        book = machine.book(loser)
        position, bar = book.position, book.bar
        focus(book, equity, margin)
        close_position(book, position.lots, bar.close, bar.spread, STOP_OUT, position.stop, BY_ITSELF)
        cancel_orphans(book)
        position.profit = 0.0
        book.log_part(0.0, 0.0)

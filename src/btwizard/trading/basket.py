"""A bar in which the symbols of a basket may compete for margin, or reach a stop-out or a loss limit.

Bars don't tell when each symbol moved. So all open together, and then every position is taken to fall to its
worst price together. No symbol can lean on what another gains later in the bar.
"""

import math

from btwizard.trading import costs, fills
from btwizard.trading.account import focus, mark_to_market, totals, without_position
from btwizard.trading.bar_edges import begin_bar, is_idle
from btwizard.trading.machine import Book, Machine
from btwizard.trading.matching import close_position, exit_if_due, match
from btwizard.trading.orders import cancel_orphans
from btwizard.trading.records import BY_ITSELF, STOP_OUT
from btwizard.trading.rule import basket_rule, rule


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
    account.margin, account.tight = margin, True
    _plan_forced_exits(machine, equity, margin)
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


@rule
def _plan_forced_exits(machine: Machine, equity: float, margin: float) -> None:
    """Give each position the loss at which the common fall ends it, if it does."""
    account, fall, share = machine.account, 0.0, 0.0
    for symbol in range(machine.symbols):
        book = machine.book(symbol)
        book.state.fall, book.state.bearable, book.state.forced_by = _fall(book), math.inf, STOP_OUT
        fall += book.state.fall
    for _ in range(machine.symbols):
        stop_out = machine.book(0).terms.stop_out * margin
        floor = max(stop_out, account.floor)
        if equity - fall > floor:
            return
        share = max(share, (equity - floor) / max(fall, 1e-9))
        loser = _biggest_loser(machine, share)
        if loser < 0:
            return
        book = machine.book(loser)
        book.state.bearable = share * book.state.fall - book.position.gross
        # A stop-out frees the loser's margin, and the rest fall on. A loss limit ends them all.
        if account.floor >= stop_out:
            book.state.forced_by = account.floor_reason
        equity, fall = equity - share * book.state.fall, fall - book.state.fall
        margin -= book.position.margin


@rule
def _fall(book: Book) -> float:
    """What the position loses from the open to the bar's worst price, or to its stop."""
    position = book.position
    if not (position.side and book.has_new_bar):
        return 0.0
    lowest = position.gross
    for number in range(book.bar.first_leg, book.bar.stop_leg):
        worst = costs.cut_off(position, fills.worst_price(position, book.leg(number)), position.stop)
        lowest = min(lowest, costs.floating(book.terms, book.bar, position, worst))
    return position.gross - lowest


@rule
def _biggest_loser(machine: Machine, share: float) -> int:
    """Of the positions that can be closed now, after this share of their falls; -1 if there is none."""
    loser, lowest = -1, math.inf
    for symbol in range(machine.symbols):
        book = machine.book(symbol)
        profit = book.position.profit - share * book.state.fall
        if book.position.side and book.has_new_bar and book.state.bearable == math.inf and profit < lowest:
            loser, lowest = symbol, profit
    return loser


@basket_rule
def stop_out_at_closes(machine: Machine) -> None:
    """For what the plan didn't see: positions that were opened inside the bar."""
    for symbol in range(machine.symbols):
        machine.book(symbol).state.bearable = math.inf
    for _ in range(machine.symbols):
        loser, (equity, margin) = _biggest_loser(machine, 0.0), totals(machine)
        if loser < 0 or equity > machine.book(0).terms.stop_out * margin:
            return
        book = machine.book(loser)
        position, bar = book.position, book.bar
        focus(book, equity, margin)
        close_position(book, position.lots, bar.close, bar.spread, STOP_OUT, position.stop, BY_ITSELF)
        cancel_orphans(book)
        position.profit = 0.0
        book.log_part(0.0, 0.0)

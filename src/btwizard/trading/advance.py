"""The machine's first step: one bar of every symbol, on one clock."""

import math

from btwizard.trading.account import focus, mark_account, mark_to_market, totals, without_position
from btwizard.trading.bar_edges import begin_bar, close_out, is_idle
from btwizard.trading.basket import is_tight, open_together, stop_out_at_closes
from btwizard.trading.limits import enforce_limits, has_limits, set_floor
from btwizard.trading.machine import Book, Machine
from btwizard.trading.moves import play_leg
from btwizard.trading.orders import expire
from btwizard.trading.records import END, SESSION
from btwizard.trading.rule import rule


@rule
def advance(machine: Machine) -> None:
    """A symbol with no new bar is left as it is, so that nothing fills on a stale one."""
    account = machine.account
    account.row += 1
    equity, margin = totals(machine)
    account.trough, account.margin, account.tight = math.inf, margin, False
    if has_limits(machine):
        set_floor(machine, equity)
    if not machine.alone and is_tight(machine, equity, margin):
        equity = open_together(machine, equity, margin)
    trough = equity
    for symbol in range(machine.symbols):
        book = machine.book(symbol)
        book.state.row += book.has_new_bar and not account.tight
        if book.has_new_bar and not is_idle(book):
            trough -= _play_part(book, equity)
    if not machine.alone:
        account.trough, account.margin = trough, max(account.margin, margin)
        if account.tight:
            stop_out_at_closes(machine)
    if has_limits(machine):
        enforce_limits(machine)
    end_bar(machine)


@rule
def _play_part(book: Book, equity: float) -> float:
    """Play one symbol's bar. In a basket, return how far it takes the account below this `equity`."""
    account = book.account
    if not book.alone:
        focus(book, equity, account.margin)
        account.trough = math.inf
    if not account.tight:
        begin_bar(book)
    _move_to_close(book)
    if book.alone:
        return 0.0
    fall = equity - min(account.trough, without_position(book)[0] + book.position.profit)
    book.log_part(fall, account.margin - account.other_margin)
    return fall


@rule
def _move_to_close(book: Book) -> None:
    bar = book.bar
    for number in range(bar.first_leg, bar.stop_leg):
        play_leg(book, number)
        if is_idle(book):
            break
    expire(book, bar.next_time)
    is_due = not book.plain and bar.time + book.terms.period >= book.state.deadline
    if is_due or book.at_end:
        close_out(book, bar.close, bar.spread, SESSION if is_due else END)
    mark_to_market(book, bar.close, bar.spread)


@rule
def end_bar(machine: Machine) -> None:
    account = machine.account
    mark_account(machine)
    account.trough = min(account.trough, account.equity)
    machine.log_bar(account.equity)

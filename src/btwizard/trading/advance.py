"""The machine's first step: one bar of every symbol, on one clock."""

import math

from btwizard.jit.rule import rule
from btwizard.trading.account import focus, mark_account, totals, without_position
from btwizard.trading.bar_edges import begin_bar, is_idle
from btwizard.trading.basket import is_tight, open_together, stop_out_at_closes
from btwizard.trading.common_fall import plan_forced_exits
from btwizard.trading.limits import enforce_limits, has_limits, set_floor
from btwizard.trading.machine import Book, Machine
from btwizard.trading.moves import move_to_close
from btwizard.trading.rehearsal import rehearse


@rule
def advance(machine: Machine) -> None:
    """A symbol with no new bar is left as it is, so that nothing fills on a stale one."""
    account = machine.account
    account.row += 1
    equity, margin = totals(machine) if machine.alone else (account.equity, account.held_margin)
    account.trough, account.margin = math.inf, margin
    if has_limits(machine):
        set_floor(machine, equity)
    tight, breach = not machine.alone and is_tight(machine, equity, margin), 0
    if tight:
        equity = open_together(machine, equity, margin)
        rehearse(machine, equity)
        breach = plan_forced_exits(machine, equity)
    trough, halted = equity, account.halted
    for symbol in range(machine.symbols):
        book = machine.book(symbol)
        book.state.row += book.has_new_bar and not tight
        if book.has_new_bar and not is_idle(book):
            trough -= _play_part(book, equity, tight)
        if tight:
            # The next symbol's bar begins before this one's ended, so it may still enter.
            account.halted = halted
    if not machine.alone:
        account.trough, account.margin = trough, max(account.margin, margin)
    if tight:
        account.halted = halted or breach
        stop_out_at_closes(machine)
    if has_limits(machine):
        enforce_limits(machine)
    end_bar(machine)


@rule
def _play_part(book: Book, equity: float, tight: bool) -> float:
    """Play one symbol's bar. In a basket, return how far it takes the account below this `equity`."""
    account, margin = book.account, book.account.margin
    found = book.state.margin_found if tight else margin
    if not book.alone:
        focus(book, equity, found)
        account.trough, account.margin = math.inf, found
    if not tight:
        begin_bar(book)
    move_to_close(book)
    if book.alone:
        return 0.0
    fall = equity - min(account.trough, without_position(book)[0] + book.position.profit)
    book.log_part(fall, account.margin - account.other_margin)
    account.margin += margin - found
    return fall


@rule
def end_bar(machine: Machine) -> None:
    account = machine.account
    mark_account(machine)
    account.trough = min(account.trough, account.equity)
    machine.log_bar(account.equity)

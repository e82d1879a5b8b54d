"""The machine's first step: one bar of every symbol, on one clock."""

import math

from btwizard.trading.account import mark_to_market, totals
from btwizard.trading.costs import charge_swap
from btwizard.trading.machine import Book, Machine
from btwizard.trading.matching import close_position
from btwizard.trading.moves import play_leg
from btwizard.trading.orders import cancel_orphans, end_order, expire, grow_older
from btwizard.trading.records import BY_ITSELF, CANCELLED, END
from btwizard.trading.rule import rule


@rule
def advance(machine: Machine) -> None:
    """A symbol with no new bar is left as it is, so that nothing fills on a stale one."""
    account = machine.account
    account.row += 1
    account.trough, account.margin = math.inf, totals(account.balance, machine.positions, -1)[1]
    for symbol in range(len(machine.positions)):
        book = machine.book(symbol)
        if book.has_new_bar and not _is_idle(book):
            _play_bar(book)
    end_bar(machine)


@rule
def _is_idle(book: Book) -> bool:
    return not (book.position.side or len(book.open_orders()))


@rule
def _play_bar(book: Book) -> None:
    bar = book.bar
    if book.position.side:
        charge_swap(bar, book.position)
    expire(book, bar.time)
    grow_older(book)
    for number in range(bar.first_leg, bar.stop_leg):
        play_leg(book, number)
        if _is_idle(book):
            break
    expire(book, bar.next_time)
    if book.at_end:
        close_out(book)
    mark_to_market(book)


@rule
def close_out(book: Book) -> None:
    """Close at the last close, and cancel what is left."""
    position = book.position
    if position.side:
        close_position(book, position.lots, book.bar.close, book.bar.spread, END, position.stop, BY_ITSELF)
        cancel_orphans(book)
    position.profit = 0.0
    while len(book.open_orders()):
        end_order(book, 0, CANCELLED, 0.0)


@rule
def end_bar(machine: Machine) -> None:
    account = machine.account
    equity = totals(account.balance, machine.positions, -1)[0]
    account.trough = min(account.trough, equity)
    machine.log_bar(equity)

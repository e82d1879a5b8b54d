"""Equity and margin, over all the symbols of an account."""

import math

from btwizard.jit.rule import extra_rule, rule
from btwizard.trading.costs import floating, open_profit
from btwizard.trading.fills import quote
from btwizard.trading.machine import Book, Machine
from btwizard.trading.records import NO_STOP_OUT, STOP_OUT


@rule
def totals(machine: Machine) -> tuple[float, float]:
    """The equity and the margin, with each symbol as it was last marked."""
    equity, margin = machine.account.balance, 0.0
    for symbol in range(machine.symbols):
        position = machine.book(symbol).position
        equity, margin = equity + position.profit, margin + position.margin
    return equity, margin


@rule
def mark_account(machine: Machine) -> None:
    machine.account.equity, machine.account.held_margin = totals(machine)


@rule
def focus(book: Book, equity: float, margin: float) -> None:
    """Hold the other symbols still, at these totals, while this one is played."""
    account, position = book.account, book.position
    account.other_profit = equity - account.balance - position.profit
    account.other_margin = margin - position.margin


@rule
def without_position(book: Book) -> tuple[float, float]:
    """The equity and the margin."""
    account = book.account
    if book.alone:
        return account.balance, 0.0
    return account.balance + account.other_profit, account.other_margin


@rule
def bearable_loss(book: Book) -> float:
    """The loss from price at which a stop-out or a loss limit ends the position."""
    position, floor = book.position, book.state.floor
    if book.terms.stop_out == NO_STOP_OUT or (not book.alone and floor == -math.inf):
        return math.inf
    if book.alone:
        floor = book.terms.stop_out * position.margin
        floor = floor if book.plain else max(floor, book.account.floor)
    return without_position(book)[0] - position.swap - position.commission - floor


@extra_rule
def forced_reason(book: Book) -> int:
    """Which of the two it is."""
    account = book.account
    if not book.alone:
        return book.state.floor_reason
    return account.floor_reason if account.floor >= book.terms.stop_out * book.position.margin else STOP_OUT


@rule
def equity_at(book: Book, bid: float, spread: float) -> float:
    position, equity = book.position, without_position(book)[0]
    if not position.side:
        return equity
    return equity + open_profit(book.terms, book.bar, position, quote(-position.side, bid, spread))


@rule
def mark_to_market(book: Book, bid: float, spread: float) -> None:
    position = book.position
    position.profit = 0.0
    if position.side:
        position.gross = floating(book.terms, book.bar, position, quote(-position.side, bid, spread))
        position.profit = position.gross - position.swap - position.commission

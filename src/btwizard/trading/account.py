"""Equity and margin, over all the symbols of an account."""

from collections.abc import Sequence

from btwizard.trading.costs import floating, open_profit
from btwizard.trading.fills import quote
from btwizard.trading.machine import Book
from btwizard.trading.records import Position
from btwizard.trading.rule import rule


@rule
def totals(balance: float, positions: Sequence[Position], without: int) -> tuple[float, float]:
    """The equity and the margin at each symbol's last close, leaving out the symbol `without`, or -1."""
    equity, margin = balance, 0.0
    for symbol in range(len(positions)):
        if symbol != without:
            equity, margin = equity + positions[symbol].profit, margin + positions[symbol].margin
    return equity, margin


@rule
def without_position(book: Book) -> tuple[float, float]:
    return totals(book.account.balance, book.positions, book.symbol)


@rule
def cushion(book: Book) -> float:
    """The equity without this symbol, less what the others need to escape a stop-out."""
    equity, margin = without_position(book)
    return equity - book.terms.stop_out * margin if len(book.positions) > 1 else equity


@rule
def equity_at(book: Book, bid: float, spread: float) -> float:
    position, equity = book.position, without_position(book)[0]
    if not position.side:
        return equity
    return equity + open_profit(book.terms, book.bar, position, quote(-position.side, bid, spread))


@rule
def mark_to_market(book: Book) -> None:
    position = book.position
    position.profit = 0.0
    if position.side:
        price = quote(-position.side, book.bar.close, book.bar.spread)
        position.gross = floating(book.terms, book.bar, position, price)
        position.profit = position.gross - position.swap - position.commission

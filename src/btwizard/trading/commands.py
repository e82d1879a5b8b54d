"""What a strategy can ask of the machine, and the step that carries it out."""

from functools import singledispatch
from typing import NamedTuple, Protocol

from btwizard.jit.rule import rule
from btwizard.trading.costs import whole_lots
from btwizard.trading.machine import Book
from btwizard.trading.orders import end_order, opens
from btwizard.trading.records import CANCELLED, MARKET, Order


class Place(NamedTuple):
    order: Order
    """Without a number, it is given one."""


class Cancel(NamedTuple):
    order: Order


class Modify(NamedTuple):
    """Move the position's stop and target, which are in ticks."""

    stop: float
    take: float


class Close(NamedTuple):
    """Close a share of the position at the next open, in place of any share that was asked for before."""

    reason: int
    share: float


Command = Place | Cancel | Modify | Close


class Commands(Protocol):
    """A list will do. The sweep applies each command at once, so `decide` reads nothing that one changes."""

    def append(self, command: Command, /) -> None: ...


@singledispatch
def apply(command: Command, book: Book) -> None:
    raise TypeError(f"{command!r} is not a command.")


@apply.register
@rule
def _place(command: Place, book: Book) -> None:
    order, position, account = command.order, book.position, book.account
    if order.kind == MARKET and not book.plain:
        held = position.side * (position.lots - position.closing)
        for other in book.open_orders():
            held += other.side * other.lots * (other.kind == MARKET)
        order.closing = max(order.closing, min(order.lots, -order.side * held))
    order.number = order.number or account.last_number + 1
    account.last_number = max(account.last_number, order.number)
    book.counts.placed += opens(book, order)
    book.add_order(order, opens(book, order))


@apply.register
@rule
def _cancel(command: Cancel, book: Book) -> None:
    orders = book.open_orders()
    for index in range(len(orders)):
        if orders[index].number == command.order.number:
            end_order(book, index, CANCELLED, 0.0)
            return


@apply.register
@rule
def _modify(command: Modify, book: Book) -> None:
    book.position.stop, book.position.take = command


@apply.register
@rule
def _close(command: Close, book: Book) -> None:
    book.position.closing, book.position.reason = lots_to_close(command, book), command.reason


@rule
def lots_to_close(command: Close, book: Book) -> float:
    """A part is floored to the lot step, and is 0 below the minimum."""
    lots = book.position.lots if book.position.side else 0.0
    return lots if command.share >= 1 else whole_lots(book.terms, command.share * lots)

"""What happens to a symbol as its bar begins, and when it must be left flat."""

from btwizard.jit.rule import rule
from btwizard.trading.costs import charge_swap
from btwizard.trading.machine import Book
from btwizard.trading.matching import close_position
from btwizard.trading.orders import cancel_orphans, end_order, expire, grow_older
from btwizard.trading.records import BY_ITSELF, CANCELLED, SESSION


@rule
def is_idle(book: Book) -> bool:
    return not (book.position.side or len(book.open_orders()))


@rule
def begin_bar(book: Book) -> None:
    bar = book.bar
    if book.position.side:
        charge_swap(bar, book.position)
    expire(book, bar.time)
    grow_older(book)
    # The deadline, or the end of all trading, came on a holiday or in a hole in the data.
    if not book.plain and (book.account.halted or bar.time >= book.state.deadline):
        leg = book.leg(bar.first_leg)
        close_out(book, leg.open, leg.open_spread, book.account.halted or SESSION)


@rule
def close_out(book: Book, bid: float, spread: float, reason: int) -> None:
    """Close at this quote, and cancel what is left."""
    position = book.position
    if position.side:
        close_position(book, position.lots, bid, spread, reason, position.stop, BY_ITSELF)
        cancel_orphans(book)
    position.profit = 0.0
    while len(book.open_orders()):
        end_order(book, 0, CANCELLED, 0.0)

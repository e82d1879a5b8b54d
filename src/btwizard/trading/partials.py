"""The resting orders that close a position in parts."""

from btwizard.jit.rule import rule
from btwizard.trading.costs import whole_lots
from btwizard.trading.machine import Book


@rule
def partial_order(book: Book, number: int) -> tuple[float, float]:
    """Its level and its lots. The share is of all that was entered, and less than the smallest order is 0."""
    position, state, partial = book.position, book.state, book.partials[number]
    distance = max(partial.at * state.unit, 1.0)
    lots = min(whole_lots(book.terms, partial.share * state.entered_lots), position.lots)
    return float(round(position.entry + position.side * distance)), lots


@rule
def has_partial(book: Book) -> bool:
    return not book.plain and book.state.partials_done < len(book.partials) and book.state.unit > 0


@rule
def nearest_target(book: Book) -> float:
    """The position's target, or the level of the next partial close if that comes first."""
    position = book.position
    if not has_partial(book):
        return position.take
    level = partial_order(book, book.state.partials_done)[0]
    return position.side * min(position.side * level, position.side * position.take)

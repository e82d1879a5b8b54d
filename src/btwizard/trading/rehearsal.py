"""Playing copies of a basket's symbols through a bar, to learn the fall and the margin of each."""

import math

from btwizard.jit.rule import basket_rule, not_inlined, rule
from btwizard.trading import costs
from btwizard.trading.account import equity_at, focus, without_position
from btwizard.trading.bar_edges import is_idle
from btwizard.trading.machine import Book, Machine
from btwizard.trading.moves import move_to_close


@basket_rule
@not_inlined
def rehearse(machine: Machine, equity: float) -> None:
    """First each symbol alone. Then those that enter take the margin in turn, the worst entry first.

    Bars don't tell which was reached first. In any fixed order, one symbol would enter only when another
    doesn't, and between related pairs that foretells the rest of the bar.
    """
    margin = machine.account.margin
    for turn in range(2 * machine.symbols):
        is_alone = turn < machine.symbols
        symbol = turn if is_alone else _worst_entry(machine)
        if symbol < 0:
            return
        book = machine.book(symbol)
        added = _play_copy(book, equity, margin)
        if not (is_alone and added):
            book.state.entry_gain, margin = math.inf, margin + added


@rule
def _worst_entry(machine: Machine) -> int:
    """The symbol, or -1 once all have had their turn."""
    worst, lowest = -1, math.inf
    for symbol in range(machine.symbols):
        if machine.book(symbol).state.entry_gain < lowest:
            worst, lowest = symbol, machine.book(symbol).state.entry_gain
    return worst


@rule
def _play_copy(book: Book, equity: float, margin: float) -> float:
    """Play it with no forced exit, and note what happens. Returns the margin that its entries add."""
    state, position, bar = book.state, book.position, book.bar
    state.pace, state.bottom, state.margin_found = 1.0, 0.0, margin
    state.margin_falling = state.margin_after = position.margin
    if is_idle(book) or not book.has_new_bar:
        return 0.0
    lots = position.lots if position.side else book.open_orders()[0].lots
    state.pace = lots * costs.tick_value(book.terms, bar, book.leg(bar.first_leg).open) * bar.usual_range
    twin = book.twin()
    account = twin.account
    account.rehearsing, account.trough, account.margin = True, equity, margin
    focus(twin, equity, margin)
    if_held = equity_at(twin, bar.close, bar.spread)
    move_to_close(twin)
    state.entry_gain = equity_at(twin, bar.close, bar.spread) - if_held
    state.bottom = (equity - account.trough) / state.pace
    state.margin_falling = account.margin - account.other_margin
    is_stopped = not twin.position.side and without_position(twin)[0] <= account.trough + 1e-6
    state.margin_after = 0.0 if is_stopped else state.margin_falling
    return account.margin - margin

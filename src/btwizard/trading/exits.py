"""Managing an open position at a close, by the trailing rule and the exit rules."""

import math
from typing import Protocol

from btwizard.jit.rule import rule
from btwizard.trading.commands import Close, Commands, Modify, lots_to_close
from btwizard.trading.fills import quote
from btwizard.trading.machine import Book
from btwizard.trading.plugins import Entry, Holding
from btwizard.trading.records import FIRST_EXIT, TRAILING, Plan, Readings


class Rules(Protocol):
    """A strategy's plug-ins at one close. A `place` is `MONEY`, `TRAILING`, or from `FIRST_EXIT` on."""

    def readings(self) -> Readings: ...

    def reading_of(self, place: int) -> float: ...

    def lots_for(self, entry: Entry) -> float: ...

    def levels_for(self, place: int, holding: Holding) -> tuple[float, float]: ...

    def share_to_close(self, place: int, holding: Holding) -> float: ...

    def reason_of(self, place: int) -> int: ...


@rule
def manage(book: Book, plan: Plan, rules: Rules, commands: Commands) -> int:
    """Move the levels, or close a part. Returns the reason to close all of the position instead, or 0."""
    position, share, reason = book.position, 0.0, 0
    stop, take = position.stop, position.take
    if plan.trails:
        wanted = rules.levels_for(TRAILING, _holding(book, rules.reading_of(TRAILING)))
        stop, take = _moved(book, (stop, take), wanted, True)
    for place in range(FIRST_EXIT, FIRST_EXIT + (0 if book.plain else plan.exits)):
        holding = _holding(book, rules.reading_of(place))
        stop, take = _moved(book, (stop, take), rules.levels_for(place, holding), False)
        asked = rules.share_to_close(place, holding)
        if asked > share:
            share, reason = min(asked, 1.0), rules.reason_of(place)
    if share == 1:
        return reason
    if stop != position.stop or take != position.take:
        commands.append(Modify(stop, take))
    if share > 0 and lots_to_close(Close(reason, share), book):
        commands.append(Close(reason, share))
    return 0


@rule
def _holding(book: Book, reading: float) -> Holding:
    position, state, bar, tick = book.position, book.state, book.bar, book.terms.tick
    return Holding(
        int(position.side),
        position.entry * tick,
        quote(-position.side, bar.close, bar.spread) * tick,
        position.stop * tick,
        position.take * tick,
        bar.spread * tick,
        book.terms.pip * tick,
        state.row - position.entry_row + 1,
        reading,
        state.unit * tick,
        1.0 if book.plain else min(round(position.lots / state.entered_lots * 1e9) / 1e9, 1.0),
        (bar.next_time // 86_400 + 4) % 7,
        bar.next_time % 86_400 / 3600,
    )


@rule
def _moved(
    book: Book, levels: tuple[float, float], wanted: tuple[float, float], trailing: bool
) -> tuple[float, float]:
    """The stop and the target, in ticks, after a rule has asked for these prices.

    A stop must be tighter than the last, and short of the price. A `trailing` rule's first stop must be
    beyond the entry, and its target moves only with its stop.
    """
    position, side, tick = book.position, book.position.side, book.terms.tick
    price, room = quote(-side, book.bar.close, book.bar.spread), max(1.0, book.terms.stop_distance)
    (stop, take), (wanted_stop, wanted_take) = levels, wanted
    if 0 < wanted_stop < math.inf:
        last, new = (
            position.entry if trailing and math.isinf(stop) else stop,
            float(round(wanted_stop / tick)),
        )
        if side * (new - last) > 0 and side * (price - new) >= room:
            stop = new
        elif trailing:
            return stop, take
    if 0 < wanted_take < math.inf and side * (round(wanted_take / tick) - price) >= room:
        take = float(round(wanted_take / tick))
    return stop, take

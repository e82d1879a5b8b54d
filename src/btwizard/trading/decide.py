"""The machine's second step: what the strategy decides at a symbol's close."""

import math
from collections.abc import Callable
from typing import Any, Protocol

from btwizard.trading import costs
from btwizard.trading.commands import Cancel, Close, Command, Modify, Place
from btwizard.trading.fills import quote
from btwizard.trading.machine import Book
from btwizard.trading.orders import pending_entry
from btwizard.trading.plugins import Entry, Holding
from btwizard.trading.records import FORCED, LIMIT, MARKET, SIGNAL, STOP, BarVote, Order, Plan, Readings
from btwizard.trading.rule import rule
from btwizard.trading.settings import DEFAULT_ATRS, DEFAULT_SPREADS

# What a plug-in's method takes as `self`, and the method.
Sizer = tuple[Any, Callable[[Any, Entry], float]]
Trailer = tuple[Any, Callable[[Any, Holding], tuple[float, float]]]


class Commands(Protocol):
    """A list will do. The sweep applies each command at once, so `decide` reads nothing that one changes."""

    def append(self, command: Command, /) -> None: ...


@rule
def decide(
    book: Book,
    plan: Plan,
    vote: BarVote,
    readings: Readings,
    sizer: Sizer,
    trailer: Trailer,
    commands: Commands,
) -> None:
    position, balance, losses = book.position, book.account.balance, book.account.losses
    if position.side:
        reason = _exit_reason(plan, position.side, position.gross, balance, vote.vote)
        if not reason:
            if plan.trails:
                _trail(book, readings.trailing, trailer, commands)
            return
        commands.append(Close(reason, 1.0))
        # The next entry is sized as if the position had closed at this close.
        balance, losses = balance + position.profit, costs.losing_run(losses, position.gross)
    elif pending_entry(book) >= 0:
        order = book.open_orders()[pending_entry(book)]
        if _votes_against(plan, order.side, vote.vote):
            commands.append(Cancel(order))
        return
    atr = readings.atr / book.terms.tick
    if (vote.vote != 0) & (abs(vote.vote) >= plan.threshold_open) & (not (math.isnan(atr) & reads_atr(plan))):
        order = _draft_entry(book, plan, vote, atr)
        if plan.constant_lots > 0 and math.isnan(vote.size):
            order.lots = plan.constant_lots
        else:
            lots = sizer[1](sizer[0], _entry_to_size(book, order, balance, losses, readings.money))
            lots *= 1.0 if math.isnan(vote.size) else min(vote.size, 1.0)
            order.lots = costs.whole_lots(book.terms, lots)
            book.account.capped += lots >= book.terms.max_lots + book.terms.lot_step
        if order.lots:
            commands.append(Place(order))
        else:
            book.account.refused_size += 1


@rule
def reads_atr(plan: Plan) -> bool:
    return plan.in_atr | math.isnan(plan.stop_level + plan.take_level)


@rule
def _exit_reason(plan: Plan, side: float, gross: float, balance: float, vote: float) -> int:
    """Why the position is to close at the next open; 0 if it stays."""
    if plan.loss_limit > 0 and -100 * gross > balance * plan.loss_limit + 1e-7:
        return FORCED
    return SIGNAL * _votes_against(plan, side, vote)


@rule
def _votes_against(plan: Plan, side: float, vote: float) -> bool:
    return (-side * vote > 0) & (-side * vote >= plan.threshold_close)


@rule
def _draft_entry(book: Book, plan: Plan, vote: BarVote, atr: float) -> Order:
    """The entry that the vote calls for, as yet with no size."""
    unit = atr if plan.in_atr else book.terms.pip
    order, side, bar = book.blank_order(), math.copysign(1.0, vote.vote), book.bar
    order.side, order.expiration, order.calendar = side, plan.expiration, plan.calendar
    order.kind = MARKET if plan.price_level == 0 else LIMIT if plan.price_level > 0 else STOP
    offset = order.kind * _ticks(abs(plan.price_level) * unit)
    order.level = quote(side, bar.close, bar.spread) - side * offset
    order.stop = distance(book, plan.stop_level, unit, atr, vote.stop)
    order.take = distance(book, plan.take_level, unit, atr, vote.take)
    return order


@rule
def distance(book: Book, level: float, unit: float, atr: float, proposed: float) -> float:
    """Of a stop or a target. It is in ticks, like `unit` and `atr`."""
    if proposed > 0:
        return _ticks(proposed / book.terms.tick)
    if level > 0:
        return _ticks(level * unit)
    return math.inf if level == 0 else _ticks(max(DEFAULT_ATRS * atr, DEFAULT_SPREADS * book.bar.spread))


@rule
def _ticks(distance: float) -> float:
    """Floats this large have no fractions, so adding one rounds, and sooner than `round` does."""
    return max(1.0, distance + 2.0**52 - 2.0**52)


@rule
def _entry_to_size(book: Book, order: Order, balance: float, losses: int, reading: float) -> Entry:
    terms, bar, price = book.terms, book.bar, order.level
    return Entry(
        int(order.side),
        price * terms.tick,
        balance,
        costs.lot_value(terms, bar, price),
        costs.margin_for(terms, bar, 1.0, price),
        order.stop * costs.tick_value(terms, bar, price - order.side * min(order.stop, price)),
        losses,
        terms.min_lots,
        terms.lot_step,
        terms.max_lots,
        reading,
    )


@rule
def _trail(book: Book, reading: float, trailer: Trailer, commands: Commands) -> None:
    """Move the stop if the rule's is tighter than the last one, or than the entry, and short of the price."""
    position, side, tick = book.position, book.position.side, book.terms.tick
    price = quote(-side, book.bar.close, book.bar.spread)
    holding = Holding(
        int(side),
        position.entry * tick,
        price * tick,
        position.stop * tick,
        position.take * tick,
        book.bar.spread * tick,
        book.terms.pip * tick,
        book.account.row - position.entry_row + 1,
        reading,
    )
    wanted_stop, wanted_take = trailer[1](trailer[0], holding)
    stop, take, room = position.stop, position.take, max(1.0, book.terms.stop_distance)
    if 0 < wanted_stop < math.inf:
        last = stop if math.isfinite(stop) else position.entry
        stop = float(round(wanted_stop / tick))
        if side * (stop - last) <= 0 or side * (price - stop) < room:
            return
    if 0 < wanted_take < math.inf and side * (round(wanted_take / tick) - price) >= room:
        take = float(round(wanted_take / tick))
    if stop != position.stop or take != position.take:
        commands.append(Modify(stop, take))

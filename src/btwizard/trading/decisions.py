"""What a strategy decides at a bar's close."""

import math
from collections.abc import Callable
from typing import Any

from btwizard.trading.costs import floating, losing_run, lot_value, margin_for, open_profit, tick_value
from btwizard.trading.fills import quote
from btwizard.trading.plugins import Entry, Holding
from btwizard.trading.records import (
    FORCED,
    LIMIT,
    MARKET,
    SIGNAL,
    STOP,
    BarVote,
    Counts,
    Order,
    Plan,
    Position,
    PricedBar,
    Readings,
    Terms,
)
from btwizard.trading.rule import rule

# What a plug-in's method takes as `self`, and the method.
Sizer = tuple[Any, Callable[[Any, Entry], float]]
Trailer = tuple[Any, Callable[[Any, Holding], tuple[float, float]]]


@rule
def opening_side(plan: Plan, vote: float) -> float:
    return math.copysign(1.0, vote) if (vote != 0) & (abs(vote) >= plan.threshold_open) else 0.0


@rule
def votes_against(plan: Plan, side: float, vote: float) -> bool:
    return (-side * vote > 0) & (-side * vote >= plan.threshold_close)


@rule
def closing_reason(
    plan: Plan, terms: Terms, bar: PricedBar, position: Position, balance: float, vote: float
) -> int:
    """Why the position is to close at the next open; 0 if it stays."""
    loss = -floating(terms, bar, position, quote(-position.side, bar.close, bar.spread))
    if plan.loss_limit > 0 and 100 * loss > balance * plan.loss_limit + 1e-7:
        return FORCED
    return SIGNAL * votes_against(plan, position.side, vote)


@rule
def as_if_flat(
    terms: Terms, bar: PricedBar, position: Position, balance: float, losses: int
) -> tuple[float, int]:
    """The balance and the run of losses, if the position closed at this close."""
    price = quote(-position.side, bar.close, bar.spread)
    gross = floating(terms, bar, position, price)
    return balance + open_profit(terms, bar, position, price), losing_run(losses, gross)


@rule
def draft_entry(
    plan: Plan, terms: Terms, bar: PricedBar, cue: BarVote, atr: float, side: float, order: Order
) -> bool:
    """Write the entry's levels into `order`. False while the ATR that they need is still unknown."""
    unit = atr / terms.tick if plan.in_atr else terms.pip
    if math.isnan(unit):
        return False
    order.side, order.age, order.expiration, order.calendar = side, 0, plan.expiration, plan.calendar
    order.kind = MARKET if plan.price_level == 0 else LIMIT if plan.price_level > 0 else STOP
    order.level = quote(side, bar.close, bar.spread) - side * order.kind * _ticks(
        abs(plan.price_level) * unit
    )
    order.stop = _distance(plan.stop_level, unit, cue.stop, terms.tick)
    order.take = _distance(plan.take_level, unit, cue.take, terms.tick)
    return True


@rule
def _distance(level: float, unit: float, proposed: float, tick: float) -> float:
    if proposed > 0:
        return _ticks(proposed / tick)
    return _ticks(level * unit) if level > 0 else math.inf


@rule
def _ticks(distance: float) -> float:
    """Floats this large have no fractions, so adding one rounds, and sooner than `round` does."""
    return max(1.0, distance + 2.0**52 - 2.0**52)


@rule
def size_entry(
    terms: Terms,
    bar: PricedBar,
    order: Order,
    balance: float,
    losses: int,
    reading: float,
    share: float,
    sizer: Sizer,
) -> float:
    price = order.level
    risk = order.stop * tick_value(terms, bar, price - order.side * min(order.stop, price))
    entry = Entry(
        int(order.side),
        price * terms.tick,
        balance,
        lot_value(terms, bar, price),
        margin_for(terms, bar, 1.0, price),
        risk,
        losses,
        terms.min_lots,
        terms.lot_step,
        terms.max_lots,
        reading,
    )
    return whole_lots(terms, sizer[1](sizer[0], entry) * (1.0 if math.isnan(share) else min(share, 1.0)))


@rule
def whole_lots(terms: Terms, lots: float) -> float:
    """The size as the broker takes it. 0 when that is below the minimum."""
    if not lots >= terms.min_lots * (1 - 1e-9):
        return 0.0
    return math.floor(min(lots, terms.max_lots) / terms.lot_step + 1e-7) * terms.lot_step


@rule
def consider_entry(
    plan: Plan,
    terms: Terms,
    bar: PricedBar,
    cue: BarVote,
    readings: Readings,
    funds: tuple[float, int],
    sizer: Sizer,
    order: Order,
    counts: Counts,
) -> None:
    """When flat: write the entry that the vote calls for into the empty `order`, if there is one."""
    side = opening_side(plan, cue.vote)
    if side == 0 or not draft_entry(plan, terms, bar, cue, readings.atr, side, order):
        return
    if plan.constant_lots > 0 and math.isnan(cue.size):
        order.lots = plan.constant_lots
        return
    order.lots = size_entry(terms, bar, order, funds[0], funds[1], readings.money, cue.size, sizer)
    if order.lots == 0:
        order.side = 0
        counts.refused_size += 1


@rule
def trail(
    terms: Terms, bar: PricedBar, position: Position, row: int, reading: float, trailer: Trailer
) -> None:
    """Move the stop if the rule's is tighter than the last one, or than the entry, and short of the price."""
    side, tick = position.side, terms.tick
    price = quote(-side, bar.close, bar.spread)
    holding = Holding(
        int(side),
        position.entry * tick,
        price * tick,
        position.stop * tick,
        position.take * tick,
        bar.spread * tick,
        terms.pip * tick,
        row - position.entry_row + 1,
        reading,
    )
    stop, take = trailer[1](trailer[0], holding)
    room = max(1.0, terms.stop_distance)
    if 0 < stop < math.inf:
        stop = float(round(stop / tick))
        last = position.stop if math.isfinite(position.stop) else position.entry
        if side * (stop - last) <= 0 or side * (price - stop) < room:
            return
        position.stop = stop
    if 0 < take < math.inf and side * (round(take / tick) - price) >= room:
        position.take = float(round(take / tick))

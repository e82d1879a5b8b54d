"""One pass over the bars, for one position or order at a time. Only numba runs it: the state is NumPy records."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from btwizard.engines.compiled.memory import copy_record, local_record
from btwizard.trading import account, decisions, fills, paths
from btwizard.trading.decisions import Sizer, Trailer
from btwizard.trading.records import (
    BEST,
    END,
    STOP_LOSS,
    TAKE_PROFIT,
    WORST,
    Counts,
    Leg,
    Order,
    Period,
    Plan,
    Position,
    Readings,
    Terms,
    layout,
)
from btwizard.trading.rule import rule


@dataclass
class Desk:
    """The account during a pass."""

    balance: float
    losses: int
    closed: int
    """The trades so far."""
    closing: int
    row: int
    trough: float
    margin: float


class Walks(NamedTuple):
    """The paths drawn so far, a slot for each leg's number modulo the slots, which are a power of two."""

    leg: Any
    length: Any
    points: Any


Levels = tuple[float, float, float, float]
"""The way to this leg's entry (0: none) and its bid, then the bids below and above that end the position."""


class Run(NamedTuple):
    terms: Terms
    desk: Desk
    order: Order
    position: Position
    counts: Counts
    trades: Any
    walks: Walks


_DESK, _ORDER, _POSITION, _COUNTS, _PLAN = map(layout, (Desk, Order, Position, Counts, Plan))


@rule
def trade_pass(
    terms: Terms, market: Any, given: Plan, inputs: Any, sizer: Sizer, trailer: Trailer, scratch: Any
) -> int:
    """Return the number of trades. `inputs` are the cues and the three readings, a value a bar."""
    desk, order, position = local_record(_DESK), local_record(_ORDER), local_record(_POSITION)
    counts, plan = local_record(_COUNTS), local_record(_PLAN)
    copy_record(plan, given)
    run = Run(terms, desk, order, position, counts, scratch.trades, scratch.walks)
    periods, legs = market
    equities, troughs, margins = scratch.curves[0], scratch.curves[1], scratch.curves[2]
    desk.balance = terms.deposit
    for row in range(len(periods)):
        bar, is_last = periods[row], row == len(periods) - 1
        desk.row, desk.trough, desk.margin = row, math.inf, 0.0
        if position.side or order.side:
            _trade_bar(run, bar, legs)
        if is_last:
            _finish(run, bar)
        equity = desk.balance
        if position.side:
            price = fills.quote(-position.side, bar.close, bar.spread)
            equity += account.open_profit(terms, bar, position, price)
        equities[row], troughs[row], margins[row] = equity, min(equity, desk.trough), desk.margin
        if not is_last:
            _decide(run, bar, plan, inputs, sizer, trailer)
    copy_record(scratch.counts[0], counts)
    return int(desk.closed)


@rule
def _trade_bar(run: Run, bar: Period, legs: Any) -> None:
    position, order = run.position, run.order
    if position.side:
        account.charge_swap(bar, position)
        run.desk.margin = position.margin
    if order.side:
        _expire(run, bar.time)
        fills.grow_older(order, bar)
    for number in range(bar.first_leg, bar.stop_leg):
        leg = legs[number]
        _jump(run, bar, leg)
        _move(run, bar, leg, number)
    if order.side:
        _expire(run, bar.next_time)


@rule
def _expire(run: Run, time: int) -> None:
    if fills.has_lapsed(run.terms, run.order, time):
        run.order.side = 0
        run.counts.expired += 1


@rule
def _jump(run: Run, bar: Period, leg: Leg) -> None:
    if run.position.side:
        _exit_if_due(run, bar, leg.open, leg.open_spread)
    if run.order.side and fills.reaches(run.order, leg.open, leg.open_spread):
        _enter(run, bar, leg.open, leg.open_spread)


@rule
def _move(run: Run, bar: Period, leg: Leg, number: int) -> None:
    terms, desk, came, gate = run.terms, run.desk, 0.0, 0.0
    if run.order.side:
        came, gate = fills.approach(run.order), fills.entry_bid(run.order, leg)
        if came * (fills.extreme(leg, came) - gate) < 0:
            return
        bid, spread = fills.touch(leg, gate, came, leg.open)
        _enter(run, bar, bid, spread)
    position = run.position
    if not position.side:
        return
    worst = fills.worst_price(position, leg)
    barrier = account.loss_barrier(terms, bar, position, desk.balance, worst)
    worst = account.cut_off(position, worst, barrier)
    account.note_worst(position, worst)
    desk.trough = min(desk.trough, desk.balance + account.open_profit(terms, bar, position, worst))
    lower, upper = fills.exit_bids(position, barrier, leg)
    way = int(leg.high >= upper) - int(leg.low <= lower)
    if fills.depends_on_path(leg, lower, upper, came):
        position.guessed = True
        way = _race(run, bar, leg, number, (came, gate, lower, upper))
    if way == 0:
        account.note_best(position, fills.best_price(position, leg, came))
        return
    level = upper if way > 0 else lower
    bid, spread = fills.touch(leg, level, way, level if came else leg.open)
    price = fills.quote(-position.side, bid, spread)
    _exit(
        run, bar, price, spread, TAKE_PROFIT if way == position.side else fills.loss_reason(position, price)
    )


@rule
def _race(run: Run, bar: Period, leg: Leg, number: int, levels: Levels) -> int:
    """Which of the position's two levels the path touches first, after the entry if that was in this leg."""
    terms, walks = run.terms, run.walks
    slot = number & (len(walks.leg) - 1)
    points = walks.points[slot]
    if terms.intrabar in (WORST, BEST):
        low_first = _first_exit(points, paths.corners(points, leg, True), levels)
        high_first = _first_exit(points, paths.corners(points, leg, False), levels)
        gains = _gain(run, bar, leg, low_first, levels), _gain(run, bar, leg, high_first, levels)
        return high_first if paths.takes_high_first(terms, gains[0], gains[1]) else low_first
    if walks.leg[slot] != number:
        walks.leg[slot], walks.length[slot] = number, paths.draw_path(points, terms, leg)
    return _first_exit(points, walks.length[slot], levels)


@rule
def _first_exit(points: Any, length: int, levels: Levels) -> int:
    came, gate, lower, upper = levels
    start = 0
    if came:
        start = paths.first_touch(
            points, 0, length, gate if came < 0 else -math.inf, gate if came > 0 else math.inf
        )
    at = paths.first_touch(points, start, length, lower, upper)
    return 0 if at == length else 1 if points[at] >= upper else -1


@rule
def _gain(run: Run, bar: Period, leg: Leg, way: int, levels: Levels) -> float:
    """What the position adds to equity at the leg's close, if it leaves by `way`."""
    terms, position = run.terms, run.position
    if way == 0:
        return account.open_profit(terms, bar, position, fills.quote(-position.side, leg.close, leg.spread))
    price = fills.quote(-position.side, levels[3] if way > 0 else levels[2], leg.spread)
    fill = account.exit_price(terms, position, price, TAKE_PROFIT if way == position.side else STOP_LOSS)
    return account.open_profit(terms, bar, position, fill) - account.commission_on(
        terms, bar, position.lots, fill
    )


@rule
def _enter(run: Run, bar: Period, bid: float, spread: float) -> None:
    terms, desk, order = run.terms, run.desk, run.order
    price = fills.quote(order.side, bid, spread)
    if not account.affordable(terms, bar, order.lots, account.fill_price(terms, order, price), desk.balance):
        order.side = 0
        run.counts.refused_margin += 1
        return
    position = run.position
    account.open_position(terms, bar, position, order, price, spread, desk.row)
    order.side, desk.margin = 0, max(desk.margin, position.margin)
    run.counts.filled += 1
    _exit_if_due(run, bar, bid, spread)


@rule
def _exit_if_due(run: Run, bar: Period, bid: float, spread: float) -> None:
    desk = run.desk
    position = run.position
    price = fills.quote(-position.side, bid, spread)
    reason = fills.exit_at(run.terms, bar, position, desk.balance, price) or desk.closing
    if reason:
        _exit(run, bar, price, spread, reason)


@rule
def _exit(run: Run, bar: Period, price: float, spread: float, reason: int) -> None:
    desk = run.desk
    position = run.position
    account.close_position(run.terms, bar, position, price, spread, reason, desk.row)
    desk.balance += position.profit
    desk.losses = account.losing_run(desk.losses, position.gross)
    desk.trough, desk.closing = min(desk.trough, desk.balance), 0
    copy_record(run.trades[desk.closed], position)
    desk.closed += 1
    position.side = 0


@rule
def _finish(run: Run, bar: Period) -> None:
    side = run.position.side
    if side:
        _exit(run, bar, fills.quote(-side, bar.close, bar.spread), bar.spread, END)
    run.counts.cancelled += run.order.side != 0


@rule
def _decide(run: Run, bar: Period, plan: Plan, inputs: Any, sizer: Sizer, trailer: Trailer) -> None:
    terms, desk, order = run.terms, run.desk, run.order
    cues, atr, sizing, trailing = inputs
    row, position, funds = desk.row, run.position, (desk.balance, desk.losses)
    cue = cues[row]
    if position.side:
        desk.closing = decisions.closing_reason(plan, terms, bar, position, desk.balance, cue.vote)
        if not desk.closing:
            if plan.trails:
                decisions.trail(terms, bar, position, row, trailing[row], trailer)
            return
        funds = decisions.as_if_flat(terms, bar, position, desk.balance, desk.losses)
    elif order.side:
        if decisions.votes_against(plan, order.side, cue.vote):
            order.side = 0
            run.counts.cancelled += 1
        return
    readings = Readings(atr[row], sizing[row], trailing[row])
    decisions.consider_entry(plan, terms, bar, cue, readings, funds, sizer, order, run.counts)
    run.counts.placed += order.side != 0

"""One pass over the bars, for one position or order at a time. Only numba runs it, on NumPy records.

The pass is a series of episodes: an order waits, and if it fills, its position is held until it ends. Each
side has its own compiled copy of an episode, in which the rules lose their multiplications by the side.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

from numpy import uint64

from btwizard.engines.compiled.memory import copy_record, local_record
from btwizard.engines.compiled.race import Levels, Walks, race
from btwizard.trading import costs, decisions, fills
from btwizard.trading.decisions import Sizer, Trailer
from btwizard.trading.records import (
    END,
    TAKE_PROFIT,
    Counts,
    Leg,
    Order,
    Plan,
    Position,
    PricedBar,
    Readings,
    Terms,
    layout,
)
from btwizard.trading.rule import rule


@dataclass
class Desk:
    """Where the pass has got to, and its account."""

    row: int
    leg: int
    bid: float
    spread: float
    came: float
    """The way by which the move reached an entry in this leg; 0 if it reached none."""
    entry: float
    balance: float
    losses: int
    closed: int
    trough: float
    margin: float


class Given(NamedTuple):
    """What a pass reads. From `cues` on, each array has a value a bar."""

    terms: Terms
    periods: Any
    legs: Any
    walks: Walks
    sizer: Sizer
    trailer: Trailer
    cues: Any
    atr: Any
    sizing: Any
    trailing: Any


class Lane(NamedTuple):
    """What a pass has written so far. Its desk, order and counts are the first records of those arrays."""

    desk: Any
    order: Any
    counts: Any
    trades: Any
    curves: Any


class State(NamedTuple):
    plan: Plan
    desk: Desk
    order: Order
    position: Position
    counts: Counts
    lane: Lane


_PLAN, _DESK, _ORDER, _POSITION, _COUNTS = map(layout, (Plan, Desk, Order, Position, Counts))


@rule
def begin_pass(terms: Terms, lane: Lane) -> None:
    copy_record(lane.desk[0], local_record(_DESK))
    copy_record(lane.order[0], local_record(_ORDER))
    copy_record(lane.counts[0], local_record(_COUNTS))
    lane.desk[0].balance, lane.desk[0].trough = terms.deposit, math.inf


@rule
def go_on(given: Given, own_plan: Plan, lane: Lane, until: int) -> None:
    """Trade up to the row `until`, and beyond it to the end of the episode."""
    plan, desk, order = local_record(_PLAN), local_record(_DESK), local_record(_ORDER)
    state = State(plan, desk, order, local_record(_POSITION), local_record(_COUNTS), lane)
    copy_record(plan, own_plan)
    copy_record(desk, lane.desk[0])
    copy_record(order, lane.order[0])
    copy_record(state.counts, lane.counts[0])
    while desk.row < until:
        if order.side > 0:
            _episode(given, state, 1.0)
        elif order.side < 0:
            _episode(given, state, -1.0)
        else:
            if desk.row < len(given.periods) - 1:
                _consider_entry(given, state, (desk.balance, desk.losses))
            _end_bar(state, desk.balance)
    copy_record(lane.desk[0], desk)
    copy_record(lane.order[0], order)
    copy_record(lane.counts[0], state.counts)


@rule
def _episode(given: Given, state: State, side: float) -> None:
    terms, desk, order, position = given.terms, state.desk, state.order, state.position
    order.side = side
    state.counts.placed += 1
    filled = _wait(given, state) and _enter(given, state)
    order.side = 0
    if not filled:
        return
    position.side = side
    reason = _hold(given, state)
    price = fills.quote(-side, desk.bid, desk.spread)
    costs.close_position(terms, _bar(given, state), position, price, desk.spread, reason, desk.row)
    desk.balance += position.profit
    desk.losses = costs.losing_run(desk.losses, position.gross)
    desk.trough = min(desk.trough, desk.balance)
    copy_record(state.lane.trades[uint64(desk.closed)], position)
    desk.closed += 1


@rule
def _wait(given: Given, state: State) -> bool:
    """Go on until the price reaches the order, or the order is gone."""
    terms, desk, order = given.terms, state.desk, state.order
    while not fills.has_lapsed(terms, order, _bar(given, state).time):
        bar = _bar(given, state)
        fills.grow_older(order, bar)
        desk.leg = bar.first_leg
        while desk.leg < bar.stop_leg:
            if _reach(state, _leg(given, state)):
                return True
            desk.leg += 1
        if fills.has_lapsed(terms, order, bar.next_time):
            break
        against = decisions.votes_against(state.plan, order.side, given.cues[uint64(desk.row)].vote)
        _end_bar(state, desk.balance)
        if against or desk.row == len(given.periods):
            state.counts.cancelled += 1
            return False
    state.counts.expired += 1
    return False


@rule
def _reach(state: State, leg: Leg) -> bool:
    desk, order = state.desk, state.order
    desk.bid, desk.spread, desk.came = leg.open, leg.open_spread, 0.0
    if fills.reaches(order, leg.open, leg.open_spread):
        return True
    desk.came, desk.entry = fills.approach(order), fills.entry_bid(order, leg)
    desk.bid, desk.spread = fills.touch(leg, desk.entry, desk.came, leg.open)
    return desk.came * (fills.extreme(leg, desk.came) - desk.entry) >= 0


@rule
def _enter(given: Given, state: State) -> bool:
    terms, bar, desk, order = given.terms, _bar(given, state), state.desk, state.order
    price = fills.quote(order.side, desk.bid, desk.spread)
    if not costs.affordable(terms, bar, order.lots, costs.fill_price(terms, bar, order, price), desk.balance):
        state.counts.refused_margin += 1
        return False
    costs.open_position(terms, bar, state.position, order, price, desk.spread, desk.row)
    desk.margin = max(desk.margin, state.position.margin)
    state.counts.filled += 1
    return True


@rule
def _hold(given: Given, state: State) -> int:
    """Go on until the position ends, and return the reason. The desk is left at that quote."""
    terms, desk, position, closing = given.terms, state.desk, state.position, 0
    while True:
        bar, leg = _bar(given, state), _leg(given, state)
        price = fills.quote(-position.side, desk.bid, desk.spread)
        reason = fills.exit_at(terms, bar, position, desk.balance, price) or closing
        reason = reason or _move(given, state, bar, leg)
        if reason:
            return reason
        desk.leg += 1
        if desk.leg == bar.stop_leg:
            if desk.row == len(given.periods) - 1:
                desk.bid, desk.spread = bar.close, bar.spread
                return END
            closing = _decide(given, state, bar)
            costs.charge_swap(_bar(given, state), position)
            desk.margin = position.margin
        leg = _leg(given, state)
        desk.bid, desk.spread, desk.came = leg.open, leg.open_spread, 0.0


@rule
def _move(given: Given, state: State, bar: PricedBar, leg: Leg) -> int:
    """Why the position ends in this leg's move; 0 if it doesn't."""
    terms, desk, position = given.terms, state.desk, state.position
    worst = fills.worst_price(position, leg)
    barrier = costs.loss_barrier(terms, bar, position, desk.balance, worst)
    worst = costs.cut_off(position, worst, barrier)
    costs.note_worst(position, worst)
    desk.trough = min(desk.trough, desk.balance + costs.open_profit(terms, bar, position, worst))
    lower, upper = fills.exit_bids(position, barrier, leg)
    way = (1.0 if leg.high >= upper else 0.0) - (1.0 if leg.low <= lower else 0.0)
    if fills.depends_on_path(leg, lower, upper, desk.came):
        position.guessed = True
        levels = Levels(desk.came, desk.entry, lower, upper)
        way = race(terms, given.walks, bar, leg, desk.leg, position, levels)
    if way == 0:
        costs.note_best(position, fills.best_price(position, leg, desk.came))
        return 0
    desk.bid, desk.spread = fills.touch(leg, upper if way > 0 else lower, way, desk.bid)
    price = fills.quote(-position.side, desk.bid, desk.spread)
    reason = fills.loss_reason(position, price)
    # Arithmetic, as a branch here would be guessed wrong every other time.
    return reason + (TAKE_PROFIT - reason) * (way == position.side)


@rule
def _decide(given: Given, state: State, bar: PricedBar) -> int:
    """End a bar with a position, and return the reason to close it at the next open, or 0."""
    terms, desk, position, row = given.terms, state.desk, state.position, uint64(state.desk.row)
    closing = decisions.closing_reason(state.plan, terms, bar, position, desk.balance, given.cues[row].vote)
    funds = decisions.as_if_flat(terms, bar, position, desk.balance, desk.losses)
    if closing:
        _consider_entry(given, state, funds)
    elif state.plan.trails:
        decisions.trail(terms, bar, position, desk.row, given.trailing[row], given.trailer)
    _end_bar(state, funds[0])
    return closing


@rule
def _consider_entry(given: Given, state: State, funds: tuple[float, int]) -> None:
    row, bar = uint64(state.desk.row), _bar(given, state)
    cue, readings = given.cues[row], Readings(given.atr[row], given.sizing[row], given.trailing[row])
    decisions.consider_entry(
        state.plan, given.terms, bar, cue, readings, funds, given.sizer, state.order, state.counts
    )


@rule
def _end_bar(state: State, equity: float) -> None:
    desk, curves, row = state.desk, state.lane.curves, uint64(state.desk.row)
    curves.equity[row], curves.trough[row], curves.margin[row] = equity, min(equity, desk.trough), desk.margin
    desk.row, desk.trough, desk.margin = desk.row + 1, math.inf, 0.0


@rule
def _bar(given: Given, state: State) -> Any:
    """An unsigned index spares numba its test for one that counts from the end."""
    return given.periods[uint64(state.desk.row)]


@rule
def _leg(given: Given, state: State) -> Any:
    return given.legs[uint64(state.desk.leg)]

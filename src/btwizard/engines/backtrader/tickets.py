"""From a backtrader order to a ticket in the book, refusing what would silently mean something else."""

import math
from typing import Any

import backtrader as bt

from btwizard.engines.backtrader.feed import to_seconds
from btwizard.engines.backtrader.lane import Lane
from btwizard.errors import WizardError
from btwizard.trading.book import Ticket
from btwizard.trading.fills import quote
from btwizard.trading.records import LIMIT, MARKET, STOP

KINDS = {bt.Order.Market: MARKET, bt.Order.Limit: LIMIT, bt.Order.Stop: STOP, bt.Order.StopTrail: STOP}
EXEC_TYPES: dict[float, int] = {MARKET: bt.Order.Market, LIMIT: bt.Order.Limit, STOP: bt.Order.Stop}
_LONGEST_IN_DAYS = 100_000
"""A numeric `valid` above this is a date in backtrader's count."""


def ticket_for(order: Any, lane: Lane, is_a_close: bool) -> Ticket:
    given, side = order.params, 1 if order.isbuy() else -1
    if order.exectype not in KINDS:
        raise WizardError(
            f"FxBroker takes market, limit, stop and trailing stop orders, not {order.getordername()}."
        )
    if given.tradeid:
        raise WizardError(
            "FxBroker nets each symbol into one position. It has no hedging mode, so leave tradeid out."
        )
    ticket = Ticket(side, KINDS[order.exectype], lots=_lots(given, lane), number=order.ref)
    if ticket.kind == MARKET:
        # `order_target_value` passes the close as the price of its market orders.
        if given.price not in (None, order.data.close[0]):
            raise WizardError(
                "A market order has no price. Give exectype=bt.Order.Limit or bt.Order.Stop with it."
            )
    elif order.exectype == bt.Order.StopTrail:
        _set_trail(ticket, given, lane)
    else:
        ticket.level = lane.ticks(order.created.price)
    ticket.closing = ticket.lots * is_a_close
    if given.parent is not None:
        ticket.closing, ticket.group = ticket.lots, -given.parent.ref
        ticket.waits_for = given.parent.ref if given.parent.alive() else 0
    elif order.valid is not None and ticket.kind != MARKET:
        until = order.valid + order.created.dt * (order.valid < _LONGEST_IN_DAYS)
        ticket.valid_until = to_seconds(until)
    if "draft" in order.info:
        draft = order.info.draft
        ticket.stop, ticket.take = draft.stop, draft.take
        ticket.expiration, ticket.calendar = draft.expiration, draft.calendar
    ticket.reason = order.info.get("reason_code", 0)
    return ticket


def is_blank_exit(order: Any) -> bool:
    """`buy_bracket` sends both exits even when it was given no price for one."""
    return order.parent is not None and order.price is None and order.exectype != bt.Order.StopTrail


def is_through_the_market(ticket: Ticket, lane: Lane) -> bool:
    """A limit entry at a worse price than the market's, which brokers refuse."""
    bar, opens = lane.book.bar, ticket.opens and lane.book.position.side != -ticket.side
    return (
        opens
        and ticket.kind == LIMIT
        and ticket.side * (ticket.level - quote(ticket.side, bar.close, bar.spread)) > 0
    )


def _lots(given: Any, lane: Lane) -> float:
    instrument, size = lane.instrument, given.size
    grain = min(1.0, instrument.lot_step * instrument.contract_size)
    if not math.isfinite(size) or not math.isclose(size / grain, round(size / grain), abs_tol=1e-9):
        raise WizardError(
            f"size={size}: sizes are whole units, and one lot is {instrument.contract_size:,g} of them."
        )
    least = instrument.min_lots * instrument.contract_size
    by_target = given.exectype is None and given.price is not None
    if size == 1 < least and not by_target and abs(lane.position.size) != 1:
        raise WizardError(
            f"An order for 1 unit is backtrader's default size. Give a size, such as size={least:g}."
        )
    return float(size / instrument.contract_size)


def _set_trail(ticket: Ticket, given: Any, lane: Lane) -> None:
    if not (given.trailamount or given.trailpercent):
        raise WizardError("A trailing stop needs trailamount or trailpercent.")
    ticket.trail = lane.ticks(given.trailamount or 0)
    ticket.trail_share = 0.0 if ticket.trail else given.trailpercent
    ticket.level = ticket.side * math.inf if given.price is None else lane.ticks(given.price)
    if given.price is None and not (given.parent is not None and given.parent.alive()):
        ticket.follow(quote(ticket.side, lane.book.bar.close, lane.book.bar.spread))

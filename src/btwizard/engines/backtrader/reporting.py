"""Telling backtrader's orders and positions what happened in the book."""

from typing import Any

import backtrader as bt

from btwizard.engines.backtrader.lane import Lane, Pricing
from btwizard.engines.backtrader.orders import Buy, Sell
from btwizard.trading import costs
from btwizard.trading.book import Event
from btwizard.trading.records import EXIT_REASONS, STOP_LOSS, TAKE_PROFIT

_EXIT_TYPES = {STOP_LOSS: bt.Order.Stop, TAKE_PROFIT: bt.Order.Limit}
_STATUSES = {
    "filled": bt.Order.Completed,
    "expired": bt.Order.Expired,
    "cancelled": bt.Order.Canceled,
    "refused_margin": bt.Order.Margin,
}


def exit_order(lane: Lane, event: Event) -> Any:
    """An order for an exit that the broker made by itself."""
    trade = event.closed
    assert trade is not None
    kind: Any = Sell if trade.side > 0 else Buy
    return kind(
        owner=lane.owner,
        data=lane.data,
        size=lane.units(trade.lots),
        price=lane.price(trade.exit),
        exectype=_EXIT_TYPES.get(trade.reason, bt.Order.Market),
    )


def report(order: Any, lane: Lane, event: Event) -> None:
    """Swap is reported with the closing commission, so it reaches a trade's `pnlcomm` and not its `pnl`."""
    order.executed.dt = now = lane.data.datetime[0]
    closed, opened = event.closed, event.opened
    if closed:
        size, price = -closed.side * lane.units(closed.lots), lane.price(closed.exit)
        if abs(size + lane.position.size) < 1e-7:
            size = -lane.position.size
        order.addcomminfo(Pricing(lane.rate(closed.exit)))
        order.addinfo(reason=EXIT_REASONS[closed.reason])
        cost = closed.swap + costs.commission_on(lane.book.terms, lane.book.bar, closed.lots, closed.exit)
        value, held = order.comminfo.getvaluesize(-size, price), lane.position.update(size, price)[:2]
        order.execute(now, size, price, size, value, cost, 0, 0.0, 0.0, closed.margin, closed.gross, *held)
    if opened:
        size, price = opened.side * lane.units(opened.lots), lane.price(opened.entry)
        order.addcomminfo(Pricing(lane.rate(opened.entry)))
        value, held = order.comminfo.getvaluesize(size, price), lane.position.update(size, price)[:2]
        order.execute(
            now, size, price, 0, 0.0, 0.0, size, value, opened.commission, opened.margin, 0.0, *held
        )
    order.status = _STATUSES[event.fate]

"""Telling backtrader's orders and positions what happened in the book."""

from typing import Any

import backtrader as bt

from btwizard.engines.backtrader.orders import Buy, Sell
from btwizard.engines.backtrader.symbol_feed import CommissionInfo, SymbolFeed
from btwizard.trading.costs import commission_on, margin_for
from btwizard.trading.records import (
    CANCELLED,
    EXIT_REASONS,
    EXPIRED,
    FILLED,
    REFUSED_MARGIN,
    STOP_LOSS,
    TAKE_PROFIT,
    Position,
)

STATUSES = {
    FILLED: bt.Order.Completed,
    EXPIRED: bt.Order.Expired,
    CANCELLED: bt.Order.Canceled,
    REFUSED_MARGIN: bt.Order.Margin,
}
_EXIT_TYPES = {STOP_LOSS: bt.Order.Stop, TAKE_PROFIT: bt.Order.Limit}


def exit_order(feed: SymbolFeed, trade: Position) -> Any:
    """An order for an exit that the broker made by itself."""
    kind: Any = Sell if trade.side > 0 else Buy
    return kind(
        owner=feed.owner,
        data=feed.data,
        size=feed.units(trade.lots),
        price=feed.price(trade.exit),
        exectype=_EXIT_TYPES.get(trade.reason, bt.Order.Market),
    )


def report_exit(order: Any, feed: SymbolFeed, trade: Position) -> None:
    """Swap is reported with the closing commission, so it reaches a trade's `pnlcomm` and not its `pnl`."""
    now, size, price = (
        feed.data.datetime[0],
        -int(trade.side) * feed.units(trade.lots),
        feed.price(trade.exit),
    )
    if abs(size + feed.position.size) < 1e-7:
        size = -feed.position.size
    order.addcomminfo(CommissionInfo(feed.rate(trade.exit)))
    order.addinfo(reason=EXIT_REASONS[trade.reason])
    cost = trade.swap + commission_on(feed.book.terms, feed.book.bar, trade.lots, trade.exit)
    value, held = order.comminfo.getvaluesize(-size, price), feed.position.update(size, price)[:2]
    order.execute(now, size, price, size, value, cost, 0, 0.0, 0.0, trade.margin, trade.gross, *held)


def report_entry(order: Any, feed: SymbolFeed, lots: float, ticks: float) -> None:
    now, size, price = (
        feed.data.datetime[0],
        feed.units(lots) * (1 if order.isbuy() else -1),
        feed.price(ticks),
    )
    order.addcomminfo(CommissionInfo(feed.rate(ticks)))
    cost, margin = (
        charge(feed.book.terms, feed.book.bar, lots, ticks) for charge in (commission_on, margin_for)
    )
    value, held = order.comminfo.getvaluesize(size, price), feed.position.update(size, price)[:2]
    order.execute(now, size, price, 0, 0.0, 0.0, size, value, cost, margin, 0.0, *held)

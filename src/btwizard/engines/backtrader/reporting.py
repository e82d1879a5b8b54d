"""Telling backtrader's orders and positions what happened in the book."""

from typing import Any

import backtrader as bt

from btwizard.engines.backtrader.orders import Buy, Sell
from btwizard.engines.backtrader.symbol_feed import CommissionInfo, SymbolFeed
from btwizard.trading import records
from btwizard.trading.costs import commission_on, margin_for

STATUSES = {
    records.FILLED: bt.Order.Completed,
    records.EXPIRED: bt.Order.Expired,
    records.CANCELLED: bt.Order.Canceled,
    records.REFUSED_MARGIN: bt.Order.Margin,
}
_EXIT_TYPES = {
    records.STOP_LOSS: bt.Order.Stop,
    records.TAKE_PROFIT: bt.Order.Limit,
    records.PARTIAL: bt.Order.Limit,
}


def exit_order(feed: SymbolFeed, trade: records.Position) -> Any:
    """An order for an exit that the broker made by itself."""
    kind: Any = Sell if trade.side > 0 else Buy
    return kind(
        owner=feed.owner,
        data=feed.data,
        size=feed.units(trade.lots),
        price=feed.price(trade.exit),
        exectype=_EXIT_TYPES.get(trade.reason, bt.Order.Market),
    )


def report_exit(order: Any, feed: SymbolFeed, trade: records.Position) -> None:
    """Swap is reported with the closing commission, so it reaches a trade's `pnlcomm` and not its `pnl`."""
    now, price = feed.data.datetime[0], feed.price(trade.exit)
    size = -int(trade.side) * feed.units(trade.lots)
    if abs(size + feed.position.size) < 1e-7:
        size = -feed.position.size
    order.addcomminfo(CommissionInfo(feed.rate(trade.exit)))
    order.addinfo(reason=records.EXIT_REASONS[trade.reason])
    cost = trade.swap + commission_on(feed.book.terms, feed.book.bar, trade.lots, trade.exit)
    value, held = order.comminfo.getvaluesize(-size, price), feed.position.update(size, price)[:2]
    order.execute(now, size, price, size, value, cost, 0, 0.0, 0.0, trade.margin, trade.gross, *held)


def report_entry(order: Any, feed: SymbolFeed, lots: float, ticks: float) -> None:
    now, price = feed.data.datetime[0], feed.price(ticks)
    size = feed.units(lots) * (1 if order.isbuy() else -1)
    order.addcomminfo(CommissionInfo(feed.rate(ticks)))
    cost = commission_on(feed.book.terms, feed.book.bar, lots, ticks)
    margin = margin_for(feed.book.terms, feed.book.bar, lots, ticks)
    value, held = order.comminfo.getvaluesize(size, price), feed.position.update(size, price)[:2]
    order.execute(now, size, price, 0, 0.0, 0.0, size, value, cost, margin, 0.0, *held)

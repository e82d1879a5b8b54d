"""From a backtrader order to the machine's, refusing what would silently mean something else."""

import math
from typing import Any

import backtrader as bt

from btwizard.engines.backtrader.feed import to_seconds
from btwizard.engines.backtrader.symbol_feed import SymbolFeed
from btwizard.errors import WizardError
from btwizard.trading.fills import quote
from btwizard.trading.orders import opens, pull_stop
from btwizard.trading.records import LIMIT, MARKET, STOP, Order

KINDS = {bt.Order.Market: MARKET, bt.Order.Limit: LIMIT, bt.Order.Stop: STOP, bt.Order.StopTrail: STOP}
EXEC_TYPES: dict[float, int] = {MARKET: bt.Order.Market, LIMIT: bt.Order.Limit, STOP: bt.Order.Stop}
_LONGEST_IN_DAYS = 100_000
"""A numeric `valid` above this is a date in backtrader's count."""


def translate(order: Any, feed: SymbolFeed, is_a_close: bool) -> Order:
    given, side = order.params, 1 if order.isbuy() else -1
    if order.exectype not in KINDS:
        raise WizardError(
            f"FxBroker takes market, limit, stop and trailing stop orders, not {order.getordername()}."
        )
    if given.tradeid:
        raise WizardError(
            "FxBroker nets each symbol into one position. It has no hedging mode, so leave tradeid out."
        )
    translated = Order(side, KINDS[order.exectype], lots=_lots(given, feed), number=order.ref)
    if translated.kind == MARKET:
        # `order_target_value` passes the close as the price of its market orders.
        if given.price not in (None, order.data.close[0]):
            raise WizardError(
                "A market order has no price. Give exectype=bt.Order.Limit or bt.Order.Stop with it."
            )
    elif order.exectype == bt.Order.StopTrail:
        _set_trail(translated, given, feed)
    else:
        translated.level = feed.ticks(order.created.price)
    translated.closing = translated.lots * is_a_close
    if given.parent is not None:
        translated.closing, translated.group = translated.lots, -given.parent.ref
        translated.waits_for = given.parent.ref if given.parent.alive() else 0
    elif order.valid is not None and translated.kind != MARKET:
        until = order.valid + order.created.dt * (order.valid < _LONGEST_IN_DAYS)
        translated.valid_until = to_seconds(until)
    if "draft" in order.info:
        draft = order.info.draft
        translated.stop, translated.take = draft.stop, draft.take
        translated.expiration, translated.calendar = draft.expiration, draft.calendar
        translated.group = draft.group
    return translated


def is_blank_exit(order: Any) -> bool:
    """`buy_bracket` sends both exits even when it was given no price for one."""
    return order.parent is not None and order.price is None and order.exectype != bt.Order.StopTrail


def is_through_the_market(order: Order, feed: SymbolFeed) -> bool:
    """A limit entry at a worse price than the market's, which brokers refuse."""
    bar = feed.book.bar
    return (
        opens(feed.book, order)
        and feed.book.position.side != -order.side
        and order.kind == LIMIT
        and order.side * (order.level - quote(order.side, bar.close, bar.spread)) > 0
    )


def _lots(given: Any, feed: SymbolFeed) -> float:
    instrument, size = feed.instrument, given.size
    grain = min(1.0, instrument.lot_step * instrument.contract_size)
    if not math.isfinite(size) or not math.isclose(size / grain, round(size / grain), abs_tol=1e-9):
        raise WizardError(
            f"size={size}: sizes are whole units, and one lot is {instrument.contract_size:,g} of them."
        )
    least = instrument.min_lots * instrument.contract_size
    by_target = given.exectype is None and given.price is not None
    if size == 1 < least and not by_target and abs(feed.position.size) != 1:
        raise WizardError(
            f"An order for 1 unit is backtrader's default size. Give a size, such as size={least:g}."
        )
    return float(size / instrument.contract_size)


def _set_trail(order: Order, given: Any, feed: SymbolFeed) -> None:
    if not (given.trailamount or given.trailpercent):
        raise WizardError("A trailing stop needs trailamount or trailpercent.")
    order.trail = feed.ticks(given.trailamount or 0)
    order.trail_share = 0.0 if order.trail else given.trailpercent
    order.level = order.side * math.inf if given.price is None else feed.ticks(given.price)
    if given.price is None and not (given.parent is not None and given.parent.alive()):
        pull_stop(order, quote(order.side, feed.book.bar.close, feed.book.bar.spread))

"""Uses of backtrader that would silently give a wrong result. Each is refused, with what to do instead."""

from collections.abc import Callable
from functools import partial
from typing import Any

import backtrader as bt
import numpy as np

from btwizard.engines.backtrader.feed import BarsFeed, period_of
from btwizard.engines.backtrader.symbol_feed import SymbolFeed
from btwizard.errors import WizardError
from btwizard.market.instrument import Instrument, is_known, plain_symbol


class OrderCalls:
    """Sees a strategy's `buy`, `sell` and `close` before backtrader does.

    backtrader tells a broker neither that an order is meant to close, nor that its size was negative.
    """

    closing = False

    def watch(self, strategy: Any) -> None:
        # Many strategies keep a price line in `self.close`.
        if "close" not in vars(strategy):
            strategy.close = partial(self._close, strategy.close)
        for name in ("buy", "sell"):
            if getattr(type(strategy), name) is getattr(bt.Strategy, name) and name not in vars(strategy):
                setattr(strategy, name, partial(_refusing_signs, getattr(strategy, name)))

    def _close(self, close: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        self.closing = True
        try:
            return close(*arguments, **keywords)
        finally:
            self.closing = False


def _refusing_signs(
    send: Callable[..., Any], data: Any = None, size: Any = None, *rest: Any, **keywords: Any
) -> Any:
    # `sell_bracket` gives its exits a negative size.
    if size and not size > 0 and keywords.get("parent") is None:
        raise WizardError(f"size={size}: a size is above zero. Use buy() or sell() for the side.")
    return send(data, size, *rest, **keywords)


def other_symbol(traded: Instrument, carried: Instrument | None, name: str) -> str | None:
    """The symbol that a feed carries, or the pair in a name such as `USDJPY_D1.csv`, if not `traded`."""
    if carried:
        return None if carried.symbol == traded.symbol else carried.symbol
    letters = plain_symbol(name)
    named = [letters[at : at + 6] for at in range(len(letters) - 5) if is_known(letters[at : at + 6])]
    fits = traded.base + traded.quote in named or plain_symbol(traded.symbol) in letters
    return named[0] if named and not fits else None


def refuse_look_ahead(cerebro: Any) -> np.timedelta64:
    """Return the period of the finest feed."""
    if cerebro.p.cheat_on_open:
        raise WizardError(
            "FxBroker takes orders at closes alone: with cheat_on_open, a strategy sees the whole bar."
        )
    finest = min(map(period_of, cerebro.datas))
    for data in cerebro.datas:
        ends_its_day = not isinstance(data, BarsFeed) and (np.array(data.datetime.array) % 1 > 0.999).all()
        if period_of(data) > finest and not (data._filters or ends_its_day):
            raise WizardError(
                "A feed of coarser bars is stamped at their start, so backtrader would show each before it"
                " has closed. Make it from the finer one, with cerebro.resampledata."
            )
    return finest


def refuse_order(order: Any, feed: SymbolFeed, finest: np.timedelta64) -> None:
    if feed.period > finest:
        raise WizardError(
            "An order on a coarser feed would fill at prices from before it was placed. Use the finest."
        )
    if order.oco is not None and order.oco.data is not order.data:
        raise WizardError("Orders that cancel each other must be on one feed.")
    if (
        isinstance(order.owner.getsizer(), bt.sizers.PercentSizer)
        and feed.instrument.quote != feed.venue.account.currency
    ):
        raise WizardError(
            f"backtrader's percent sizers take {feed.instrument.quote} for the account's currency."
            " Use order_target_percent."
        )

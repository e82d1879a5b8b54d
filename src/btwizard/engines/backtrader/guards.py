"""Uses of backtrader that would silently give a wrong result. Each is refused, with what to do instead."""

import sys
from typing import Any

import backtrader as bt
import numpy as np

from btwizard.engines.backtrader.feed import BarsFeed, period_of
from btwizard.engines.backtrader.lane import Lane
from btwizard.errors import WizardError

_SIGN_DROPPERS = (bt.Strategy.buy.__code__, bt.Strategy.sell.__code__)


def is_a_close(order: Any) -> bool:
    """Whether `Strategy.close` made the order. It also refuses a negative size.

    backtrader tells a broker neither, so they are read from the calls that led here.
    """
    frame: Any = sys._getframe()
    while frame.f_code not in _SIGN_DROPPERS:
        if (frame := frame.f_back) is None:
            return False
    # `sell_bracket` gives its exits a negative size.
    if order.parent is None and not (asked := frame.f_locals["size"]) > 0:
        raise WizardError(f"size={asked}: a size is above zero. Use buy() or sell() for the side.")
    return frame.f_back.f_code is bt.Strategy.close.__code__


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


def refuse_order(order: Any, lane: Lane, finest: np.timedelta64) -> None:
    if lane.period > finest:
        raise WizardError(
            "An order on a coarser feed would fill at prices from before it was placed. Use the finest."
        )
    if order.oco is not None and order.oco.data is not order.data:
        raise WizardError("Orders that cancel each other must be on one feed.")
    if (
        isinstance(order.owner.getsizer(), bt.sizers.PercentSizer)
        and lane.instrument.quote != lane.venue.account.currency
    ):
        raise WizardError(
            f"backtrader's percent sizers take {lane.instrument.quote} for the account's currency."
            " Use order_target_percent."
        )

"""A backtrader indicator as a signal. It is given one bar at a time, so it can't see a later one."""

import math
from collections.abc import Callable
from typing import Any, ClassVar

import backtrader as bt

from btwizard.errors import WizardError
from btwizard.settings import Settings
from btwizard.signal.contract import BAR_FIELDS, Bar, Signal
from btwizard.signal.from_function import with_parameters


class _Holder(bt.Indicator):
    """Owns the indicator. backtrader would otherwise hand it to whichever strategy is being built."""

    _OwnerCls = Settings
    lines = ("unused",)
    params = (("build", None),)

    def __init__(self) -> None:
        self.indicator = self.p.build(self.data)


class IndicatorSignal(Signal):
    indicator: ClassVar[type]
    score: ClassVar[Callable[[Any], float]]

    def start(self) -> None:
        self._feed = bt.feed.DataBase()
        holder: Any = _Holder
        self._holder = holder(self._feed, build=lambda feed: self.indicator(feed, **dict(self.settings)))
        # From here on, comparing lines gives a truth, and no new line.
        for lines in (self._feed, self._holder):
            lines._stage2()
        self._net = 0.0

    def warm_up(self) -> int:
        return int(self._holder.indicator._minperiod) - 1

    def update(self, bar: Bar) -> None:
        self._feed.forward()
        self._feed.lines.datetime[0] = bt.date2num(bar.time)
        for field in BAR_FIELDS:
            getattr(self._feed.lines, field)[0] = getattr(bar, field)
        try:
            self._holder._next()
            is_warm = len(self._feed) > self.warm_up()
            net = float(type(self).score(self._holder.indicator)) if is_warm else 0.0
        except ZeroDivisionError:
            raise WizardError("its indicator divided by zero, as on flat prices.") from None
        except IndexError:
            raise WizardError(
                "its indicator reads a bar that isn't there: a later one, or one too far back."
            ) from None
        if abs(net) > 100 and math.isfinite(net):
            raise WizardError(f"its indicator scores {net:g}. Give a `score` that keeps within -100 to 100.")
        self._net = net if math.isfinite(net) else 0.0

    def long_condition(self) -> float:
        return max(self._net, 0.0)

    def short_condition(self) -> float:
        return max(-self._net, 0.0)


def from_indicator(
    indicator: type, /, score: Callable[[Any], float] | None = None, **parameters: Any
) -> type[Signal]:
    """A signal class from a `bt.Indicator` class. Its parameters become settings, with these defaults.

    `score(indicator)` gives the net score, -100 to 100, on the latest bar. Unset, that is its first line.
    """
    if not (isinstance(indicator, type) and issubclass(indicator, bt.Indicator)):
        raise WizardError("from_indicator takes a subclass of bt.Indicator, such as bt.ind.RSI.")
    usual = dict(indicator.params._getitems())  # type: ignore[attr-defined]
    plain = {
        key: v for key, v in usual.items() if isinstance(v, int | float | str) and not key.startswith("_")
    }
    # Without it, RSI and its kin divide by zero on flat prices.
    plain |= {"safediv": True} if "safediv" in plain else {}
    fixed = {key: parameters.pop(key) for key in usual.keys() - plain.keys() if key in parameters}
    declared = with_parameters(Settings, plain).with_defaults(parameters)

    class Adapter(IndicatorSignal):
        Settings = declared

    Adapter.indicator = type(indicator.__name__, (indicator,), {"params": fixed}) if fixed else indicator
    Adapter.score, Adapter.__name__ = score or (lambda lines: lines[0]), indicator.__name__
    return Adapter

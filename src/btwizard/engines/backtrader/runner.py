"""One backtest of a strategy on backtrader."""

import sys
from collections.abc import Sequence
from typing import Any

import backtrader as bt

from btwizard.engines.backtrader.broker import FxBroker
from btwizard.engines.backtrader.feed import BarsFeed
from btwizard.engines.backtrader.pilot import SettingsWindow
from btwizard.market.bars import Bars
from btwizard.plugins import find_plugin
from btwizard.progress import progress
from btwizard.signal.ensemble import Ensemble
from btwizard.signal.vote import Votes
from btwizard.spec.strategy import StrategySpec

_BARS_A_REPORT = 256


def wrapper_of(spec: StrategySpec) -> Any:
    return find_plugin("wrappers", spec.wrapper, find_plugin("wrappers", "wizard", bt.Strategy))


def build_cerebro(spec: StrategySpec, bars: Bars, first_row: int) -> Any:
    """A Cerebro with the strategy's feed and broker, and as yet no strategy."""
    cerebro = bt.Cerebro(stdstats=False, maxcpus=1)
    cerebro.adddata(BarsFeed(bars, spec.instrument, first_row, spec.data))
    cerebro.broker = FxBroker.for_strategy(spec)
    return cerebro


class _Ticker(bt.Analyzer):
    params = (("advance", None),)

    def next(self) -> None:
        if len(self.strategy) % _BARS_A_REPORT == 0:
            self.p.advance(_BARS_A_REPORT)


def run_strategy(
    spec: StrategySpec, bars: Bars, first_row: int, signals: Votes | Ensemble | Sequence[SettingsWindow]
) -> Any:
    """Trade `bars` from `first_row`, and return the finished `WizardStrategy`."""
    cerebro = build_cerebro(spec, bars, first_row)
    voting = {"signals" if isinstance(signals, Votes | Ensemble) else "stints": signals}
    cerebro.addstrategy(wrapper_of(spec), spec=spec, **voting)
    with progress("Trading", len(bars) - first_row) as advance:
        if sys.stderr.isatty():
            cerebro.addanalyzer(_Ticker, advance=advance)
        return cerebro.run()[0]

"""One backtest of a strategy on backtrader."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import backtrader as bt

from btwizard.engines.backtrader.broker import FxBroker
from btwizard.engines.backtrader.feed import BarsFeed
from btwizard.market.bars import Bars
from btwizard.plugins import find_plugin
from btwizard.progress import progress
from btwizard.signal.vote import VoteSource
from btwizard.spec.rules import RuleSpec
from btwizard.spec.strategy import StrategySpec
from btwizard.trading.settings import Orders

_BARS_A_REPORT = 256


@dataclass(frozen=True)
class SettingsWindow:
    """The settings that decide from one bar on. A walk-forward test has one for each of its windows."""

    signals: VoteSource
    orders: Orders
    money: RuleSpec
    trailing: RuleSpec
    first_row: int = 0
    """Counted in all the feed's bars, those for warming up too."""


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
    spec: StrategySpec,
    bars: Bars,
    first_row: int,
    signals: VoteSource | None = None,
    *,
    windows: Sequence[SettingsWindow] = (),
) -> Any:
    """Trade `bars` from `first_row`, on these signals or else by windows. Returns the finished strategy."""
    cerebro = build_cerebro(spec, bars, first_row)
    cerebro.addstrategy(wrapper_of(spec), spec=spec, signals=signals, windows=windows, checks_stop=False)
    with progress("Trading", len(bars) - first_row) as advance:
        if sys.stderr.isatty():
            cerebro.addanalyzer(_Ticker, advance=advance)
        return cerebro.run()[0]

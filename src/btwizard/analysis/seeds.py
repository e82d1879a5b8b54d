"""The same backtest under other seeds. A learner's result is mostly that of its random first weights."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from btwizard.analysis.luck import judge_run
from btwizard.analysis.result import Result, SeedSpread
from btwizard.arrays import Floats
from btwizard.engines.backtrader.runner import run_strategy
from btwizard.engines.compiled.plugins import NotCompilableError
from btwizard.engines.compiled.sweep import Passes, Sweep
from btwizard.signal.ensemble import Ensemble
from btwizard.signal.vote import Votes
from btwizard.spec.strategy import MarketData, StrategySpec
from btwizard.trading.statistics import Statistics
from btwizard.trading.totals import bar_returns
from btwizard.trading.votes import bar_votes


class _Run(NamedTuple):
    spec: StrategySpec
    votes: Votes
    statistics: Statistics
    returns: Floats


def seed_spread(
    result: Result, market: MarketData, others: list[tuple[StrategySpec, Ensemble]]
) -> SeedSpread:
    """`others` are prepared. Of an even number of runs, the worse of the middle two counts as the median."""
    runs = list(_runs(market, others))
    statistics = [result.statistics, *(run.statistics for run in runs)]
    profits = tuple(float(run.net_profit) for run in statistics)
    middle = int(np.argsort(profits, kind="stable")[(len(profits) - 1) // 2])
    luck = replace(result.luck, path_profits=())
    if middle:
        run = runs[middle - 1]
        luck = judge_run(run.spec, market, run.votes, run.statistics, run.returns)
    return SeedSpread((result.spec.seed, *(run.spec.seed for run in runs)), profits, statistics[middle], luck)


def _runs(market: MarketData, others: list[tuple[StrategySpec, Ensemble]]) -> Iterator[_Run]:
    for spec, ensemble in others:
        try:
            if ensemble.needs_account:
                raise NotCompilableError
            traced = Sweep(spec, *market).trace(Passes(1, [bar_votes(ensemble.votes(), spec.orders)]))
            statistics, equities = traced.statistics, traced.equity.tolist()
        except NotCompilableError:
            broker = run_strategy(spec, *market, ensemble).broker
            statistics, equities = broker.statistics(), broker.machine.ledger.equities
        yield _Run(spec, ensemble.votes(), statistics, bar_returns(spec.account.deposit, equities))

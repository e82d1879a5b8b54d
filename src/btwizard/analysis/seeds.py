"""The same backtest under other seeds. A learner's result is mostly that of its random first weights."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from btwizard.analysis.luck import judge_run
from btwizard.analysis.result import Result, SeedSpread
from btwizard.analysis.running import run_once
from btwizard.signal.vote import VoteSource
from btwizard.spec.markets import MarketData
from btwizard.spec.strategy import StrategySpec
from btwizard.trading.totals import bar_returns


def seed_spread(
    result: Result, markets: Sequence[MarketData], others: Sequence[tuple[StrategySpec, Sequence[VoteSource]]]
) -> SeedSpread:
    """`others` are prepared. Of an even number of runs, the worse of the middle two counts as the median."""
    runs = [run_once(spec, markets, ensembles) for spec, ensembles in others]
    statistics = [result.statistics, *(run.statistics for run in runs)]
    profits = tuple(float(run.net_profit) for run in statistics)
    middle = int(np.argsort(profits, kind="stable")[(len(profits) - 1) // 2])
    luck = replace(result.luck, path_profits=())
    if middle:
        (spec, ensembles), run = others[middle - 1], runs[middle - 1]
        returns = bar_returns(spec.account.deposit, run.account.equities)
        luck = judge_run(spec, markets, [ensemble.votes() for ensemble in ensembles], run.statistics, returns)
    return SeedSpread(
        (result.spec.seed, *(spec.seed for spec, _ in others)), profits, statistics[middle], luck
    )

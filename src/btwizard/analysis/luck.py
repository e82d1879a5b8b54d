"""How much of one backtest's result could be chance: the paths, the sample, and the timing of the votes."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from btwizard.analysis.result import FEWEST_BARS, LuckTests, Result
from btwizard.arrays import Floats
from btwizard.engines.backtrader.runner import run_strategy
from btwizard.engines.compiled.plugins import NotCompilableError
from btwizard.engines.compiled.sweep import Passes, Sweep
from btwizard.signal.vote import Votes
from btwizard.spec.strategy import MarketData, StrategySpec
from btwizard.trading.pricing import PricedBars, Records
from btwizard.trading.settings import MAX_SEED
from btwizard.trading.statistics import Statistics
from btwizard.trading.votes import bar_votes

PATH_SEEDS = 5
SHIFTS = 199
RESAMPLES = 2000
_CELLS_AT_ONCE = 1_000_000
_PROFIT, _SHARPE = (Statistics._fields.index(name) for name in ("net_profit", "sharpe"))


def judge_luck(result: Result, market: MarketData, votes: Votes, priced: PricedBars) -> LuckTests:
    """`votes` include those before the traded bars."""
    spec, statistics = result.spec, result.statistics
    luck = judge_run(spec, market, votes, statistics, result.returns.to_numpy(), priced)
    if spec.fills.intrabar != "walk" or not statistics.path_dependent_trades:
        return luck
    seeds = [(priced.terms.path_seed + step) % MAX_SEED for step in range(1, PATH_SEEDS)]
    try:
        sweep, table = Sweep(spec, *market, priced), bar_votes(votes, spec.orders)
    except NotCompilableError:
        reseeded = (replace(spec, fills=spec.fills.model_copy(update={"path_seed": seed})) for seed in seeds)
        runs = (run_strategy(replace(other, given={}), *market, votes) for other in reseeded)
        profits = [run.broker.statistics().net_profit for run in runs]
    else:
        profits = [sweep.run(Passes(1, [table]), path_seed=seed).statistics[0, _PROFIT] for seed in seeds]
    return replace(luck, path_profits=tuple(map(float, [statistics.net_profit, *profits])))


def judge_run(
    spec: StrategySpec,
    market: MarketData,
    votes: Votes,
    statistics: Statistics,
    returns: Floats,
    priced: PricedBars | None = None,
) -> LuckTests:
    """The tests that a verdict rests on."""
    if not statistics.trades:
        return LuckTests()
    priced, rank = priced or spec.venue().price(*market), None
    with suppress(NotCompilableError):
        sweep = Sweep(spec, *market, priced)
        rank = _share_of_shifts_as_good(sweep, bar_votes(votes, spec.orders), statistics.sharpe)
    return LuckTests((), sharpe_interval(returns, priced.bars_per_year, statistics.mean_bars_held), rank)


def sharpe_interval(
    returns: Floats, bars_per_year: float, bars_held: float = 0
) -> tuple[float, float] | None:
    """A 95% interval, from a circular block bootstrap. Blocks outlast a typical trade, within reason."""
    count = len(returns)
    if count < FEWEST_BARS or not returns.any():
        return None
    length = math.ceil(max(count ** (1 / 3), min(bars_held, count / 20)))
    looped, blocks = np.append(returns, returns[:length]), count // length
    sums, squares = (np.append(0, np.cumsum(looped**power)) for power in (1, 2))
    starts = np.random.default_rng(0).integers(count, size=(RESAMPLES, blocks), dtype=np.int32)
    mean, square = (
        (running[length:] - running[:-length])[starts].sum(axis=1) / (blocks * length)
        for running in (sums, squares)
    )
    deviation = np.sqrt(np.maximum(square - mean**2, 0))
    sharpes = np.divide(mean, deviation, out=np.zeros(RESAMPLES), where=deviation > 1e-12)
    low, high = np.quantile(sharpes, [0.025, 0.975]) * math.sqrt(bars_per_year)
    return float(low), float(high)


def _share_of_shifts_as_good(sweep: Sweep, table: Records, sharpe: float) -> float | None:
    """The p-value of the votes' timing. Small shifts are left out: they keep its edge, or see the future."""
    before, traded = table[: sweep.first_row], table[sweep.first_row :]
    count = len(traded)
    if count < FEWEST_BARS or math.isnan(sharpe):
        return None
    shifts = np.unique(np.linspace(count / 10, count * 9 / 10, SHIFTS).round().astype(int))
    as_good = 0
    for batch in np.array_split(shifts, min(len(shifts), 1 + len(shifts) * len(table) // _CELLS_AT_ONCE)):
        shifted = [np.concatenate([before, np.roll(traded, shift)]) for shift in batch]
        swept = sweep.run(Passes(len(batch), shifted, np.arange(len(batch))))
        as_good += int(np.sum(np.nan_to_num(swept.statistics[:, _SHARPE]) >= sharpe - 1e-9))
    return (1 + as_good) / (1 + len(shifts))

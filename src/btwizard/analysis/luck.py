"""How much of one backtest's result could be chance: the paths, the sample, and the timing of the votes."""

import math
from dataclasses import replace

import numpy as np

from btwizard.analysis.result import FEWEST_BARS, LuckTests, Result
from btwizard.arrays import Floats
from btwizard.engines.backtrader.runner import run_strategy
from btwizard.engines.compiled.plugins import NotCompilableError
from btwizard.engines.compiled.sweep import Passes, Sweep
from btwizard.market.bars import Bars
from btwizard.signal.vote import Votes
from btwizard.trading.pricing import PricedBars, Records
from btwizard.trading.settings import MAX_SEED
from btwizard.trading.statistics import Statistics
from btwizard.trading.votes import bar_votes

PATH_SEEDS = 5
SHIFTS = 199
RESAMPLES = 2000
_CELLS_AT_ONCE = 1_000_000
_PROFIT, _SHARPE = (Statistics._fields.index(name) for name in ("net_profit", "sharpe"))


def judge_luck(result: Result, bars: Bars, votes: Votes, priced: PricedBars) -> LuckTests:
    """`bars` and `votes` include those before the traded ones."""
    spec, first_row, statistics = result.spec, len(bars) - len(result.bars), result.statistics
    if not statistics.trades:
        return LuckTests()
    run_seed = priced.terms.path_seed
    walked = spec.fills.intrabar == "walk" and statistics.path_dependent_trades
    seeds = [(run_seed + step) % MAX_SEED for step in range(1, PATH_SEEDS)] if walked else []
    rank = None
    try:
        sweep, table = Sweep(spec, bars, first_row, priced), bar_votes(votes, spec.orders)
    except NotCompilableError:
        reseeded = (replace(spec, fills=spec.fills.model_copy(update={"path_seed": seed})) for seed in seeds)
        runs = (run_strategy(replace(other, given={}), bars, first_row, votes) for other in reseeded)
        profits = [run.broker.statistics().net_profit for run in runs]
    else:
        profits = [sweep.run(Passes(1, [table]), path_seed=seed).statistics[0, _PROFIT] for seed in seeds]
        rank = _share_of_shifts_as_good(sweep, table, statistics.sharpe)
    interval = sharpe_interval(result.returns, priced.bars_per_year, statistics.mean_bars_held)
    return LuckTests(tuple(map(float, [statistics.net_profit, *profits])) if seeds else (), interval, rank)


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

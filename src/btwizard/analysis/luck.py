"""How much of one backtest's result could be chance: the paths, the sample, and the timing of the votes."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from btwizard.analysis.outlook import Outlook, block_length, outlook_of
from btwizard.analysis.reruns import Rerun, rerun, single_passes
from btwizard.analysis.result import FEWEST_BARS, LuckTests, Result
from btwizard.arrays import Floats
from btwizard.engines.compiled.plugins import NotCompilableError
from btwizard.engines.compiled.sweep import BasketSweep, Passes
from btwizard.signal.vote import Votes
from btwizard.spec.markets import MarketData, clock_of
from btwizard.spec.strategy import StrategySpec
from btwizard.trading.limits import limits_of, stops_trading
from btwizard.trading.pricing import PricedBars, Records, bars_per_year
from btwizard.trading.settings import MAX_SEED
from btwizard.trading.statistics import Statistics

PATH_SEEDS = 5
SHIFTS = 199
RESAMPLES = 2000
_CELLS_AT_ONCE = 1_000_000
_SHARPE = Statistics._fields.index("sharpe")


def judge_luck(
    result: Result, markets: Sequence[MarketData], votes: Sequence[Votes], priced: Sequence[PricedBars]
) -> LuckTests:
    """Each list has an item a symbol. `votes` include those before the traded bars."""
    spec, statistics = result.spec, result.statistics
    luck = judge_run(spec, markets, votes, statistics, result.returns.to_numpy(), priced)
    if (
        all(member.fills.intrabar != "walk" for member in spec.members)
        or not statistics.path_dependent_trades
    ):
        return luck
    profits = [statistics.net_profit]
    for step in range(1, PATH_SEEDS):
        redrawn = [own.with_seed((own.terms.path_seed + step) % MAX_SEED) for own in priced]
        members = [
            replace(member, fills=member.fills.model_copy(update={"path_seed": own.terms.path_seed}))
            for member, own in zip(spec.members, redrawn, strict=True)
        ]
        profits.append(rerun(spec.with_members(members), markets, votes, redrawn).statistics.net_profit)
    return replace(luck, path_profits=tuple(map(float, profits)))


def judge_run(
    spec: StrategySpec,
    markets: Sequence[MarketData],
    votes: Sequence[Votes],
    statistics: Statistics,
    returns: Floats,
    priced: Sequence[PricedBars] = (),
) -> LuckTests:
    """The tests that a verdict rests on."""
    if not statistics.trades:
        return LuckTests()
    clock, rank = clock_of(markets).traded, None
    with suppress(NotCompilableError):
        tables = [passes.votes[0] for passes in single_passes(spec, votes)]
        rank = _share_of_shifts_as_good(BasketSweep.of(spec, markets, priced), tables, statistics)
    interval = sharpe_interval(returns, bars_per_year(clock.time, clock.period), statistics.mean_bars_held)
    return LuckTests((), interval, rank)


def resampled_outlook(
    result: Result, markets: Sequence[MarketData], votes: Sequence[Votes], priced: Sequence[PricedBars]
) -> Outlook | None:
    """A run that a limit has stopped is cut at its best or its worst, so it is first run to the end."""
    spec, ledger = result.spec, result.ledger
    run = Rerun(result.statistics, np.array(ledger.equities), np.array(ledger.troughs))
    limits = limits_of(spec.limits, spec.account.deposit)
    if stops_trading(limits):
        caps = spec.limits.model_copy(update={"daily_loss": 0, "drawdown": 0, "profit_target": 0})
        run = rerun(spec.each_changed(lambda member: replace(member, limits=caps)), markets, votes, priced)
    compounds = not all(member.money.rule_class().constant for member in spec.members)
    held = run.statistics.mean_bars_held if run.statistics.trades else 0
    return outlook_of(result.bars.trading_day, run.equity, run.trough, held, limits, compounds=compounds)


def sharpe_interval(
    returns: Floats, bars_per_year: float, bars_held: float = 0
) -> tuple[float, float] | None:
    """A 95% interval, from a circular block bootstrap. Blocks outlast a typical trade, within reason."""
    count = len(returns)
    if count < FEWEST_BARS or not returns.any():
        return None
    length = block_length(count, bars_held)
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


def _share_of_shifts_as_good(basket: BasketSweep, tables: Sequence[Records], run: Statistics) -> float | None:
    """The p-value of the votes' timing. Small shifts are left out: they keep its edge, or see the future."""
    count = int(run.bars)
    if count < FEWEST_BARS or math.isnan(run.sharpe):
        return None
    shifts = np.unique(np.linspace(count / 10, count * 9 / 10, SHIFTS).round().astype(int))
    as_good, cells = 0, len(shifts) * sum(map(len, tables))
    for batch in np.array_split(shifts, min(len(shifts), 1 + cells // _CELLS_AT_ONCE)):
        passes = []
        for sweep, table in zip(basket.sweeps, tables, strict=True):
            before, traded = table[: sweep.first_row], table[sweep.first_row :]
            shifted = [
                np.concatenate([before, np.roll(traded, shift * len(traded) // count)]) for shift in batch
            ]
            passes.append(Passes(len(batch), shifted, np.arange(len(batch))))
        as_good += int(np.sum(np.nan_to_num(basket.run(passes).statistics[:, _SHARPE]) >= run.sharpe - 1e-9))
    return (1 + as_good) / (1 + len(shifts))

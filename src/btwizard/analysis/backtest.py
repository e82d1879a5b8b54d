"""From a strategy to its bars, its votes and its result."""

from dataclasses import replace
from pathlib import Path
from typing import Unpack

from btwizard.analysis.result import Result
from btwizard.assembly import Options, Strategy, assemble
from btwizard.engines.backtrader.runner import run_strategy
from btwizard.signal.checkpoint import CHECKPOINT
from btwizard.signal.vote import Votes, VoteSource
from btwizard.spec.strategy import MarketData, StrategySpec, load_market
from btwizard.trading.levels import StopLimits


def trade_market(
    spec: StrategySpec, market: MarketData, signals: VoteSource, *, doubts: bool = True
) -> Result:
    """One backtest on backtrader, on ready votes or a prepared ensemble."""
    strategy = run_strategy(spec, *market, signals)
    votes = signals.votes()
    result = Result.of(spec, strategy, votes)
    if not doubts:
        return result
    # It imports numba, which takes longer than a short backtest does.
    from btwizard.analysis.luck import judge_luck

    return replace(result, luck=judge_luck(result, market.bars, votes, strategy.symbol_feed.priced))


def backtest(
    strategy: Strategy = None,
    *,
    save: Path | str | None = None,
    load: Path | str | None = None,
    freeze: bool = False,
    doubts: bool = True,
    force: bool = False,
    **options: Unpack[Options],
) -> Result:
    """What `btwizard run` does. `doubts=False` leaves out the other path seeds and the tests of luck."""
    spec = assemble(strategy, **options)
    CHECKPOINT.check(save, force)
    market, ensemble = load_market(spec), spec.ensemble()
    StopLimits(market.bars, spec.venue().price(*market)).require(spec.orders)
    ensemble.prepare(market.bars, first_row=market.first_row, freeze=freeze, load=load or None)
    result = trade_market(spec, market, ensemble, doubts=doubts)
    if save is not None:
        ensemble.save(save)
    return replace(result, frozen=freeze, loaded=str(load) if load else None)


def score(
    strategy: Strategy = None,
    *,
    save: Path | str | None = None,
    load: Path | str | None = None,
    freeze: bool = False,
    force: bool = False,
    **options: Unpack[Options],
) -> Votes:
    """What `btwizard scores` does. Give the votes to `WizardStrategy`, or to `scores_frame` for a table."""
    spec = assemble(strategy, **options)
    CHECKPOINT.check(save, force)
    return score_market(spec, load_market(spec, fewest=1), save, load, freeze)


def score_market(
    spec: StrategySpec, market: MarketData, save: Path | str | None, load: Path | str | None, freeze: bool
) -> Votes:
    ensemble = spec.ensemble()
    votes = ensemble.score_all(market.bars, first_row=market.first_row, freeze=freeze, load=load or None)
    if save:
        ensemble.save(save)
    return votes.select(slice(market.first_row, None))

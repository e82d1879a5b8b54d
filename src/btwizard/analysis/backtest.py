"""From a strategy to its bars, its votes and its result."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Unpack

import numpy as np

from btwizard.analysis.result import Result
from btwizard.assembly import Options, Strategy, assemble
from btwizard.engines.backtrader.runner import run_strategy
from btwizard.errors import WizardError
from btwizard.learning.learner import Learner
from btwizard.learning.skill import learner_horizons
from btwizard.signal.checkpoint import CHECKPOINT
from btwizard.signal.ensemble import Ensemble
from btwizard.signal.vote import Votes, VoteSource
from btwizard.spec.strategy import MarketData, StrategySpec, load_market
from btwizard.trading.levels import StopLimits
from btwizard.trading.settings import MAX_SEED

SEEDS = 5
MAX_SEEDS = 100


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

    return replace(result, luck=judge_luck(result, market, votes, strategy.symbol_feed.priced))


def backtest(
    strategy: Strategy = None,
    *,
    save: Path | str | None = None,
    load: Path | str | None = None,
    freeze: bool = False,
    doubts: bool = True,
    seeds: int | None = None,
    force: bool = False,
    **options: Unpack[Options],
) -> Result:
    """What `btwizard run` does. With a learner, it also runs so many `seeds` in all: five if unset.

    `doubts=False` leaves out the other seeds and paths, and the tests of luck.
    """
    spec = assemble(strategy, **options)
    CHECKPOINT.check(save, force)
    specs = _reseeded(spec, (SEEDS if doubts and not load else 1) if seeds is None else seeds, bool(load))
    market, ensembles = load_market(spec), [seeded.ensemble() for seeded in specs]
    StopLimits(market.bars, spec.venue().price(*market)).require(spec.orders)
    ensembles = _prepared(ensembles, market, freeze, load or None)
    ensemble, *others = ensembles
    result = trade_market(spec, market, ensemble, doubts=doubts)
    if others:
        from btwizard.analysis.seeds import seed_spread

        result = replace(result, seeds=seed_spread(result, market, list(zip(specs[1:], others, strict=True))))
    if save is not None:
        ensemble.save(save)
    return replace(result, frozen=freeze, loaded=str(load) if load else None)


def _reseeded(spec: StrategySpec, count: int, is_loaded: bool) -> list[StrategySpec]:
    if isinstance(count, bool) or not isinstance(count, int) or not 1 <= count <= MAX_SEEDS:
        raise WizardError(f"The number of seeds is 1 to {MAX_SEEDS}, not {count}.")
    if is_loaded and count > 1:
        raise WizardError("A checkpoint holds the learners of one seed, so --load runs no other seeds.")
    steps = range(1, count if learner_horizons(spec.signals) else 1)
    return [spec, *(replace(spec, seed=(spec.seed + step) % (MAX_SEED + 1)) for step in steps)]


def _prepared(
    ensembles: list[Ensemble], market: MarketData, freeze: bool, load: Path | str | None
) -> list[Ensemble]:
    """Without the other seeds, if the second shows that the learners make no use of theirs."""
    prepare = partial(
        Ensemble.prepare_side_by_side, bars=market.bars, first_row=market.first_row, freeze=freeze, load=load
    )
    first = ensembles[0]
    if (
        len(ensembles) == 1
        or first.needs_account
        or any(isinstance(r.signal, Learner) for r in first.runners)
    ):
        prepare(ensembles)
        return ensembles
    prepare(ensembles[:2])
    if np.array_equal(first.votes().vote, ensembles[1].votes().vote):
        return [first]
    if ensembles[2:]:
        prepare(ensembles[2:])
    return ensembles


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

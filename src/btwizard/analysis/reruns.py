"""A strategy run again for its figures alone: compiled where it can be, and otherwise on backtrader."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from btwizard.arrays import Floats
from btwizard.engines.backtrader.runner import run_strategy
from btwizard.engines.compiled.plugins import NotCompilableError
from btwizard.engines.compiled.sweep import BasketSweep, Passes
from btwizard.signal.vote import Votes, VoteSource
from btwizard.spec.markets import MarketData
from btwizard.spec.strategy import StrategySpec
from btwizard.trading.pricing import PricedBars
from btwizard.trading.statistics import Statistics
from btwizard.trading.votes import bar_votes


class Rerun(NamedTuple):
    statistics: Statistics
    equity: Floats
    trough: Floats


def single_passes(spec: StrategySpec, votes: Sequence[Votes]) -> list[Passes]:
    return [
        Passes(1, [bar_votes(own, member.orders)]) for member, own in zip(spec.members, votes, strict=True)
    ]


def rerun(
    spec: StrategySpec,
    markets: Sequence[MarketData],
    signals: Sequence[VoteSource],
    priced: Sequence[PricedBars] = (),
) -> Rerun:
    if not any(source.needs_account for source in signals):
        with suppress(NotCompilableError):
            sweep = BasketSweep.of(spec, markets, priced)
            traced = sweep.trace(single_passes(spec, [source.votes() for source in signals]))
            return Rerun(traced.statistics, traced.equity, traced.trough)
    broker = run_strategy(spec, markets, signals).broker
    ledger = broker.machine.ledger
    return Rerun(broker.statistics(), np.array(ledger.equities), np.array(ledger.troughs))

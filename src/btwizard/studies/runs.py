"""One signal with one seed, scored once and then traded in the ways that the studies need."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from btwizard.analysis.buy_and_hold import buy_and_hold
from btwizard.analysis.measures import costs_paid, hits
from btwizard.arrays import Floats
from btwizard.engines.compiled.sweep import Passes, Sweep
from btwizard.search.dates import DateRange
from btwizard.search.optimizing import optimize
from btwizard.search.walk_forward import walkforward
from btwizard.signal.ensemble import Ensemble
from btwizard.signal.vote import Votes
from btwizard.studies.setup import StudySetup
from btwizard.trading.statistics import Statistics
from btwizard.trading.totals import bar_returns
from btwizard.trading.votes import bar_votes

THRESHOLDS = {"orders.threshold_open": (5, 60, 5), "orders.threshold_close": (5, 60, 5)}
_SEEDS_AT_ONCE = 8
Signals = Mapping[str, Any]


class SeedResult(NamedTuple):
    """One seed over one period."""

    figures: dict[str, float]
    returns: Floats

    @classmethod
    def of(cls, statistics: Statistics, returns: Floats, **learned: float) -> Self:
        figures = {key: getattr(statistics, key) for key in ("net_profit", "sharpe", "trades")}
        return cls(
            {**figures, "before_costs": statistics.net_profit + costs_paid(statistics), **learned}, returns
        )


@dataclass(frozen=True, eq=False)
class ScoredSignals:
    setup: StudySetup
    signals: Signals
    seed: int
    votes: Votes

    @classmethod
    def each_seed(
        cls, setup: StudySetup, signals: Signals, frozen: DateRange | None = None
    ) -> Iterator[Self]:
        """Learning stops where `frozen` begins."""
        first_row = frozen.rows(setup.bars).start if frozen else 0
        for first in range(0, len(setup.seeds), _SEEDS_AT_ONCE):
            seeds = setup.seeds[first : first + _SEEDS_AT_ONCE]
            ensembles = [setup.strategy(signals, seed, setup.long_test).ensemble() for seed in seeds]
            Ensemble.prepare_side_by_side(
                ensembles, setup.bars, first_row=first_row, freeze=frozen is not None
            )
            for seed, ensemble in zip(seeds, ensembles, strict=True):
                yield cls(setup, signals, seed, ensemble.votes())

    def trade(self, period: DateRange, **orders: float) -> SeedResult:
        spec, bars = self.setup.strategy(self.signals, self.seed, period, **orders), self.setup.bars
        rows = period.rows(bars)
        sweep = Sweep(spec, bars.select(slice(rows.stop)), rows.start)
        traced = sweep.trace(Passes(1, [bar_votes(self.votes, spec.orders)]))
        returns = bar_returns(spec.account.deposit, traced.account.equities)
        return SeedResult.of(traced.statistics, returns, **self._learned(period))

    def tune(self, period: DateRange) -> dict[str, float]:
        """The thresholds with the best Sharpe ratio in this period."""
        spec = self.setup.strategy(self.signals, self.seed, period)
        chosen = optimize(spec, ranges=THRESHOLDS, votes=self.votes, jobs=1).best.settings
        return {key.removeprefix("orders."): value for key, value in chosen.items()}

    def walk_forward(self) -> SeedResult:
        """The long test, with thresholds chosen afresh for each year."""
        setup = self.setup
        whole = setup.last_years(setup.test_years + setup.training_years)
        result = walkforward(
            setup.strategy(self.signals, self.seed, whole),
            ranges=THRESHOLDS,
            train=f"{setup.training_years}y",
            test="1y",
            doubts=False,
            votes=self.votes,
            jobs=1,
        ).result
        return SeedResult.of(result.statistics, result.returns.to_numpy(), **self._learned(setup.long_test))

    def _learned(self, period: DateRange) -> dict[str, float]:
        """The vote's hit rate, and a lone learner's mean diagnostics."""
        rows, (first, *others) = period.rows(self.setup.bars), self.votes.scores.values()
        calls = hits(self.votes.vote, self.setup.bars.close)[rows]
        learned = {"hit_percent": 100 * float(np.nanmean(calls)) if np.isfinite(calls).any() else math.nan}
        for key in ("loss", "weight_norm", "sparsity"):
            if key in first.diagnostics and not others:
                learned[key] = float(first.diagnostics[key][rows].mean())
        return learned


def run_buy_and_hold(setup: StudySetup, period: DateRange) -> SeedResult:
    """Buy and hold, with the size and costs of every other run."""
    bars = setup.bars.select(period.rows(setup.bars))
    result = buy_and_hold((setup.spec, bars, setup.spec.money.settings["lots"]))
    return SeedResult.of(result.statistics, result.returns)

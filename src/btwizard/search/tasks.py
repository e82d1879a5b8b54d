"""A share of a search's passes, with all that a thread, a process or another machine needs to run it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from threading import Lock
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import backtrader as bt
import numpy as np

from btwizard.engines.backtrader.runner import build_cerebro, wrapper_of
from btwizard.engines.compiled.passes import PassResults
from btwizard.engines.compiled.sweep import Passes, Sweep
from btwizard.errors import WizardError
from btwizard.market.bars import Bars
from btwizard.signal.composition import Composition
from btwizard.signal.contract import Scores
from btwizard.signal.ensemble import Ensemble
from btwizard.signal.vote import Votes
from btwizard.spec.market_data import MarketData
from btwizard.spec.strategy import StrategySpec
from btwizard.trading.pricing import PricedBars
from btwizard.trading.settings import Orders
from btwizard.trading.totals import BLOCKS, bar_returns
from btwizard.trading.votes import bar_votes

_BUILDING = Lock()


@dataclass(frozen=True, eq=False)
class Stage:
    """What many passes share: the bars, and the account that trades them."""

    spec: StrategySpec
    market: MarketData

    @cached_property
    def tape(self) -> PricedBars:
        spec, (bars, first_row) = self.spec, self.market
        venue = spec.venue()
        return venue.price(bars.select(slice(first_row, None)))

    def sweep(self, spec: StrategySpec) -> Sweep:
        """One for each process. `spec` has rules that can be compiled, which the stage's own may not."""
        with _BUILDING:
            if self not in _SWEEPS:
                _SWEEPS[self] = Sweep(spec, *self.market, self.tape)
            return _SWEEPS[self]


_SWEEPS: WeakKeyDictionary[Stage, Sweep] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class ScoreTask:
    signals: Composition
    name: str
    frozen_from: int | None

    def run(self, stage: Stage) -> Scores | None:
        """The scores of the one signal of that name. None if it reads the account."""
        spec, (bars, first_row) = stage.spec, stage.market
        # The others stay, ignored, so that this one gets the seed that it has among them.
        alone = (
            replace(voter, common=voter.common.model_copy(update={"ignore": voter.name != self.name}))
            for voter in self.signals.signals(ignored=True)
        )
        ensemble = Ensemble(Composition(tuple(alone)), spec.context, spec.data, spec.read)
        if ensemble.needs_account:
            return None
        ensemble.prepare(bars, first_row=self.frozen_from or first_row, freeze=self.frozen_from is not None)
        return ensemble.votes().scores[self.name]


@dataclass(frozen=True, eq=False)
class SweepTask:
    rows: slice
    ballots: Sequence[tuple[Votes, Orders]]
    """What the cues of `passes` are made from."""
    passes: Passes
    names: Sequence[str]
    """The settings of the first and the last pass."""

    def run(self, stage: Stage) -> PassResults:
        passes = replace(self.passes, cues=[bar_votes(votes, orders) for votes, orders in self.ballots])
        sweep = stage.sweep(replace(stage.spec, money=passes.money[0], trailing=passes.trailing[0]))
        try:
            return sweep.run(passes, self.rows)
        except Exception as error:
            raise WizardError(f"{name_passes(self.names)} failed: {explain(error)}") from error


class Run(NamedTuple):
    """One pass for backtrader."""

    name: str
    spec: StrategySpec


@dataclass(frozen=True, eq=False)
class CerebroTask:
    rows: slice
    runs: Sequence[Run]
    votes: Votes | None
    """None when a signal reads the account. The task then has one run, with signals of its own."""
    freeze: bool

    @property
    def names(self) -> list[str]:
        return [run.name for run in self.runs]

    def run(self, stage: Stage, on_pass: Callable[[], None] = lambda: None) -> PassResults:
        """With backtrader's own optimiser. It runs on one core, as its pool hangs when a worker dies."""
        done: list[Any] = []

        def note(strategies: Any) -> None:
            done.append(strategies[0].analyzers[0].rets)
            on_pass()

        try:
            spec, bars = self.runs[0].spec, stage.market.bars.select(slice(self.rows.stop))
            signals = signals_for(spec, bars, self.rows.start, self.votes, self.freeze)
            cerebro = build_cerebro(spec, bars, self.rows.start)
            cerebro.optstrategy(wrapper_of(spec), spec=[run.spec for run in self.runs], signals=[signals])
            cerebro.addanalyzer(_Figures)
            cerebro.optcallback(note)
            cerebro.run(maxcpus=1)
        except (Exception, SystemExit) as error:
            raise WizardError(f"{name_passes([self.names[len(done)]])} failed: {explain(error)}") from error
        return PassResults(*(np.array(own) for own in zip(*done, strict=True)))


Task = SweepTask | CerebroTask


class _Figures(bt.Analyzer):
    def stop(self) -> None:
        broker = self.strategy.broker
        broker.finish()
        self.rets = list(broker.statistics()), block_sums(broker.account.deposit, broker.ledger.equities)


def block_sums(deposit: float, equities: Sequence[float]) -> list[float]:
    """A pass's row of `PassResults.blocks`."""
    returns = bar_returns(deposit, equities)
    blocks = np.split(returns, np.arange(1, BLOCKS) * len(returns) // BLOCKS)
    return [float(np.sum(block**power)) for power in (1, 2) for block in blocks]


def signals_for(
    spec: StrategySpec, bars: Bars, first_row: int, votes: Votes | None, freeze: bool
) -> Votes | Ensemble:
    """The votes on these bars or, failing any, fresh signals that are ready to trade them."""
    if votes is not None:
        return votes.select(slice(len(bars)))
    ensemble = spec.ensemble()
    ensemble.prepare(bars, first_row=first_row, freeze=freeze)
    return ensemble


def name_passes(names: Sequence[str]) -> str:
    if len(set(names)) == 1:
        return f"The pass with {names[0]}"
    return f"One of the passes from {names[0]} to {names[-1]}"


def explain(error: BaseException) -> str:
    return str(error) if isinstance(error, WizardError) else f"{type(error).__name__}: {error}"

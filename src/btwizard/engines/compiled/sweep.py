"""Many backtests of one market, in compiled code. The numbers are those of backtrader."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from btwizard.arrays import Floats, Ints
from btwizard.engines.compiled import plugins
from btwizard.engines.compiled.kernel import kernel
from btwizard.engines.compiled.machine import Prices, start_state
from btwizard.engines.compiled.passes import Inputs, PassResults, Picks, Scratch, Setup, make_scratch
from btwizard.market.bars import Bars
from btwizard.market.indicators import Atr
from btwizard.progress import progress
from btwizard.spec.rules import RuleSpec
from btwizard.spec.strategy import StrategySpec
from btwizard.trading.pricing import PricedBars, Records
from btwizard.trading.records import NO_STOP_OUT, Plan, Terms, layout
from btwizard.trading.statistics import Statistics
from btwizard.trading.totals import BLOCKS
from btwizard.trading.trader import ATR_PERIOD, observes, plan_of


@dataclass(frozen=True, eq=False)
class Passes:
    """What differs from pass to pass, with a value a pass. What is left out is the strategy's own."""

    count: int
    votes: Sequence[Records]
    """From `bar_votes`, a row for each of the sweep's bars."""
    vote_index: Ints | int = 0
    plans: Mapping[str, Any] = field(default_factory=dict)
    """By the fields of `Plan`. The values are not checked."""
    money: Sequence[RuleSpec] = ()
    """All of one kind, like `trailing`."""
    money_index: Ints | int = 0
    trailing: Sequence[RuleSpec] = ()
    trailing_index: Ints | int = 0


class PassTrace(NamedTuple):
    statistics: Statistics
    trades: Records
    equity: Floats
    trough: Floats


def require_compilable(spec: StrategySpec) -> None:
    """Raise `NotCompilableError` unless the sweep can stand in for backtrader. Signals are not looked at."""
    if spec.wrapper != "wizard":
        raise plugins.NotCompilableError("A strategy with its own wrapper runs on backtrader alone.")
    with progress("Compiling the trading rules"):
        plugins.compiled_method(spec.money)
        plugins.compiled_method(spec.trailing)
        kernel()


class Sweep:
    """Trades `bars` from `first_row` with the strategy's instrument, account and fills."""

    def __init__(
        self, spec: StrategySpec, bars: Bars, first_row: int = 0, priced: PricedBars | None = None
    ) -> None:
        require_compilable(spec)
        self.spec, self.bars, self.first_row = spec, bars, first_row
        self.priced = priced or spec.venue().price(bars, first_row)
        self._readings: dict[str, dict[str, Floats]] = {}

    def run(self, passes: Passes, rows: slice | None = None, *, path_seed: int | None = None) -> PassResults:
        """`rows` of `bars` narrows the period. Each pass starts flat. Threads may call it at once."""
        return self._run(passes, rows, path_seed)[0]

    def trace(self, passes: Passes) -> PassTrace:
        """A single pass in full."""
        results, scratch = self._run(passes, None, None, keep=True)
        statistics = Statistics(*results.statistics.squeeze(0).tolist())
        equity, trough, _ = scratch.curves[:, : int(statistics.bars)]
        return PassTrace(statistics, scratch.trades[: int(statistics.trades)], equity, trough)

    def _run(
        self, passes: Passes, rows: slice | None, path_seed: int | None, *, keep: bool = False
    ) -> tuple[PassResults, Scratch]:
        first, stop, _ = (rows or slice(None)).indices(len(self.bars))
        rows = slice(max(first, self.first_row), stop)
        priced = self.priced.select(slice(rows.start - self.first_row, stop - self.first_row))
        priced = priced if path_seed is None else priced.with_seed(path_seed)
        terms = priced.terms
        passes = replace(
            passes, money=passes.money or [self.spec.money], trailing=passes.trailing or [self.spec.trailing]
        )
        plans, picks, inputs = self._tables(passes, rows)
        methods = plugins.compiled_method(passes.money[0]), plugins.compiled_method(passes.trailing[0])
        results = PassResults(
            np.empty((passes.count, len(Statistics._fields))), np.empty((passes.count, 2 * BLOCKS))
        )
        careful = np.array([terms], layout(Terms))
        carefree = np.array([terms._replace(stop_out=NO_STOP_OUT)], layout(Terms))
        prices = Prices(careful, priced.bars[None], np.array([len(priced) - 1]), priced.legs)
        start = start_state(terms.deposit, symbols=1, orders=1)
        setup = Setup(start, prices, prices._replace(terms=carefree), priced.bars_per_year)
        scratch = make_scratch(setup, keep=keep)
        kernel()(setup, plans, picks, inputs, *methods, scratch, results)
        return results, scratch

    def _tables(self, passes: Passes, rows: slice) -> tuple[Records, Records, Inputs]:
        money, trailing = list(map(self._build, passes.money)), list(map(self._build, passes.trailing))
        plans = np.full(
            passes.count, np.array(plan_of(self.spec.orders, money[0], trailing[0]), layout(Plan))
        )
        plans["loss_limit"] = np.array([rule.loss_limit() for rule in money])[passes.money_index]
        sizes = [plugins.constant_lots(rule, self.priced.terms) for rule in money]
        plans["constant_lots"] = np.array(sizes)[passes.money_index]
        for name, values in passes.plans.items():
            plans[name] = values
        picks = np.empty(passes.count, layout(Picks))
        picks["votes"] = passes.vote_index
        picks["money"], picks["trailing"] = passes.money_index, passes.trailing_index
        reads_atr = (plans["in_atr"] | np.isnan(plans["stop_level"] + plans["take_level"])).any()
        inputs = Inputs(
            np.array([[votes[rows]] for votes in passes.votes]),
            self._atr[None, rows] if reads_atr else np.zeros((1, rows.stop - rows.start)),
            plugins.settings_table(money),
            self._readings_table(passes.money, rows),
            plugins.settings_table(trailing),
            self._readings_table(passes.trailing, rows),
        )
        return plans, picks, inputs

    def _build(self, choice: RuleSpec) -> Any:
        return choice.build(self.spec.instrument, self.bars.period)

    def _readings_table(self, choices: Sequence[RuleSpec], rows: slice) -> Floats:
        if not observes(self._build(choices[0])):
            return np.full((1, 1, rows.stop - rows.start), np.nan)
        # Only the latest call's are kept, so that a long search holds no more than one batch of them.
        known, kept = self._readings.get(choices[0].group, {}), {}
        for choice in choices:
            key = repr(choice)
            kept[key] = known[key] if key in known else plugins.readings_of(self._build(choice), self.bars)
        self._readings[choices[0].group] = kept
        return np.array([[kept[repr(choice)][rows]] for choice in choices])

    @cached_property
    def _atr(self) -> Floats:
        atr, bars = Atr(ATR_PERIOD), self.bars
        return np.array(list(map(atr.update, bars.high.tolist(), bars.low.tolist(), bars.close.tolist())))

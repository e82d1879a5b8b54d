"""Evaluating a space's points on its market: many as tasks, or one in full on backtrader."""

from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain, groupby
from typing import Any

import numpy as np

from btwizard.analysis.backtest import trade_markets
from btwizard.analysis.result import LuckTests, Result
from btwizard.arrays import Ints
from btwizard.engines.compiled.plugins import NotCompilableError
from btwizard.engines.compiled.sweep import Passes, compile_for_strategy, require_compilable
from btwizard.errors import WizardError
from btwizard.search.axes import Role
from btwizard.search.batching import Batch, PassSetup, SymbolSetup, batches, group_rows
from btwizard.search.dates import DateRange, require_bars, rows_within
from btwizard.search.executors import Executor
from btwizard.search.outcomes import Winner
from btwizard.search.pass_specs import ClashError, PassSpecs
from btwizard.search.passes import Ranking
from btwizard.search.space import Point, Space
from btwizard.search.store import fingerprint
from btwizard.search.tasks import CerebroTask, Environment, PassTask, SweepTask, name_passes, signals_for
from btwizard.search.vote_cache import VoteCache
from btwizard.signal.vote import Votes, VoteSource
from btwizard.spec.markets import MarketData, about, clock_of, load_markets
from btwizard.trading.statistics import Statistics

_TRAINED_TOGETHER = 7

Skip = Callable[[int, str], None]
"""Told of so many passes that can't run, and why."""


class MismatchError(WizardError):
    """backtrader does not confirm a pass, so none of the search's passes can be trusted."""


class Evaluator:
    def __init__(
        self, space: Space, engine: str | None, votes: Votes | None = None, markets: Sequence[MarketData] = ()
    ) -> None:
        if votes and space.spec.basket:
            raise WizardError("Ready votes belong to one symbol, so a basket can't use them.")
        self.space, self._engine, self._ready_votes = space, engine, votes
        self.markets = markets or load_markets(space.spec)
        self.clock = clock_of(self.markets)
        self.dates = DateRange.of(self.clock.bars, slice(self.clock.first_row, None))
        self.frozen_from: DateRange | None = None
        """Learners stop learning as these dates start."""
        self._specs, self._votes = list(map(PassSpecs, space.members, self.markets)), VoteCache()
        self._engines: dict[Hashable, str] = {}
        if votes:
            self._votes.adopt(Environment(space.spec, self.clock), votes)

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(
            self.space, [market.bars for market in self.markets], self._ready_votes, self._engine
        )

    def setup(self, point: Point, *, diagnostics: bool = False) -> PassSetup:
        """Asking scores the pass's signals and compiles its rules, if that has not been done."""
        symbols = []
        for environment, spec in [specs.at(point) for specs in self._specs]:
            try:
                with about(self.space.spec, spec):
                    votes = self._votes.get(
                        environment, spec.signals, self.frozen_from, diagnostics=diagnostics
                    )
            except WizardError as error:
                if not self.space.having(Role.ENVIRONMENT, Role.SIGNAL):
                    raise
                raise WizardError(f"{name_passes([self.space.describe(point)])} failed: {error}") from error
            symbols.append(SymbolSetup(environment, spec, votes))
        kinds = tuple(
            (spec.wrapper, *(rule.kind for rule in spec.rules), votes is None) for _, spec, votes in symbols
        )
        if kinds not in self._engines:
            self._engines[kinds] = _choose_engine(self._engine, symbols)
        return PassSetup(symbols, self._engines[kinds])

    def tasks(
        self, points: Ints, rows: Ints, dates: DateRange, executor: Executor, skip: Skip
    ) -> Iterator[PassTask]:
        """The tasks for these rows of `points`, made as they are asked for."""
        even_split = -(-len(rows) // (2 * executor.slots()))
        groups = group_rows(self.space, points, rows)
        voters = (voter for member in self.space.spec.members for voter in member.signals.signals())
        if executor.trains or any(voter.signal_class().learns for voter in voters):
            groups = self._train_ahead(groups, points, executor)
        for batch in batches(self._runnable(groups, points, even_split, skip), even_split):
            yield self._task(batch, points, dates)

    def winner(self, ranking: Ranking, *, other_paths: bool = False) -> Winner:
        point = ranking.best_point
        result = self.backtest(point, ranking.dates, ranking.best_statistics, luck_tests=other_paths)
        # A single run's tests of luck know nothing of the search, and would flatter its winner.
        result = replace(result, luck=LuckTests(path_profits=result.luck.path_profits))
        return Winner(self.space.settings_at(point), self.space.spec_at(point), result)

    def backtest(
        self, point: Point, dates: DateRange, expected: Sequence[float] = (), *, luck_tests: bool = False
    ) -> Result:
        """One pass in full, on backtrader. Its statistics must come out as `expected`."""
        spec = self.space.spec_at(point).with_settings({"from": dates.first, "to": dates.last})
        result = trade_markets(spec, *self.signals(point, dates), doubts=luck_tests)
        for name, swept, traded in zip(Statistics._fields, expected, result.statistics, strict=False):
            if not np.isclose(swept, traded, rtol=1e-6, atol=1e-4, equal_nan=True):
                raise MismatchError(
                    f"With {self.space.describe(point)}, the search gave {name} = {swept:.10g}, and"
                    f" backtrader now gives {traded:.10g}. Unless a plug-in of yours is random, or keeps"
                    " state from one run to the next, this is a fault in btwizard."
                )
        return result

    def signals(
        self, point: Point, dates: DateRange, *, to_end: bool = False
    ) -> tuple[list[MarketData], list[VoteSource]]:
        """Each symbol's bars up to the last of these dates or the very end, and this pass's votes on them."""
        symbols, markets, signals = self.setup(point, diagnostics=True).symbols, [], []
        require_bars(self.clock if len(symbols) > 1 else symbols[0].environment.market, dates)
        for environment, spec, votes in symbols:
            bars, rows = environment.market.bars, rows_within(environment.market, dates)
            markets.append(MarketData(bars if to_end else bars.select(slice(rows.stop)), rows.start))
            signals.append(
                signals_for(spec, markets[-1], environment.market, votes, freeze=dates == self.frozen_from)
            )
        return markets, signals

    def _train_ahead(self, groups: Iterator[Ints], points: Ints, executor: Executor) -> Iterator[Ints]:
        """The same groups, each held back until the learners of a few later ones are being trained."""
        scored = list(self.space.having(Role.ENVIRONMENT, Role.RULE_KIND, Role.SIGNAL))
        waiting: deque[list[Ints]] = deque()
        for _, same in groupby(groups, lambda rows: points[rows[0], scored].tolist()):
            waiting.append(list(same))
            with suppress(ClashError):
                for environment, spec in (
                    specs.at(points[waiting[-1][0][0]].tolist()) for specs in self._specs
                ):
                    self._votes.prefetch(environment, spec.signals, self.frozen_from, executor)
            if len(waiting) > max(2 * executor.slots(), _TRAINED_TOGETHER):
                yield from waiting.popleft()
        yield from chain.from_iterable(waiting)

    def _runnable(
        self, groups: Iterator[Ints], points: Ints, even_split: int, skip: Skip
    ) -> Iterator[tuple[PassSetup, Ints]]:
        """The groups, cut to fit a task, and without the passes whose settings clash."""
        for group in groups:
            try:
                setup = self.setup(points[group[0]].tolist())
            except ClashError as clash:
                skip(len(group), str(clash))
                continue
            size = setup.task_size(even_split)
            for first in range(0, len(group), size):
                rows = group[first : first + size]
                refusals = (specs.refusals(points[rows]) for specs in self._specs)
                if refused := {row: reason for own in refusals for row, reason in own.items()}:
                    skip(len(refused), refused[min(refused)])
                    rows = np.delete(rows, list(refused))
                if len(rows):
                    yield setup, rows

    def _task(self, batch: Batch, points: Ints, dates: DateRange) -> PassTask:
        symbols, engine = batch[0][0]
        environments, rows = (
            [symbol.environment for symbol in symbols],
            np.concatenate([rows for _, rows in batch]),
        )
        bars = [rows_within(environment.market, dates) for environment in environments]
        require_bars(self.clock if len(symbols) > 1 else environments[0].market, dates)
        if engine == "compiled":
            names = [self.space.describe(points[rows[end]]) for end in (0, -1)]
            tables = (
                _tables(batch, place, specs.plans(points[rows])) for place, specs in enumerate(self._specs)
            )
            return SweepTask(environments, rows, bars, names, *zip(*tables, strict=True))
        specs = [
            self.space.spec.with_members(
                [
                    replace(spec, orders=own.orders_at(point))
                    for (_, spec, _), own in zip(setup.symbols, self._specs, strict=True)
                ]
            )
            for setup, group in batch
            for point in points[group].tolist()
        ]
        names, votes = (
            list(map(self.space.describe, points[rows].tolist())),
            [symbol.votes for symbol in symbols],
        )
        return CerebroTask(environments, rows, bars, names, specs, votes, freeze=dates == self.frozen_from)


def _choose_engine(asked: str | None, symbols: Sequence[SymbolSetup]) -> str:
    if asked == "backtrader":
        return asked
    try:
        for _, spec, votes in symbols:
            if votes is None:
                raise NotCompilableError("A signal that reads the real account runs on backtrader alone.")
            require_compilable(spec)
    except NotCompilableError:
        if asked == "compiled":
            raise
        return "backtrader"
    compile_for_strategy([symbol.spec for symbol in symbols])
    return "compiled"


def _tables(batch: Batch, place: int, plans: dict[str, Any]) -> tuple[Passes, list[Any]]:
    """One symbol's passes, and their votes. What several passes share is listed once."""
    counts, setups = [len(rows) for _, rows in batch], [setup.symbols[place] for setup, _ in batch]
    specs = [setup.spec for setup in setups]

    def table(values: list[Any], keys: list[Any]) -> tuple[list[Any], Ints]:
        distinct = dict(zip(keys, values, strict=True))
        places = {key: place for place, key in enumerate(distinct)}
        return list(distinct.values()), np.repeat([places[key] for key in keys], counts)

    votes, vote_index = table(
        [(setup.votes, setup.spec.orders) for setup in setups],
        [(id(spec.orders), *map(id, spec.signals.voters)) for spec in specs],
    )
    money, trailing = (
        table(rules, list(map(id, rules)))
        for rules in ([spec.money for spec in specs], [spec.trailing for spec in specs])
    )
    exits = [[*spec.exits.values()] for spec in specs]
    exit_sets = table(exits, [tuple(map(id, rules)) for rules in exits])
    return Passes(sum(counts), (), vote_index, plans, *money, *trailing, *exit_sets), votes

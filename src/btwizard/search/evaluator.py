"""Evaluating a space's points on its market: many as tasks, or one in full on backtrader."""

from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain, groupby
from typing import Any

import numpy as np

from btwizard.analysis.backtest import trade_market
from btwizard.analysis.result import LuckTests, Result
from btwizard.arrays import Ints
from btwizard.engines.compiled.plugins import NotCompilableError
from btwizard.engines.compiled.sweep import Passes, require_compilable
from btwizard.errors import WizardError
from btwizard.search.axes import Role
from btwizard.search.batching import Batch, PassSetup, batches, group_rows
from btwizard.search.dates import DateRange, traded_rows
from btwizard.search.executors import Executor
from btwizard.search.outcomes import Winner
from btwizard.search.pass_specs import ClashError, PassSpecs
from btwizard.search.passes import Ranking
from btwizard.search.space import Point, Space
from btwizard.search.store import fingerprint
from btwizard.search.tasks import CerebroTask, Environment, PassTask, SweepTask, name_passes, signals_for
from btwizard.search.vote_cache import VoteCache
from btwizard.signal.vote import Votes, VoteSource
from btwizard.spec.strategy import MarketData, StrategySpec, load_market
from btwizard.trading.statistics import Statistics

_TRAINED_TOGETHER = 7

Skip = Callable[[int, str], None]
"""Told of so many passes that can't run, and why."""


class MismatchError(WizardError):
    """backtrader does not confirm a pass, so none of the search's passes can be trusted."""


class Evaluator:
    def __init__(
        self, space: Space, engine: str | None, votes: Votes | None = None, market: MarketData | None = None
    ) -> None:
        self.space, self._engine, self._ready_votes = space, engine, votes
        self.market = market or load_market(space.spec)
        self.dates = DateRange.of(self.market.bars, slice(self.market.first_row, None))
        self.frozen_from: DateRange | None = None
        """Learners stop learning as these dates start."""
        self._specs, self._votes = PassSpecs(space, self.market), VoteCache()
        self._engines: dict[Hashable, str] = {}
        if votes:
            self._votes.adopt(Environment(space.spec, self.market), votes)

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.space, self.market.bars, self._ready_votes, self._engine)

    def setup(self, point: Point, *, diagnostics: bool = False) -> PassSetup:
        """Asking scores the pass's signals and compiles its rules, if that has not been done."""
        environment, spec = self._specs.at(point)
        try:
            votes = self._votes.get(environment, spec.signals, self.frozen_from, diagnostics=diagnostics)
        except WizardError as error:
            if not self.space.having(Role.ENVIRONMENT, Role.SIGNAL):
                raise
            raise WizardError(f"{name_passes([self.space.describe(point)])} failed: {error}") from error
        kinds = spec.wrapper, spec.money.kind, spec.trailing.kind, votes is None
        if kinds not in self._engines:
            self._engines[kinds] = _choose_engine(self._engine, spec, votes)
        return PassSetup(environment, spec, votes, self._engines[kinds])

    def tasks(
        self, points: Ints, rows: Ints, dates: DateRange, executor: Executor, skip: Skip
    ) -> Iterator[PassTask]:
        """The tasks for these rows of `points`, made as they are asked for."""
        even_split = -(-len(rows) // (2 * executor.slots()))
        groups = group_rows(self.space, points, rows)
        if executor.trains or any(voter.signal_class().learns for voter in self.space.spec.signals.signals()):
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
        result = trade_market(spec, *self.signals(point, dates), doubts=luck_tests)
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
    ) -> tuple[MarketData, VoteSource]:
        """The bars up to the last of these dates or the very end, and this pass's votes on them."""
        setup = self.setup(point, diagnostics=True)
        market = setup.environment.market
        rows = traded_rows(market, dates)
        bars = market.bars if to_end else market.bars.select(slice(rows.stop))
        signals = signals_for(setup.spec, bars, rows.start, setup.votes, freeze=dates == self.frozen_from)
        return MarketData(bars, rows.start), signals

    def _train_ahead(self, groups: Iterator[Ints], points: Ints, executor: Executor) -> Iterator[Ints]:
        """The same groups, each held back until the learners of a few later ones are being trained."""
        scored = list(self.space.having(Role.ENVIRONMENT, Role.RULE_KIND, Role.SIGNAL))
        waiting: deque[list[Ints]] = deque()
        for _, same in groupby(groups, lambda rows: points[rows[0], scored].tolist()):
            waiting.append(list(same))
            with suppress(ClashError):
                environment, spec = self._specs.at(points[waiting[-1][0][0]].tolist())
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
                if refused := self._specs.refusals(points[rows]):
                    skip(len(refused), refused[min(refused)])
                    rows = np.delete(rows, list(refused))
                if len(rows):
                    yield setup, rows

    def _task(self, batch: Batch, points: Ints, dates: DateRange) -> PassTask:
        environment, _, votes, engine = batch[0][0]
        rows, bars = np.concatenate([rows for _, rows in batch]), traded_rows(environment.market, dates)
        if engine == "compiled":
            names = [self.space.describe(points[rows[end]]) for end in (0, -1)]
            return SweepTask(environment, rows, bars, names, *_tables(batch, self._specs.plans(points[rows])))
        specs = [
            replace(setup.spec, orders=self._specs.orders_at(point))
            for setup, group in batch
            for point in points[group].tolist()
        ]
        names = list(map(self.space.describe, points[rows].tolist()))
        return CerebroTask(environment, rows, bars, names, specs, votes, freeze=dates == self.frozen_from)


def _choose_engine(asked: str | None, spec: StrategySpec, votes: Votes | None) -> str:
    if asked == "backtrader":
        return asked
    try:
        if votes is None:
            raise NotCompilableError("A signal that reads the real account runs on backtrader alone.")
        require_compilable(spec)
    except NotCompilableError:
        if asked == "compiled":
            raise
        return "backtrader"
    return "compiled"


def _tables(batch: Batch, plans: dict[str, Any]) -> tuple[Passes, list[Any]]:
    """A sweep's passes, and their votes. What several passes share is listed once."""
    counts, specs = [len(rows) for _, rows in batch], [setup.spec for setup, _ in batch]

    def table(values: list[Any], keys: list[Any]) -> tuple[list[Any], Ints]:
        distinct = dict(zip(keys, values, strict=True))
        places = {key: place for place, key in enumerate(distinct)}
        return list(distinct.values()), np.repeat([places[key] for key in keys], counts)

    votes, vote_index = table(
        [(setup.votes, setup.spec.orders) for setup, _ in batch],
        [(id(spec.orders), *map(id, spec.signals.voters)) for spec in specs],
    )
    (money, money_index), (trailing, trailing_index) = (
        table(rules, list(map(id, rules)))
        for rules in ([spec.money for spec in specs], [spec.trailing for spec in specs])
    )
    return Passes(sum(counts), (), vote_index, plans, money, money_index, trailing, trailing_index), votes

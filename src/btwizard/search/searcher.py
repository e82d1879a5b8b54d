"""Searching one strategy's settings on a period, and trading the winner on backtrader."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from btwizard.analysis.backtest import trade_market
from btwizard.analysis.result import LuckTests, Result
from btwizard.arrays import Floats, Ints
from btwizard.errors import WizardError
from btwizard.search.batching import Batcher, traded_rows
from btwizard.search.criteria import column
from btwizard.search.dates import DateRange
from btwizard.search.methods import Method, blank, has_run
from btwizard.search.outcomes import Winner
from btwizard.search.recipes import ClashError, Recipes
from btwizard.search.scorebook import Scorebook
from btwizard.search.session import Session
from btwizard.search.space import Point, Space
from btwizard.search.store import Finished, Store, fingerprint
from btwizard.search.tasks import CerebroTask, Stage, signals_for
from btwizard.signal.array_file import scores_as_arrays
from btwizard.signal.ensemble import Ensemble
from btwizard.signal.vote import Votes
from btwizard.spec.market_data import MarketData, load_market
from btwizard.trading.statistics import Statistics


class Tried(NamedTuple):
    """The passes of one period."""

    period: DateRange
    passes: Finished
    fitness: Floats
    min_trades: int

    @property
    def best(self) -> int | None:
        """Of equals, the first."""
        row = int(self.fitness.argmax())
        return row if self.fitness[row] > -np.inf else None

    def why_none(self) -> str:
        most = column(self.passes.statistics, "trades").max()
        if not most:
            return f"No pass made a trade from {self.period}. Try lower thresholds, or a longer period."
        if most < self.min_trades:
            return f"No pass made {self.min_trades:,} trades from {self.period}: the most was {most:,.0f}."
        return f"The criterion ruled out every pass from {self.period}."


class Searcher:
    def __init__(self, session: Session, space: Space, market: MarketData | None = None) -> None:
        options = session.options
        self.session, self.space = session, space
        self.method = Method.of(options.get("method", "grid"), options.get("passes"), space)
        self.market = market or load_market(space.spec)
        self.whole = DateRange.of(self.market.bars, slice(self.market.first_row, None))
        scorebook = Scorebook()
        if votes := options.get("votes"):
            scorebook.adopt(Stage(space.spec, self.market), votes)
        self._recipes = Recipes(space, self.market)
        self._batcher = Batcher(self._recipes, scorebook, session.engine)

    def freeze_from(self, period: DateRange | None) -> None:
        """Stop the learners as this period starts, if the search was asked to."""
        self._batcher.frozen_from = period if self.session.options.get("freeze") else None

    def search(self, period: DateRange) -> Tried:
        session, criterion = self.session, self.session.criterion
        self._warm_up()
        store = session.store(self._store_name(period))
        with session.timing():
            run = partial(self._run, period, store)
            passes = self.method.search(self.space, criterion, run, self._recall(store))
        session.advance(self.method.passes - len(passes.points))
        if not (ran := has_run(passes.statistics)).any():
            raise WizardError(f"No pass can run. {next(iter(session.skipped))}")
        if not ran.all():
            passes = _packed(passes, np.flatnonzero(ran))
        session.pass_count += len(passes.points)
        fewest = criterion.fewest_trades(column(passes.statistics, "trades").max())
        return Tried(period, passes, criterion.fitness(passes.statistics, fewest), fewest)

    def retry(self, points: Ints, period: DateRange) -> Floats:
        """The statistics of these passes on another period."""
        passes = blank(points)
        self._run(period, None, passes, np.arange(len(points)))
        return passes.statistics

    def winner(self, tried: Tried, row: int, *, other_paths: bool = False) -> Winner:
        point = tried.passes.points[row].tolist()
        result = self.trade(point, tried.period, tried.passes.statistics[row], doubts=other_paths)
        # A single run's tests of luck know nothing of the search, and would flatter its winner.
        result = replace(result, luck=LuckTests(path_profits=result.luck.path_profits))
        return Winner(self.space.settings_at(point), self.space.spec_at(point), result)

    def trade(
        self, point: Point, period: DateRange, expected: Floats | None = None, *, doubts: bool = False
    ) -> Result:
        """One pass in full, on backtrader. It must come out as `expected`."""
        spec = self.space.spec_at(point).with_settings({"from": period.first, "to": period.last})
        market, signals = self.signals(point, period)
        result = trade_market(spec, market, signals, doubts=doubts)
        if expected is not None:
            self._require_same(point, expected, result.statistics)
        return result

    def _require_same(self, point: Point, expected: Floats, statistics: Statistics) -> None:
        for name, swept, traded in zip(Statistics._fields, expected, statistics, strict=True):
            if not np.isclose(swept, traded, rtol=1e-6, atol=1e-4, equal_nan=True):
                self.session.forget()
                raise WizardError(
                    f"With {self.space.describe(point)}, the search gave {name} = {swept:.10g}, and"
                    f" backtrader now gives {traded:.10g}. Unless a plug-in of yours is random, or keeps"
                    " state from one run to the next, this is a fault in btwizard."
                )

    def signals(
        self, point: Point, period: DateRange, *, to_end: bool = False
    ) -> tuple[MarketData, Votes | Ensemble]:
        """The bars up to the period's end or the very end, and this pass's votes on them."""
        recipe = self._recipes.at(point)
        rows = traded_rows(recipe.stage.market, period)
        bars = recipe.stage.market.bars if to_end else recipe.stage.market.bars.select(slice(rows.stop))
        votes = self._batcher.votes(recipe, point, diagnostics=True)
        self.session.engines.add("compiled" if self._batcher.is_compiled(recipe, votes) else "backtrader")
        freeze = period == self._batcher.frozen_from
        return MarketData(bars, rows.start), signals_for(
            self.space.spec_at(point), bars, rows.start, votes, freeze
        )

    def _warm_up(self) -> None:
        """Connect, score and compile before the clock starts."""
        _ = self.session.workers
        with suppress(ClashError):
            point = [0] * len(self.space.axes)
            recipe = self._recipes.at(point)
            self._batcher.is_compiled(recipe, self._batcher.votes(recipe, point))

    def _recall(self, store: Store) -> Iterator[Finished]:
        for finished in store.recall():
            self.session.resumed += len(finished.points)
            self.session.advance(len(finished.points))
            yield finished

    def _run(self, period: DateRange, store: Store | None, passes: Finished, rows: Ints) -> None:
        session, workers = self.session, self.session.workers
        trainer = workers.submit if workers.trains else None
        shares = self._batcher.shares(passes.points, rows, period, workers.slots, trainer)
        for share, swept in workers.run(shares):
            if swept is None:
                session.skipped[share.reason] += len(share.rows)
            else:
                session.engines.add("backtrader" if isinstance(share.task, CerebroTask) else "compiled")
                statistics = _rounded(swept.statistics)
                passes.statistics[share.rows], passes.blocks[share.rows] = statistics, swept.blocks
                if store:
                    store.add(Finished(passes.points[share.rows], statistics, swept.blocks))
            session.advance(len(share.rows))

    def _store_name(self, period: DateRange) -> str:
        return hashlib.sha256(f"{self._fingerprint} {period}".encode()).hexdigest()[:32]

    @cached_property
    def _fingerprint(self) -> str:
        ready = hashlib.sha256()
        for scores in votes.scores.values() if (votes := self.session.options.get("votes")) else ():
            for values in scores_as_arrays(scores).values():
                ready.update(values.tobytes())
        return fingerprint(
            self.space, self.market.bars.digest(), ready.hexdigest(), self.session.engine, self.method.name
        )


def _packed(passes: Finished, rows: Ints) -> Finished:
    """These rows, moved to the front a column at a time. A copy would double a large search's memory."""
    for table in passes:
        for values in table.T:
            values[: len(rows)] = values[rows]
    return passes.select(slice(len(rows)))


def _rounded(statistics: Floats) -> Floats:
    """As a single run prints them, so that a last bit never decides between equal passes."""
    with np.errstate(over="ignore"):
        rounded = statistics.round(10) + 0.0
    return np.where(np.isfinite(rounded), rounded, statistics)

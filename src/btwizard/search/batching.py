"""Cutting passes into tasks. Those that share their dear parts go together, to an engine that suits them."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain, groupby
from typing import Any, NamedTuple

import numpy as np

from btwizard.arrays import Ints
from btwizard.engines.compiled.plugins import NotCompilableError
from btwizard.engines.compiled.sweep import Passes, require_compilable
from btwizard.errors import WizardError
from btwizard.search.axes import Role
from btwizard.search.dates import FEWEST_BARS, DateRange
from btwizard.search.recipes import ClashError, Recipe, Recipes
from btwizard.search.scorebook import Scorebook, Submit
from btwizard.search.space import Point
from btwizard.search.tasks import CerebroTask, Run, Stage, SweepTask, Task, name_passes
from btwizard.signal.vote import Votes
from btwizard.spec.market_data import MarketData
from btwizard.spec.strategy import StrategySpec

# A task lasts about a second, so that Ctrl-C loses little, and its tables of a value a bar stay small.
_BARS_A_SWEEP = 20_000_000
_BARS_A_CEREBRO = 20_000
_TABLE_CELLS = 1_000_000
_SWEEP_SIZES = (64, 16_384)
_SECONDS_GATHERING = 1.0


class Share(NamedTuple):
    """A task, and the rows of its passes among the points. With no task, they are skipped for a `reason`."""

    rows: Ints
    stage: Stage | None = None
    task: Task | None = None
    reason: str = ""


class _Piece(NamedTuple):
    rows: Ints
    recipe: Recipe
    votes: Votes | None


@dataclass
class _Batch:
    """Pieces of one stage, engine and pair of rule kinds."""

    pieces: list[_Piece] = field(default_factory=list)
    kinds: tuple[Any, ...] = ()
    passes: int = 0
    began: float = field(default_factory=time.monotonic)


class Batcher:
    def __init__(self, recipes: Recipes, scorebook: Scorebook, engine: str | None) -> None:
        self.recipes, self._scorebook, self._engine = recipes, scorebook, engine
        self.frozen_from: DateRange | None = None
        """Learners stop learning as this period starts."""
        self._compilable: dict[tuple[Any, ...], bool] = {}
        self._space = recipes.space

    def votes(self, recipe: Recipe, point: Point, *, diagnostics: bool = False) -> Votes | None:
        try:
            return self._scorebook.votes(
                recipe.stage, recipe.signals, self._frozen_row(recipe), diagnostics=diagnostics
            )
        except WizardError as error:
            if not self._space.rescores:
                raise
            raise WizardError(f"{name_passes([self._space.describe(point)])} failed: {error}") from error

    def _frozen_row(self, recipe: Recipe) -> int | None:
        return None if self.frozen_from is None else self.frozen_from.rows(recipe.stage.market.bars).start

    def is_compiled(self, recipe: Recipe, votes: Votes | None) -> bool:
        """Whether the sweep runs this pass. Asking compiles its rules."""
        if self._engine == "backtrader":
            return False
        kinds = (
            recipe.stage.spec.wrapper,
            recipe.money.choice.kind,
            recipe.trailing.choice.kind,
            votes is None,
        )
        if kinds not in self._compilable:
            try:
                if votes is None:
                    raise NotCompilableError("A signal that reads the real account runs on backtrader alone.")
                require_compilable(_spec_of(recipe))
            except NotCompilableError:
                if self._engine == "compiled":
                    raise
                self._compilable[kinds] = False
        return self._compilable.setdefault(kinds, True)

    def shares(
        self, points: Ints, rows: Ints, period: DateRange, slots: int, submit: Submit | None
    ) -> Iterator[Share]:
        """The tasks for these rows of `points`, made as they are asked for.

        `slots` of them can run at once. With `submit`, learners are trained through it, a few ahead.
        """
        batch, evenly = _Batch(), -(-len(rows) // (2 * slots))
        groups = self._alike(points, rows)
        for alike in self._ordering(groups, points, 2 * slots, submit) if submit else groups:
            point = points[alike[0]].tolist()
            try:
                recipe = self.recipes.at(point)
            except ClashError as clash:
                yield Share(alike, reason=str(clash))
                continue
            votes, bars = self.votes(recipe, point), len(recipe.stage.market.bars)
            compiled = self.is_compiled(recipe, votes)
            if compiled:
                size = min(max(1, _BARS_A_SWEEP // bars), int(np.clip(evenly, *_SWEEP_SIZES)))
            else:
                size = 1 if votes is None else max(1, min(_BARS_A_CEREBRO // bars, evenly))
            kinds = recipe.stage, recipe.money.choice.kind, recipe.trailing.choice.kind, compiled
            for first in range(0, len(alike), size):
                own = alike[first : first + size]
                if refused := dict(self.recipes.refusals(recipe, points[own])):
                    yield Share(own[list(refused)], reason=next(iter(refused.values())))
                    own = np.delete(own, list(refused))
                if batch.pieces and (
                    kinds != batch.kinds
                    or batch.passes + len(own) > size
                    or len(batch.pieces) * bars > _TABLE_CELLS
                    or time.monotonic() - batch.began > _SECONDS_GATHERING
                ):
                    yield from self._tasks(batch, points, period)
                    batch = _Batch()
                if len(own):
                    batch.pieces.append(_Piece(own, recipe, votes))
                    batch.kinds, batch.passes = kinds, batch.passes + len(own)
        if batch.pieces:
            yield from self._tasks(batch, points, period)

    def _alike(self, points: Ints, rows: Ints) -> Iterator[Ints]:
        """Rows that differ in thresholds and levels alone, with the dearest keys changing least often."""
        axes = self._space.axes
        dear = [column for column, axis in enumerate(axes) if axis.role != Role.ORDERS]
        dear.sort(key=lambda column: axes[column].role, reverse=True)
        if dear:
            rows = rows[np.lexsort([points[rows, column] for column in dear])]
        places = points[:, dear][rows]
        changes = np.flatnonzero((places[1:] != places[:-1]).any(axis=1)) + 1
        for first, stop in zip(np.append(0, changes), np.append(changes, len(rows)), strict=True):
            if stop > first:
                yield rows[first:stop]

    def _ordering(self, groups: Iterator[Ints], points: Ints, ahead: int, submit: Submit) -> Iterator[Ints]:
        """The same groups, each held back until the scores of so many later settings have been ordered."""
        scored = [column for column, axis in enumerate(self._space.axes) if axis.role <= Role.SIGNAL]
        waiting: deque[list[Ints]] = deque()
        for _, same in groupby(groups, lambda alike: points[alike[0], scored].tolist()):
            waiting.append(list(same))
            with suppress(ClashError):
                recipe = self.recipes.at(points[waiting[-1][0][0]].tolist())
                self._scorebook.order(recipe.stage, recipe.signals, self._frozen_row(recipe), submit)
            if len(waiting) > ahead:
                yield from waiting.popleft()
        yield from chain.from_iterable(waiting)

    def _tasks(self, batch: _Batch, points: Ints, period: DateRange) -> Iterator[Share]:
        stage = batch.pieces[0].recipe.stage
        bars = traded_rows(stage.market, period)
        if batch.kinds[-1]:
            rows = np.concatenate([piece.rows for piece in batch.pieces])
            yield Share(rows, stage, self._sweep_task(batch.pieces, points[rows], bars))
            return
        for _, group in groupby(batch.pieces, lambda piece: piece.recipe.signals):
            pieces = list(group)
            runs = [self._run(piece, point) for piece in pieces for point in points[piece.rows].tolist()]
            task = CerebroTask(bars, runs, pieces[0].votes, freeze=period == self.frozen_from)
            yield Share(np.concatenate([piece.rows for piece in pieces]), stage, task)

    def _sweep_task(self, pieces: list[_Piece], points: Ints, bars: slice) -> SweepTask:
        counts, recipes = [len(piece.rows) for piece in pieces], [piece.recipe for piece in pieces]

        def table(values: list[Any], keys: list[Any]) -> tuple[list[Any], Ints]:
            places = {key: place for place, key in enumerate(dict.fromkeys(keys))}
            return list(dict(zip(keys, values, strict=True)).values()), np.repeat(
                [places[k] for k in keys], counts
            )

        ballots, cue_index = table(
            [(piece.votes, piece.recipe.orders) for piece in pieces],
            [(id(own.orders), *map(id, own.signals.voters)) for own in recipes],
        )
        (money, money_index), (trailing, trailing_index) = (
            table([rule.choice for rule in rules], list(map(id, rules)))
            for rules in ([own.money for own in recipes], [own.trailing for own in recipes])
        )
        passes = Passes(
            count=len(points),
            cues=(),
            cue_index=cue_index,
            plans=self.recipes.plans(points),
            money=money,
            money_index=money_index,
            trailing=trailing,
            trailing_index=trailing_index,
        )
        return SweepTask(bars, ballots, passes, [self._space.describe(points[end]) for end in (0, -1)])

    def _run(self, piece: _Piece, point: Point) -> Run:
        spec = replace(_spec_of(piece.recipe), orders=self.recipes.orders_at(piece.recipe, point))
        return Run(self._space.describe(point), spec)


def traded_rows(market: MarketData, period: DateRange) -> slice:
    bars, first_row = market
    rows = period.rows(bars)
    if (count := rows.stop - max(rows.start, first_row)) < FEWEST_BARS:
        raise WizardError(
            f"Too few bars: {max(count, 0)} from {period}, and at least {FEWEST_BARS} are needed."
        )
    return slice(max(rows.start, first_row), rows.stop)


def _spec_of(recipe: Recipe) -> StrategySpec:
    rules: dict[str, Any] = {"money": recipe.money.choice, "trailing": recipe.trailing.choice}
    return replace(recipe.stage.spec, signals=recipe.signals, orders=recipe.orders, **rules)

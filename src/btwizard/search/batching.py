"""Which passes go together in a task: those that share their dear parts, for about a second's work."""

import time
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from btwizard.arrays import Ints
from btwizard.search.axes import Role
from btwizard.search.space import Space
from btwizard.search.swept import Swept, run_starts
from btwizard.search.tasks import Environment
from btwizard.signal.vote import Votes
from btwizard.spec.strategy import StrategySpec

# A task lasts about a second, so that Ctrl-C loses little, and its tables of a value a bar stay small.
_BARS_A_SWEEP = 20_000_000
_BARS_A_CEREBRO = 20_000
_TABLE_CELLS, _FEWEST_COLUMNS = 1_000_000, 4
_SWEEP_SIZES = (64, 16_384)
_SECONDS_GATHERING = 1.0


class SymbolSetup(NamedTuple):
    environment: Environment
    spec: StrategySpec
    votes: Votes | None
    """None when a signal reads the account."""


class PassSetup(NamedTuple):
    """What passes share when they differ in thresholds and levels alone."""

    symbols: list[SymbolSetup]
    engine: str

    @property
    def bars(self) -> int:
        return sum(len(symbol.environment.market.bars) for symbol in self.symbols)

    def task_size(self, even_split: int) -> int:
        """The most such passes in a task. `even_split` passes a task would keep every core busy."""
        bars, (fewest, most) = self.bars, _SWEEP_SIZES
        if self.engine == "compiled":
            return max(
                1, min(_BARS_A_SWEEP * min(len(self.symbols), 4) // bars, max(even_split, fewest), most)
            )
        reads_account = any(symbol.votes is None for symbol in self.symbols)
        return 1 if reads_account else max(1, min(_BARS_A_CEREBRO // bars, even_split))

    @property
    def task_key(self) -> tuple[Any, ...]:
        """What all the passes of a task must share."""
        return tuple(
            (environment, [rule.kind for rule in spec.rules], self.engine == "compiled" or spec.signals)
            for environment, spec, _ in self.symbols
        )


class Group(NamedTuple):
    """Passes that differ in thresholds, levels and `swept` keys alone."""

    setup: PassSetup
    rows: Ints
    swept: Swept
    vote_starts: Ints
    """The places among `rows` at which the votes change."""


def group_rows(space: Space, points: Ints, rows: Ints, swept: Swept) -> Iterator[Ints]:
    """Rows that share a setup, with the dearest keys changing least often."""
    cheap = space.having(Role.ORDERS) | {*swept.votes, *swept.costs}
    dear = sorted(set(range(len(space.axes))) - cheap, key=lambda c: (-space.axes[c].role, c))
    if order := [*swept.votes[::-1], *dear]:
        rows = rows[np.lexsort([points[rows, column] for column in order])]
    for first, stop in pairwise([*run_starts(points[:, dear][rows]), len(rows)]):
        if stop > first:
            yield rows[first:stop]


def cut_by_votes(points: Ints, rows: Ints, swept: Swept, bars: int) -> list[Ints]:
    """A group in parts, each with no more columns of votes than a task may have."""
    most = max(_TABLE_CELLS // bars, _FEWEST_COLUMNS)
    return np.split(rows, swept.vote_starts(points[rows])[most::most]) if swept.votes else [rows]


def batches(groups: Iterable[Group], even_split: int) -> Iterator[list[Group]]:
    batch: list[Group] = []
    passes, columns, began = 0, 0, time.monotonic()
    for group in groups:
        setup = group.setup
        if batch and (
            setup.task_key != batch[0].setup.task_key
            or passes + len(group.rows) > setup.task_size(even_split)
            or (columns + len(group.vote_starts)) * setup.bars > _TABLE_CELLS
            or time.monotonic() - began > _SECONDS_GATHERING
        ):
            yield batch
            batch, passes, columns, began = [], 0, 0, time.monotonic()
        batch.append(group)
        passes, columns = passes + len(group.rows), columns + len(group.vote_starts)
    if batch:
        yield batch

"""Which passes go together in a task: those that share their dear parts, for about a second's work."""

import time
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from btwizard.arrays import Ints
from btwizard.search.axes import Role
from btwizard.search.space import Space
from btwizard.search.tasks import Environment
from btwizard.signal.vote import Votes
from btwizard.spec.strategy import StrategySpec

# A task lasts about a second, so that Ctrl-C loses little, and its tables of a value a bar stay small.
_BARS_A_SWEEP = 20_000_000
_BARS_A_CEREBRO = 20_000
_TABLE_CELLS = 1_000_000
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


Batch = list[tuple[PassSetup, Ints]]
"""The rows of a task's passes, by their setup."""


def group_rows(space: Space, points: Ints, rows: Ints) -> Iterator[Ints]:
    """Rows that share a setup, with the dearest keys changing least often."""
    dear = [column for column, axis in enumerate(space.axes) if axis.role != Role.ORDERS]
    dear.sort(key=lambda column: space.axes[column].role, reverse=True)
    if dear:
        rows = rows[np.lexsort([points[rows, column] for column in dear])]
    places = points[:, dear][rows]
    changes = np.flatnonzero((places[1:] != places[:-1]).any(axis=1)) + 1
    for first, stop in zip(np.append(0, changes), np.append(changes, len(rows)), strict=True):
        if stop > first:
            yield rows[first:stop]


def batches(groups: Iterable[tuple[PassSetup, Ints]], even_split: int) -> Iterator[Batch]:
    batch: Batch = []
    passes, began = 0, time.monotonic()
    for setup, rows in groups:
        if batch and (
            setup.task_key != batch[0][0].task_key
            or passes + len(rows) > setup.task_size(even_split)
            or len(batch) * setup.bars > _TABLE_CELLS
            or time.monotonic() - began > _SECONDS_GATHERING
        ):
            yield batch
            batch, passes, began = [], 0, time.monotonic()
        batch.append((setup, rows))
        passes += len(rows)
    if batch:
        yield batch

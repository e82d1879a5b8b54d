"""Which passes to try: all of them, or those that TPE or a genetic search picks."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from btwizard.arrays import Ints
from btwizard.errors import WizardError, suggest
from btwizard.search.criteria import Criterion, column
from btwizard.search.passes import PassTable
from btwizard.search.samplers import Genetic, Sampler, Tpe
from btwizard.search.space import Space

MAX_GRID = 5_000_000
# A sampler that has settled proposes the same passes again and again.
_PROPOSALS_A_PASS = 4

Runner = Callable[[PassTable, Ints], None]
"""Fills in the results of these rows, from their points."""


class _Sampler(NamedTuple):
    build: Callable[[Space, int], Sampler]
    usual_passes: int
    most_passes: int
    at_once: int
    """It doesn't follow the number of cores, so that a search ends the same on every machine."""


_SAMPLERS = {"tpe": _Sampler(Tpe, 200, 10_000, 8), "genetic": _Sampler(Genetic, 2_000, 100_000, 48)}


class Method:
    def __init__(self, name: str, passes: int | None, space: Space) -> None:
        self.name = name = name.strip().lower()
        self.passes = space.size
        """The most that it tries."""
        if name == "grid":
            if passes is not None:
                raise WizardError(
                    "A grid tries every pass. To limit them, use --method tpe or --method genetic."
                )
            if space.size > MAX_GRID:
                raise WizardError(
                    f"The grid has {space.size:,} passes, and the limit is {MAX_GRID:,}. Take longer steps,"
                    " or use TPE (--method tpe) or the genetic search (--method genetic)."
                )
        elif name in _SAMPLERS:
            _, usual, most, _ = _SAMPLERS[name]
            if passes is not None and not 1 <= passes <= most:
                raise WizardError(f"The {name} search takes 1 to {most:,} passes, not {passes:,}.")
            self.passes = min(passes or usual, space.size)
        else:
            raise WizardError(f"Unknown method '{name}'. {suggest(name, ['grid', *_SAMPLERS])}")

    def search(
        self, space: Space, criterion: Criterion, run: Runner, earlier: Iterator[PassTable]
    ) -> PassTable:
        """Every pass that was tried. Those among `earlier` are not run again."""
        if self.passes == space.size:
            return _grid(space, run, earlier)
        return self._sample(space, criterion, run, earlier)

    def _sample(
        self, space: Space, criterion: Criterion, run: Runner, earlier: Iterator[PassTable]
    ) -> PassTable:
        """The sampler is seeded, so a resumed search proposes the same passes, and finds them done."""
        kind = _SAMPLERS[self.name]
        sampler, most_trades = kind.build(space, kind.at_once), 0.0
        known = {tuple(row[0].tolist()): row for stored in earlier for row in zip(*stored, strict=True)}
        tried = PassTable.blank(np.zeros((self.passes, len(space.axes)), np.int64))
        rows: dict[tuple[int, ...], int] = {}
        for _ in range(0, _PROPOSALS_A_PASS * self.passes, kind.at_once):
            first, asked = len(rows), list[int]()
            for point in map(tuple, sampler.ask(kind.at_once).tolist()):
                if len(rows) < self.passes:
                    asked.append(rows.setdefault(point, len(rows)))
                    tried.points[rows[point]] = point
                    if point in known:
                        _, tried.statistics[rows[point]], tried.blocks[rows[point]] = known.pop(point)
            run(tried, first + np.flatnonzero(~tried.select(slice(first, len(rows))).has_run))
            if len(rows) == self.passes:
                break
            statistics = tried.statistics[asked]
            most_trades = np.fmax.reduce(column(statistics, "trades"), initial=most_trades)
            sampler.tell(criterion.fitness(statistics, criterion.fewest_trades(most_trades)))
        return tried.select(slice(len(rows)))


def _grid(space: Space, run: Runner, earlier: Iterator[PassTable]) -> PassTable:
    tried = PassTable.blank(space.grid())
    for stored in earlier:
        rows = space.grid_rows(stored.points)
        tried.statistics[rows], tried.blocks[rows] = stored.statistics, stored.blocks
    run(tried, np.flatnonzero(~tried.has_run))
    return tried

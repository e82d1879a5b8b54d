"""Which passes to try: all of them, or those that TPE or a genetic search picks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from btwizard.arrays import Ints
from btwizard.errors import WizardError, suggest
from btwizard.search.criteria import Criterion, column
from btwizard.search.passes import PassTable
from btwizard.search.space import Space

MAX_GRID = 5_000_000
# A sampler that has settled proposes the same passes again and again.
_PROPOSALS_A_PASS = 4

Runner = Callable[[PassTable, Ints], None]
"""Fills in the results of these rows, from their points."""


class _Sampler(NamedTuple):
    usual_passes: int
    most_passes: int
    at_once: int
    """It doesn't follow the number of cores, so that a search ends the same on every machine."""


_SAMPLERS = {"tpe": _Sampler(200, 10_000, 8), "genetic": _Sampler(2_000, 100_000, 48)}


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
            usual, most, _ = _SAMPLERS[name]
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
        with _quiet_optuna() as optuna:
            return self._sample(optuna, space, criterion, run, earlier)

    def _sample(
        self, optuna: Any, space: Space, criterion: Criterion, run: Runner, earlier: Iterator[PassTable]
    ) -> PassTable:
        """The sampler is seeded, so a resumed search proposes the same passes, and finds them done."""
        at_once, kinds = _SAMPLERS[self.name].at_once, optuna.distributions
        if self.name == "tpe":
            sampler = optuna.samplers.TPESampler(seed=space.spec.seed, n_startup_trials=2 * at_once)
        else:
            sampler = optuna.samplers.NSGAIISampler(seed=space.spec.seed, population_size=at_once)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        places = {
            axis.key: kinds.IntDistribution(0, len(axis) - 1)
            if axis.is_ordered
            else kinds.CategoricalDistribution(range(len(axis)))
            for axis in space.axes
        }
        known = {tuple(row[0].tolist()): row for stored in earlier for row in zip(*stored, strict=True)}
        tried = PassTable.blank(np.zeros((self.passes, len(places)), np.int64))
        rows: dict[tuple[int, ...], int] = {}
        most_trades = 0.0
        for _ in range(0, _PROPOSALS_A_PASS * self.passes, at_once):
            first, asked = len(rows), list[tuple[Any, int]]()
            while len(asked) < at_once and len(rows) < self.passes:
                trial = study.ask(places)
                point = tuple(trial.params[key] for key in places)
                asked.append((trial, rows.setdefault(point, len(rows))))
                tried.points[rows[point]] = point
                if point in known:
                    _, tried.statistics[rows[point]], tried.blocks[rows[point]] = known.pop(point)
            run(tried, first + np.flatnonzero(~tried.select(slice(first, len(rows))).has_run))
            if len(rows) == self.passes:
                break
            statistics = tried.statistics[[row for _, row in asked]]
            most_trades = np.nanmax([most_trades, *column(statistics, "trades")])
            fitness = criterion.fitness(statistics, criterion.fewest_trades(most_trades))
            for (trial, _), value in zip(asked, np.clip(fitness, -1e300, 1e300).tolist(), strict=True):
                study.tell(trial, value)
        return tried.select(slice(len(rows)))


def _grid(space: Space, run: Runner, earlier: Iterator[PassTable]) -> PassTable:
    tried = PassTable.blank(space.grid())
    for stored in earlier:
        rows = space.grid_rows(stored.points)
        tried.statistics[rows], tried.blocks[rows] = stored.statistics, stored.blocks
    run(tried, np.flatnonzero(~tried.has_run))
    return tried


@contextmanager
def _quiet_optuna() -> Iterator[Any]:
    import optuna

    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield optuna
    finally:
        optuna.logging.set_verbosity(level)

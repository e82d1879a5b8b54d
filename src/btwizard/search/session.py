"""What one call of a search owns: its options, its workers, and the passes that it has finished."""

import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Any

from btwizard.assembly import Options, Strategy, assemble
from btwizard.errors import WizardError, suggest
from btwizard.progress import progress
from btwizard.search.criteria import Criterion, Objective
from btwizard.search.space import count_passes
from btwizard.search.store import Store, drop_abandoned
from btwizard.search.workers import Workers
from btwizard.signal.vote import Votes
from btwizard.spec.strategy import StrategySpec

ENGINES = ("compiled", "backtrader")
MAX_JOBS = 1024


class SearchOptions(Options, total=False):
    """What every search takes, besides the options of any strategy."""

    method: str
    """grid, tpe or genetic."""
    passes: int | None
    """How many TPE or the genetic search tries."""
    criterion: str | Objective
    min_trades: int | None
    engine: str | None
    """compiled or backtrader. By default, the first where it can serve."""
    jobs: int | None
    cluster: str | None
    """A Dask scheduler's address."""
    freeze: bool
    """Learners learn nothing in a test period."""
    votes: Votes | None
    """The ready votes of the strategy's signals."""
    deliver: Callable[[Any], object] | None
    """Given the result while the finished passes are still kept, so that a failure to write it loses none."""


def spec_of(strategy: Strategy, options: SearchOptions) -> StrategySpec:
    for key in options.keys() - SearchOptions.__annotations__.keys():
        raise WizardError(f"Unknown option '{key}'. {suggest(key, SearchOptions.__annotations__)}")
    given: Mapping[str, Any] = options
    own: Any = {key: value for key, value in given.items() if key in Options.__annotations__}
    if strategy is None and not own.get("signals") and (votes := options.get("votes")):
        own["signals"] = votes.composition
    return assemble(strategy, **own)


class Session:
    """On leaving it early, the finished passes are stored. On leaving it at the end, they are dropped."""

    def __init__(self, options: SearchOptions) -> None:
        self.options = options
        self.criterion = Criterion.of(options.get("criterion", "sharpe"), options.get("min_trades"))
        self.engine = (options.get("engine") or "").strip().lower() or None
        if self.engine not in (None, *ENGINES):
            raise WizardError(f"Unknown engine '{self.engine}'. {suggest(str(self.engine), ENGINES)}")
        self.jobs = _cores() if (jobs := options.get("jobs")) is None else jobs
        if not 1 <= self.jobs <= MAX_JOBS:
            raise WizardError(f"The number of jobs is 1 to {MAX_JOBS:,}, not {self.jobs}.")
        if options.get("freeze") and options.get("votes"):
            raise WizardError("Ready votes can't be frozen. Score them with freeze=True instead.")
        self.engines: set[str] = set()
        self.skipped = Counter[str]()
        self.pass_count = self.resumed = 0
        self.seconds = 0.0
        self.advance: Callable[[int], None] = lambda steps: None
        self._stores: list[Store] = []
        self._stack = ExitStack()

    def __enter__(self) -> "Session":
        drop_abandoned()
        return self

    def __exit__(self, kind: type | None, *_: object) -> None:
        with self._stack:
            if kind is None:
                self.forget()
            for store in self._stores:
                store.save()
        if kind is KeyboardInterrupt and (kept := sum(store.kept for store in self._stores)):
            print(f"Finished and kept: {count_passes(kept)}. Run the same search to go on.", file=sys.stderr)

    def forget(self) -> None:
        """Drop the finished passes, so that no later search takes them up."""
        while self._stores:
            self._stores.pop().drop()

    @cached_property
    def workers(self) -> Workers:
        if (address := self.options.get("cluster")) is None:
            workers = Workers(self.jobs)
        else:
            from btwizard.search.cluster import Cluster

            workers = Cluster(address)
        self._stack.callback(workers.close)
        return workers

    def store(self, name: str) -> Store:
        # An earlier period's passes would otherwise wait in memory, unsaved, until the very end.
        if self._stores and self.seconds > 1:
            for earlier in self._stores:
                earlier.save()
        self._stores.append(Store(name))
        return self._stores[-1]

    @contextmanager
    def showing(self, description: str, passes: int) -> Iterator[None]:
        with progress(description, passes) as self.advance:
            yield
        self.advance = lambda steps: None

    @contextmanager
    def timing(self) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self.seconds += time.perf_counter() - began

    def header(self, *own_notes: str) -> dict[str, Any]:
        """The fields that every result has, but for the space and the method."""
        notes = []
        if self.skipped:
            count, reason = self.skipped.total(), next(iter(self.skipped))
            notes.append(f"Skipped for settings that clash: {count_passes(count)}. For one: {reason}")
        if self.resumed:
            notes.append(f"Resumed: {count_passes(self.resumed)} came from an earlier, unfinished search.")
        if "backtrader" in self.engines and self.engine is None:
            notes.append("A wrapper, rule or signal here can't be compiled, so its passes ran on backtrader.")
        return {
            "engine": "both" if len(self.engines) > 1 else next(iter(self.engines)),
            "criterion": self.criterion.name,
            "pass_count": self.pass_count,
            "seconds": self.seconds,
            "notes": (*notes, *own_notes),
        }

    def deliver(self, result: Any) -> None:
        if deliver := self.options.get("deliver"):
            deliver(result)


def _cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

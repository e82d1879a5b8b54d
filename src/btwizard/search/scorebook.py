"""Each signal's scores, worked out once for each distinct value of its own settings."""

from collections import Counter, OrderedDict
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from btwizard.errors import WizardError
from btwizard.search.tasks import ScoreTask, Stage
from btwizard.signal.array_file import scores_as_arrays
from btwizard.signal.composition import Composition, Voter
from btwizard.signal.contract import Scores, Signal
from btwizard.signal.vote import Votes, with_groups

MAX_BYTES = 512 * 2**20

Submit = Callable[[Stage, ScoreTask], Future[Scores | None]]


class Scorebook:
    """For one search. Beyond `MAX_BYTES`, the scores least lately used are dropped."""

    def __init__(self) -> None:
        self._scores: OrderedDict[Hashable, Scores | None] = OrderedDict()
        self._classes: dict[Any, type[Signal]] = {}
        self._ordered: dict[Hashable, Future[Scores | None]] = {}
        self._bytes = 0

    def votes(
        self, stage: Stage, signals: Composition, frozen_from: int | None, *, diagnostics: bool
    ) -> Votes | None:
        """A row for each of the market's bars. None if a signal reads the account."""
        scores = {}
        for voter, key in self._keys(stage, signals, frozen_from):
            if key not in self._scores:
                self._keep(key, self._score(stage, key, ScoreTask(signals, voter.name, frozen_from)))
            self._scores.move_to_end(key)
            if (own := self._scores[key]) is None:
                return None
            scores[voter.name] = own if diagnostics else replace(own, diagnostics={})
        return Votes(signals, stage.market.bars.time, with_groups(signals, scores))

    def order(self, stage: Stage, signals: Composition, frozen_from: int | None, submit: Submit) -> None:
        """Have the learners among these signals trained elsewhere, ahead of need."""
        for voter, key in self._keys(stage, signals, frozen_from):
            if self._classes[voter.kind].learns and key not in self._scores and key not in self._ordered:
                self._ordered[key] = submit(stage, ScoreTask(signals, voter.name, frozen_from))

    def _score(self, stage: Stage, key: Hashable, task: ScoreTask) -> Scores | None:
        if key in self._ordered:
            # The other machine may lack a file that the signal reads. A fault of its own shows here too.
            with suppress(Exception):
                return self._ordered.pop(key).result()
        return task.run(stage)

    def adopt(self, stage: Stage, votes: Votes) -> None:
        """Take these as the scores of the strategy's own signals."""
        spec, market = stage.spec, stage.market
        times, traded = market.bars.time, market.bars.time[market.first_row :]
        first = int(np.searchsorted(votes.time, traded[0]))
        rows = slice(first, first + len(traded))
        if not np.array_equal(votes.time[rows], traded):
            raise WizardError("The ready votes must have a row for each bar of the period, and for no other.")
        given = {key: voter.name for voter, key in self._keys(stage, votes.composition, None)}
        for voter, key in self._keys(stage, spec.signals, None):
            if key not in given:
                raise WizardError(f"The ready votes are not those of the strategy's signal '{voter.name}'.")
            pieces = [Scores.silent(len(times) - len(traded)), votes.scores[given[key]].select(rows)]
            self._keep(key, Scores.join(pieces))

    def _keys(
        self, stage: Stage, signals: Composition, frozen_from: int | None
    ) -> Iterator[tuple[Voter, Hashable]]:
        """Each signal that votes, and all that shapes its scores."""
        voting, earlier = {voter.name for voter in signals.signals()}, Counter[type]()
        for voter in signals.signals(ignored=True):
            if voter.kind not in self._classes:
                self._classes[voter.kind] = voter.signal_class()
            kind, common = self._classes[voter.kind], voter.common
            # A signal's seed follows its place among those of its class.
            earlier[kind] += 1
            if voter.name in voting:
                own = kind, earlier[kind], repr(sorted(voter.settings.items())), stage.spec.seed, frozen_from
                yield voter, (stage.market.bars, common.symbol, common.data, common.timeframe, *own)

    def _keep(self, key: Hashable, scores: Scores | None) -> None:
        self._bytes += _size(scores)
        while self._bytes > MAX_BYTES and self._scores:
            self._bytes -= _size(self._scores.popitem(last=False)[1])
        self._scores[key] = scores


def _size(scores: Scores | None) -> int:
    return 0 if scores is None else sum(values.nbytes for values in scores_as_arrays(scores).values())

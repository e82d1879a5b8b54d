"""Each signal's scores, worked out once for each distinct value of its own settings."""

from collections import Counter, OrderedDict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from btwizard.errors import WizardError
from btwizard.running import Market
from btwizard.signal.array_file import scores_as_arrays
from btwizard.signal.composition import Composition, Voter
from btwizard.signal.contract import Scores
from btwizard.signal.panel import Panel
from btwizard.signal.vote import Votes, with_groups
from btwizard.strategy.spec import StrategySpec

MAX_BYTES = 512 * 2**20


class Scorebook:
    """For one search. Beyond `MAX_BYTES`, the scores least lately used are dropped."""

    def __init__(self) -> None:
        self._scores: OrderedDict[Hashable, Scores | None] = OrderedDict()
        self._classes: dict[Any, type] = {}
        self._bytes = 0

    def votes(
        self,
        spec: StrategySpec,
        market: Market,
        signals: Composition,
        frozen_from: int | None,
        *,
        diagnostics: bool,
    ) -> Votes | None:
        """A row for each of the market's bars. None if a signal reads the account."""
        scores = {}
        for voter, key in self._keys(spec, market, signals, frozen_from):
            if key not in self._scores:
                self._keep(key, _score(spec, market, signals, voter.name, frozen_from))
            self._scores.move_to_end(key)
            if (own := self._scores[key]) is None:
                return None
            scores[voter.name] = own if diagnostics else replace(own, diagnostics={})
        return Votes(signals, market.bars.time, with_groups(signals, scores))

    def adopt(self, spec: StrategySpec, market: Market, votes: Votes) -> None:
        """Take these as the scores of the strategy's own signals."""
        times, traded = market.bars.time, market.bars.time[market.first_row :]
        first = int(np.searchsorted(votes.time, traded[0]))
        rows = slice(first, first + len(traded))
        if not np.array_equal(votes.time[rows], traded):
            raise WizardError("The ready votes must have a row for each bar of the period, and for no other.")
        given = {key: voter.name for voter, key in self._keys(spec, market, votes.composition, None)}
        for voter, key in self._keys(spec, market, spec.signals, None):
            if key not in given:
                raise WizardError(f"The ready votes are not those of the strategy's signal '{voter.name}'.")
            pieces = [Scores.silent(len(times) - len(traded)), votes.scores[given[key]].select(rows)]
            self._keep(key, Scores.join(pieces))

    def _keys(
        self, spec: StrategySpec, market: Market, signals: Composition, frozen_from: int | None
    ) -> Iterator[tuple[Voter, Hashable]]:
        """Each signal that votes, and all that shapes its scores."""
        voting, earlier = {voter.name for voter in signals.signals()}, Counter[type]()
        for voter in signals.signals(ignored=True):
            if voter.kind not in self._classes:
                self._classes[voter.kind] = voter.signal_class()
            kind, seat = self._classes[voter.kind], voter.seat
            # A signal's seed follows its place among those of its class.
            earlier[kind] += 1
            if voter.name in voting:
                own = kind, earlier[kind], repr(sorted(voter.settings.items())), spec.seed, frozen_from
                yield voter, (market.bars, seat.symbol, seat.data, seat.timeframe, *own)

    def _keep(self, key: Hashable, scores: Scores | None) -> None:
        self._bytes += _size(scores)
        while self._bytes > MAX_BYTES and self._scores:
            self._bytes -= _size(self._scores.popitem(last=False)[1])
        self._scores[key] = scores


def _score(
    spec: StrategySpec, market: Market, signals: Composition, name: str, frozen_from: int | None
) -> Scores | None:
    # The others stay, ignored, so that this one gets the seed that it has among them.
    alone = (
        replace(voter, seat=voter.seat.model_copy(update={"ignore": voter.name != name}))
        for voter in signals.signals(ignored=True)
    )
    panel = Panel(Composition(tuple(alone)), spec.context, spec.data, spec.read)
    if panel.needs_account:
        return None
    panel.prepare(market.bars, first_row=frozen_from or market.first_row, freeze=frozen_from is not None)
    return panel.votes().scores[name]


def _size(scores: Scores | None) -> int:
    return 0 if scores is None else sum(values.nbytes for values in scores_as_arrays(scores).values())

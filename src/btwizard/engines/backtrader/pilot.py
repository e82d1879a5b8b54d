"""What a strategy needs at each close, kept in step with its feed: the cue, and the trader that reads it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from btwizard.engines.backtrader.feed import BarsFeed
from btwizard.engines.backtrader.lane import Lane
from btwizard.errors import WizardError
from btwizard.market.source import ReadOptions
from btwizard.signal.composition import Composition
from btwizard.signal.contract import Bar, Context, History
from btwizard.signal.ensemble import Ensemble
from btwizard.signal.vote import Votes
from btwizard.spec.rules import RuleSpec
from btwizard.trading.records import BarVote
from btwizard.trading.settings import Orders
from btwizard.trading.trader import Decision, Trader, view_of
from btwizard.trading.votes import bar_vote, bar_votes


@dataclass(frozen=True)
class SettingsWindow:
    """The settings that decide from one bar on. A walk-forward test has one for each window."""

    signals: Composition | Votes | Ensemble
    orders: Orders
    money: RuleSpec
    trailing: RuleSpec
    first_row: int = 0
    """Counted in all the feed's bars, those for warming up too."""


class Pilot:
    def __init__(
        self, lane: Lane, stints: Sequence[SettingsWindow], seed: int, reading: ReadOptions | None
    ) -> None:
        self._lane, self._waiting = lane, list(reversed(stints))
        self._context, self._reading = Context(lane.instrument, seed), reading
        self._begin(self._waiting.pop())

    def _begin(self, stint: SettingsWindow) -> None:
        lane, signals = self._lane, stint.signals
        self._orders = stint.orders
        self._trader = Trader(
            stint.orders,
            stint.money.build(lane.instrument, lane.period),
            stint.trailing.build(lane.instrument, lane.period),
            lane.instrument,
        )
        self._unseen: Iterator[Bar] = iter(History(lane.bars) if lane.known else ())
        self._seen = 0
        if isinstance(signals, Composition):
            source = lane.data.source if isinstance(lane.data, BarsFeed) else "ecb"
            signals = Ensemble(signals, self._context, source, self._reading)
            if lane.known:
                signals.prepare(lane.bars, first_row=lane.first_row)
        if isinstance(signals, Ensemble) and lane.known and not signals.needs_account:
            signals = signals.votes()
        self._signals = signals
        if isinstance(signals, Votes):
            self._cues = bar_votes(signals, stint.orders)
            self._rows = {time: row for row, time in enumerate(signals.time.astype(np.int64).tolist())}

    def take_bar(self) -> BarVote:
        """Call it once for each of the feed's bars."""
        lane = self._lane
        if self._waiting and self._waiting[-1].first_row <= lane.row:
            self._begin(self._waiting.pop())
        if self._trader.reads_bars:
            self._observe()
        if isinstance(self._signals, Ensemble):
            return bar_vote(self._signals.step(lane.bars, lane.row, view_of(lane.book)), self._orders)
        if (row := self._rows.get(lane.book.bar.time)) is None:
            raise WizardError(f"The votes have no row for the bar of {lane.bars.labels()[lane.row]}.")
        return BarVote._make(self._cues[row].item())

    def _observe(self) -> None:
        lane = self._lane
        if lane.known:
            due, self._seen = islice(self._unseen, lane.row + 1 - self._seen), lane.row + 1
        else:
            due = islice(History(lane.bars), lane.row, None)
        for bar in due:
            self._trader.observe(bar)

    def decide(self, cue: BarVote) -> Decision:
        return self._trader.decide(self._lane.book, cue)

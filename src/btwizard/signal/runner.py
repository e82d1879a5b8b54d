"""One live signal, with the bars that it reads and the answers that it has given."""

from dataclasses import replace

import numpy as np

from btwizard.arrays import Ints, Times
from btwizard.errors import WizardError
from btwizard.market.bars import DAY, Bars
from btwizard.progress import progress
from btwizard.signal import score_cache
from btwizard.signal.array_file import storable
from btwizard.signal.composition import Voter
from btwizard.signal.contract import (
    AccountView,
    Answer,
    Context,
    History,
    Scores,
    Signal,
    State,
    ask,
    skips_override,
)
from btwizard.signal.feed import Feed, TradedMarket
from btwizard.signal.guard import checked_scores, reporting_errors
from btwizard.signal.spot_check import BARS_AFTER_WARM_UP, has_users_fast_path, spot_check

# An answer about other bars stands until their next one, but not for ever when those bars end.
_LONGEST_HOLD = 7 * DAY
_BARS_PER_PROGRESS_STEP = 1024


class SignalRunner:
    """Gives a signal's answer for each traded bar, whichever bars the signal itself reads."""

    def __init__(self, voter: Voter, seed: int, market: TradedMarket) -> None:
        self.voter, self.name, self.seed = voter, voter.name, seed
        self._kind = voter.signal_class()
        with reporting_errors(self.name, self._kind):
            instrument = market.instrument_for(voter.common)
            self.signal = voter.build(Context(instrument, seed))
            self.needs = self.signal.needs()
            self.warm_up = int(self.signal.warm_up())
            self.feed = Feed(voter.common, self.needs, market)
        self.bars_read = 0
        self.spot_checks = has_users_fast_path(self._kind)
        self._checked: set[bool] = set()
        """Whether it has passed while learning, and while frozen."""
        self._other_symbol = instrument is not market.instrument
        self._pieces: list[Scores] = []
        self._answers: list[Answer] = []
        self._held, self._held_until = Answer(), np.datetime64(0, "s")
        self._key: str | None = None
        self._unread: list[tuple[History, bool]] = []
        """What the cache has answered for, and the signal itself is yet to see."""

    def use_cache(self) -> None:
        if not self.bars_read:
            self._key = score_cache.first_key(self.signal)

    def score(self, traded: Bars, frozen: bool) -> None:
        with reporting_errors(self.name, self._kind):
            history, closed = self.feed.take(traded)
            scores = self._score(history, frozen) if len(history) else Scores.silent(0)
        self.bars_read += len(history)
        self.add(scores if self.feed.reads_traded_bars else self._hold(scores, history, closed, traded))

    def step(self, traded: Bars, frozen: bool, account: AccountView | None) -> Answer:
        """Take in one traded bar."""
        with reporting_errors(self.name, self._kind):
            history, closed = self.feed.take(traded)
            self._catch_up()
        self._key, self.signal.frozen = None, frozen
        answers = []
        for bar in history:
            with reporting_errors(self.name, self._kind, bar.time):
                self.signal.update(bar._replace(account=account) if self.needs.account else bar)
                answers.append(ask(self.signal))
        self.bars_read += len(history)
        if not self.feed.reads_traded_bars:
            bare = Scores.of([answer._replace(diagnostics={}) for answer in answers])
            answers = [self._hold(bare, history, closed, traded).answer(0)]
        self._answers.append(answers[0])
        return answers[0]

    def add(self, scores: Scores) -> None:
        """Put these rows after the answers so far."""
        with reporting_errors(self.name, self._kind):
            self._pieces += [Scores.of(self._answers), scores]
        self._answers = []

    def scores(self) -> Scores:
        self.add(Scores.silent(0))
        with reporting_errors(self.name, self._kind):
            self._pieces = [Scores.join(self._pieces)]
        return self._pieces[0]

    def forget_answers(self) -> None:
        self._pieces, self._answers = [], []

    def state(self) -> State | None:
        with reporting_errors(self.name, self._kind):
            self._catch_up()
            state = self.signal.state()
            # Copied, since the next bar may change the signal's own arrays in place.
            return None if state is None else {name: storable(name, v).copy() for name, v in state.items()}

    def restore(self, state: State, traded: Bars) -> None:
        """Go on from `state`, which the signal had after these traded bars."""
        with reporting_errors(self.name, self._kind):
            history, closed = self.feed.take(traded)
            try:
                self.signal.restore(state)
            except KeyError as missing:
                raise WizardError(f"its saved state has no {missing}.") from None
            self.bars_read, self._key = len(history), None
            if len(history) and not self.feed.reads_traded_bars:
                last = history.select(slice(-1, None))
                self._hold(Scores.of([ask(self.signal)]), last, np.minimum(closed, 1), traded)

    def _score(self, history: History, frozen: bool) -> Scores:
        if self._key is not None:
            self._key = score_cache.next_key(self._key, history, frozen)
            if (found := score_cache.fetch(self._key)) is not None:
                self._unread.append((history, frozen))
                return found
        self._catch_up()
        scores = self._read(history, frozen)
        if self._key is not None:
            score_cache.keep(self._key, scores)
        return scores

    def _catch_up(self) -> None:
        while self._unread:
            self._read(*self._unread.pop(0))

    def _read(self, history: History, frozen: bool) -> Scores:
        self.signal.frozen = frozen
        # A method may have been replaced since the class was made.
        score = Signal.score_history if skips_override(self._kind) else self._kind.score_history
        vectorised = not self.signal.learns and score is not Signal.score_history
        size, pieces = len(history) if vectorised else _BARS_PER_PROGRESS_STEP, []
        with progress(f"Scoring {self.name}", len(history)) as advance:
            for first in range(0, len(history), size):
                piece = history.select(slice(first, first + size))
                pieces.append(checked_scores(score(self.signal, piece), piece.bars.time))
                advance(len(piece))
        scores = Scores.join(pieces)
        if self.spot_checks and frozen not in self._checked:
            is_fresh = not (self.bars_read or frozen)
            spot_check(
                lambda: self.voter.build(self.signal.context), history, scores if is_fresh else None, frozen
            )
            if len(history) > self.warm_up + BARS_AFTER_WARM_UP:
                self._checked.add(frozen)
        return scores

    def _hold(self, scores: Scores, history: History, closed: Ints, traded: Bars) -> Scores:
        """For each traded bar, the answer to the last of the signal's own bars that had closed."""
        answers = Scores.join([Scores.of([Answer(), self._held]), replace(scores, diagnostics={})])
        if self._other_symbol and answers.proposals is not None:
            # Distances in another symbol's price mean nothing here.
            answers.proposals[:, :, :2] = np.nan
        expiry = history.bars.known_by + history.bars.period + _LONGEST_HOLD
        until: Times = np.concatenate([[self._held_until], expiry])
        self._held, self._held_until = answers.answer(-1), until[-1]
        return answers.select(np.where(traded.known_from <= until[closed], closed + 1, 0))

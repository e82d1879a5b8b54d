"""Daily use: take in the new bars, and say which orders to send."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np

from btwizard.arrays import Floats
from btwizard.assembly import Options, Strategy, assemble
from btwizard.engines.paper.account import PaperAccount
from btwizard.engines.paper.advice import Advice, Instruction, shares_of
from btwizard.engines.paper.closing import closed_bars
from btwizard.engines.paper.real import Given, RealAccount
from btwizard.engines.paper.state import DailyState, locked
from btwizard.errors import WizardError
from btwizard.learning.skill import learner_horizons, track_records
from btwizard.market.bars import Bars
from btwizard.plugins import kind_name
from btwizard.spec.strategy import StrategySpec
from btwizard.storage import check_writable
from btwizard.trading.trader import account_view
from btwizard.trading.votes import bar_vote


def next_orders(
    strategy: Strategy,
    state: Path | str,
    *,
    balance: float | None = None,
    position: Given = None,
    pending: Given = None,
    freeze: bool = False,
    **options: Unpack[Options],
) -> Advice:
    """Bring the `state` file up to the last closed bar, and give the orders for the next.

    `balance`, `position` and `pending` are the real ones, where they may differ from the strategy's record.
    The strategy's own dates are those of its tests, so only dates among the options count.
    """
    options["settings"] = {
        "from": options.get("start"),
        "to": options.get("end"),
        **(options.get("settings") or {}),
    }
    spec, path, real = assemble(strategy, **options), Path(state), RealAccount.of(balance, position, pending)
    check_writable(path)
    if kind_name("wrappers", spec.wrapper) != "wizard":
        raise WizardError("`next` follows the standard rules, so it can't speak for a wrapper of your own.")
    with locked(path):
        saved = DailyState.read(path) if path.exists() else None
        bars, notes = closed_bars(spec)
        run = _DailyRun(spec, bars, saved)
        run.catch_up(freeze)
        reached, advice = run.advise(real, notes)
        if saved is None or not reached.same_as(saved):
            reached.write(path)
    return advice


class _DailyRun:
    """One run of `next`. It begins at the bar that was the last in the run before."""

    def __init__(self, spec: StrategySpec, bars: Bars, saved: DailyState | None) -> None:
        self._spec, self._saved, self._after_gap = spec, saved, False
        self._units = {"account.currency": spec.account.currency, "instrument.digits": spec.instrument.digits}
        self._ensemble = spec.ensemble()
        if saved is None:
            self._first_row = self._start = _first_row(spec, bars)
        else:
            self._after_gap = saved.leaves_gap_before(bars)
            if bars.time[0] <= saved.last_bar.time[0]:
                # The data has that bar, and may have revised its columns.
                self._saved = saved = replace(saved, signals=replace(saved.signals, next_series={}))
            remedy = "To start afresh, delete the state or give another --state."
            try:
                saved.signals.require_same_signals(self._ensemble.runners, spec.symbol, spec.seed)
                saved.require_same_units(self._units)
                if (source := saved.last_bar.source) != bars.source:
                    remedy = f"Give the same data (--data) as before: {source}. {remedy}"
                bars, self._first_row, self._start = saved.continued(bars), saved.first_row, saved.last_row
            except WizardError as error:
                raise WizardError(f"{error} {remedy}") from None
        self._bars, self._last = bars, len(bars) - 1
        self._revised = saved is not None and saved.was_revised(bars)
        self._asked_row = int(np.searchsorted(bars.time, saved.last_bar.time[0])) if saved else -1
        self._paper = PaperAccount(spec, bars, self._first_row)
        if saved is not None:
            self._paper.restore(saved.opening)

    def catch_up(self, freeze: bool) -> None:
        """Go through every bar but the last, as if each of their orders had been sent."""
        paper, ensemble, saved = self._paper, self._ensemble, self._saved
        earlier = self._bars.select(slice(self._last))
        ensemble.prepare(earlier, first_row=self._start, freeze=freeze, load=saved.signals if saved else None)
        if saved is None and self._start:
            ensemble.step(earlier, self._start - 1, account_view(paper.book))
        for row in range(self._start, self._last):
            paper.trade(row)
            real = self._said_earlier(row)
            # The orders that were given stand, even if the settings or their bar have changed since.
            given = saved.closing if saved and real and not self._fills_anew(saved) else None
            if given and self._revised:
                paper.restore(given)
            elif real:
                paper.correct(real)
            paper.decide(bar_vote(ensemble.step(earlier, row, account_view(paper.book)), self._spec.orders))
            if given:
                paper.restore(given)

    def _fills_anew(self, saved: DailyState) -> bool:
        """Whether the bar just traded has grown since the run before, and so opened or closed a position."""
        bars, row, position = self._bars, self._asked_row, self._paper.book.position
        has_grown = bars.high[row] > saved.last_bar.high[0] or bars.low[row] < saved.last_bar.low[0]
        differs = position.side != saved.closing["position"]["side"]
        return bool(has_grown and differs and not saved.real.settles_position)

    def advise(self, real: RealAccount, notes: list[str]) -> tuple[DailyState, Advice]:
        spec, bars, paper, row = self._spec, self._bars, self._paper, self._last
        signals, opening, book = self._ensemble.checkpoint(), paper.snapshot(), paper.book
        real = real.over(self._said_earlier(row) or RealAccount())
        paper.trade(row)
        paper.correct(real)
        ballot = self._ensemble.step(bars, row, account_view(book))
        feeds = {
            runner.name: runner.feed for runner in self._ensemble.runners if runner.feed.reads_traded_bars
        }
        signals = replace(signals, next_series={name: feed.last_series for name, feed in feeds.items()})
        position, pending = book.position, paper.pending
        held = Instruction.for_position("hold", position, spec.instrument) if position.side else None
        waiting = Instruction.for_order("wait", pending, spec.instrument) if pending else None
        events = paper.events()
        orders = paper.decide(bar_vote(ballot, spec.orders))
        nets = {name: self._net_scores(name) for name in learner_horizons(spec.signals)}
        advice = Advice(
            symbol=spec.symbol,
            time=bars.labels()[row],
            close=float(bars.close[row]),
            source=bars.source,
            repairs=bars.repairs,
            vote=ballot.vote,
            veto=ballot.veto,
            signals=shares_of(self._ensemble.votes()),
            track_records=track_records(spec.signals, nets, bars.close),
            orders=tuple(orders),
            position=held,
            pending=waiting,
            balance=round(book.account.balance, 2),
            currency=spec.account.currency,
            events=events,
            guessed=bool(paper.guesses),
            notes=(*notes, *self._notes(real)),
            instrument=spec.instrument,
        )
        last_bar, closing = bars.select(slice(row, None)), paper.snapshot()
        state = DailyState(
            signals,
            last_bar,
            self._first_row,
            self._units,
            opening,
            real,
            closing,
            self._remarks(),
            {name: net[:row] for name, net in nets.items()},
        )
        return state, advice

    def _net_scores(self, name: str) -> Floats:
        scores = self._ensemble.votes().scores[name]
        earlier = self._saved.nets.get(name, np.zeros(0)) if self._saved else np.zeros(0)
        return np.append(earlier, (scores.long - scores.short)[len(earlier) :])

    def _said_earlier(self, row: int) -> RealAccount | None:
        """What the run before was told of the real account, if it stood on this bar."""
        return self._saved.real if self._saved and row == self._asked_row else None

    def _earlier_run(self, row: int) -> DailyState | None:
        """The run before, if it gave its orders on this very bar."""
        return self._saved if row == self._start and not self._revised else None

    def _remarks(self) -> dict[str, str]:
        """How the last bar was reached. A second run on the same bars says the same."""
        if earlier_run := self._earlier_run(self._last):
            return earlier_run.remarks
        remarks, first_unasked = {}, self._start + bool(self._earlier_run(self._start))
        if self._revised:
            remarks["revised"] = self._bars.labels()[self._start]
        if self._after_gap:
            remarks["gap"] = self._bars.labels()[self._start + 1]
        if first_unasked < self._last:
            remarks["assumed"] = self._bars.labels()[first_unasked]
        return remarks

    def _notes(self, real: RealAccount) -> Iterator[str]:
        remarks = self._remarks()
        if label := remarks.get("revised"):
            yield f"The bar of {label} had changed since the run before, and was taken in again."
        if label := remarks.get("gap"):
            yield f"The data begins at {label}, later than expected. Any bars before it were never seen."
        if (label := remarks.get("assumed")) and not real.settles_position:
            yield (
                f"The record assumes that every order from {label} on was sent. "
                "If not, give the real position and pending order."
            )
        for subject, label in self._paper.guesses.items():
            yield f"The {subject} depends on a guessed path inside the bar of {label}. Give the real one."
        if label := self._paper.strayed:
            yield f"The position was corrected on {label}, so the balance may be off too. Give the real one."
        if self._paper.book.account.capped:
            yield "The money rule's size is cut to the largest order."
        if self._paper.too_small:
            yield "The vote calls for an entry, but the money rule's size is below the smallest order."


def _first_row(spec: StrategySpec, bars: Bars) -> int:
    if spec.start is None:
        return len(bars) - 1
    if (row := bars.rows_between(spec.start, None).start) == len(bars):
        raise WizardError(f"The data ends at {bars.labels()[-1]}, before trading begins on {spec.start}.")
    return int(row)

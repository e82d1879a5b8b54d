"""The strategy's own record of its account, traded by the rules of a backtest and kept between runs."""

from copy import copy
from dataclasses import asdict
from typing import Any

from btwizard.engines.paper.advice import Instruction
from btwizard.engines.paper.real import Real
from btwizard.market.bars import Bars
from btwizard.signal.contract import History
from btwizard.spec.strategy import StrategySpec
from btwizard.trading import fills
from btwizard.trading.book import Book, Ticket
from btwizard.trading.ledger import Ledger
from btwizard.trading.records import EXIT_REASONS, MARKET, BarVote, Leg, Position, PricedBar
from btwizard.trading.stepping import trade_bar
from btwizard.trading.trader import Trader

_SIDES: dict[float, str] = {1: "long", -1: "short"}


class Desk:
    """For each row in turn: `trade`, then `correct` if the user knows better, then `decide`."""

    def __init__(self, spec: StrategySpec, bars: Bars, first_row: int) -> None:
        self._instrument, self._first_row = spec.instrument, first_row
        venue = spec.venue()
        self._tape = venue.tape(bars.select(slice(first_row, None)))
        self._labels = bars.labels()
        self._trader = Trader(
            spec.orders,
            spec.money.build(spec.instrument, bars.period),
            spec.trailing.build(spec.instrument, bars.period),
            spec.instrument,
        )
        self._unobserved = enumerate(History(bars))
        self._expected: Ticket | None = None
        self.book = Book(self._tape.terms, Ledger(spec.account.deposit), self._period(first_row))
        self.doubts: dict[str, str] = {}
        """For "position" and "balance": the first bar whose guessed path they depend on."""
        self.strayed: str | None = None
        """The first bar since the last real balance on which the real position was not the record's."""

    def trade(self, row: int) -> None:
        book, period = self.book, self._period(row)
        book.events.clear()
        self._expected = self.pending
        book.ledger.row = row - self._first_row - 1
        book.ledger.begin_bar()
        legs = self._tape.legs[period.first_leg : period.stop_leg].tolist()
        trade_bar(book, period, [Leg(*leg) for leg in legs])
        closed = [event.closed for event in book.events if event.closed]
        if any(trade.guessed for trade in closed):
            self.doubts.setdefault("balance", self._labels[row])
        if any(position.guessed for position in [*closed, book.position]):
            self.doubts.setdefault("position", self._labels[row])
        book.position.guessed = False
        if self._trader.reads_bars:
            for observed, bar in self._unobserved:
                self._trader.observe(bar)
                if observed == row:
                    break

    def correct(self, real: Real) -> None:
        book, own = self.book, self.book.position
        real.write_into(book, self._trader.plan, self._expected)
        if book.position.side != own.side:
            self.strayed = self.strayed or self._labels[self._first_row + book.ledger.row]
        if real.balance is not None:
            self.strayed = None
            self.doubts.pop("balance", None)
        if real.settles_position:
            self.doubts.pop("position", None)
        if real.settles_position or real.pending is not None:
            book.events.clear()
        if (pending := self.pending) and fills.has_lapsed(book.terms, pending, book.bar.next_time):
            book.end(pending, "expired")

    def decide(self, cue: BarVote) -> list[Instruction]:
        """Make this close's decision, enter it in the book, and say what the user must send for it."""
        book, instrument = self.book, self._instrument
        expired = (event.ticket for event in book.events if event.fate == "expired" and event.ticket)
        orders = [Instruction.for_order("cancel", ticket, instrument, "expired") for ticket in expired]
        book.ledger.counts.refused_size = 0
        decision, held = self._trader.decide(book, cue), book.position
        if decision.trailed:
            orders.append(Instruction.for_position("modify", held, instrument, "trailing"))
        if decision.cancel:
            orders.append(Instruction.for_order("cancel", decision.cancel, instrument, "signal"))
            book.end(decision.cancel, "cancelled")
        if decision.close:
            orders.append(Instruction.for_position("close", held, instrument, EXIT_REASONS[decision.close]))
            book.place(Ticket(-held.side, MARKET, lots=held.lots, reason=decision.close))
        if decision.entry:
            orders.append(Instruction.for_order("place", decision.entry, instrument))
            book.place(Ticket(**asdict(decision.entry)))
        return orders

    @property
    def pending(self) -> Ticket | None:
        return next((ticket for ticket in self.book.tickets if ticket.opens), None)

    @property
    def too_small(self) -> bool:
        """Whether the last decision skipped an entry for its size."""
        return bool(self.book.ledger.counts.refused_size)

    def events(self) -> tuple[str, ...]:
        """The fills and refusals of the bar just traded."""
        lines, digits, tick = [], self._instrument.digits, self._instrument.tick
        for event in self.book.events:
            if trade := event.closed:
                reason = EXIT_REASONS[trade.reason].replace("_", " ")
                price = f"{trade.exit * tick:.{digits}f}"
                lines.append(f"The {_SIDES[trade.side]} closed at {price} ({reason}): {trade.profit:+,.2f}.")
            if held := event.opened:
                lines.append(
                    f"A {_SIDES[held.side]} of {held.lots:g} lots opened at {held.entry * tick:.{digits}f}."
                )
            if event.fate == "refused_margin":
                lines.append("An entry was refused for lack of margin.")
        return tuple(lines)

    def snapshot(self) -> dict[str, Any]:
        return {
            "balance": self.book.ledger.balance,
            "losses": self.book.ledger.losses,
            "position": asdict(self.book.position),
            "tickets": [asdict(ticket) for ticket in self.book.tickets],
            "doubts": copy(self.doubts),
            "strayed": self.strayed,
        }

    def restore(self, snapshot: dict[str, Any]) -> None:
        self.book.ledger.balance, self.book.ledger.losses = snapshot["balance"], snapshot["losses"]
        self.book.position = Position(**snapshot["position"])
        self.book.tickets = [Ticket(**ticket) for ticket in snapshot["tickets"]]
        self.doubts, self.strayed = copy(snapshot["doubts"]), snapshot["strayed"]

    def _period(self, row: int) -> PricedBar:
        return PricedBar(*self._tape.periods[row - self._first_row].tolist())

"""One symbol's orders and netted position, and what a quote does to them."""

import math
from copy import copy
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from btwizard.trading import costs
from btwizard.trading.fills import exit_at, quote, reaches
from btwizard.trading.ledger import Ledger
from btwizard.trading.records import (
    END,
    LIMIT,
    MARKET,
    SIGNAL,
    STOP,
    STOP_LOSS,
    STOP_OUT,
    TAKE_PROFIT,
    Order,
    Position,
    PricedBar,
    Terms,
)

Fate = Literal["filled", "expired", "cancelled", "refused_margin"]

_EXIT_REASONS: dict[float, int] = {MARKET: SIGNAL, LIMIT: TAKE_PROFIT, STOP: STOP_LOSS}
_SHARED_OUT = ("lots", "margin", "swap", "commission", "spread", "slippage")
_NO_LOTS = 1e-12


@dataclass(slots=True, eq=False)
class Ticket(Order):
    """An order in a book."""

    number: int = 0
    closing: float = 0.0
    """The lots that are meant to close a position. They never open one, even if it has gone by then."""
    reason: int = 0
    """The exit reason of what it closes; 0: by its kind."""
    waits_for: int = 0
    """The number of the entry that must fill before this exit is live."""
    group: int = 0
    """Tickets of one group end together. A bracket's exits have a group below 0."""
    trail: float = 0.0
    trail_share: float = 0.0
    valid_until: float = math.inf
    placed_row: int = 0
    ended_row: int | None = None
    fate: Fate | None = None

    __eq__ = object.__eq__

    @property
    def opens(self) -> bool:
        return self.lots - self.closing > _NO_LOTS

    def follow(self, price: float) -> None:
        """Pull a trailing stop after `price`."""
        level = float(round(price + self.side * (self.trail + self.trail_share * price)))
        self.level = self.side * min(self.side * self.level, self.side * level)


class Event(NamedTuple):
    """The end of a ticket, or with no ticket an exit at the position's own stop, target or stop-out."""

    ticket: Ticket | None
    fate: Fate
    closed: Position | None = None
    opened: Position | None = None


class Book:
    def __init__(self, terms: Terms, ledger: Ledger, bar: PricedBar) -> None:
        self.terms, self.ledger, self.bar = terms, ledger, bar
        self.position = Position()
        self.tickets: list[Ticket] = []
        self.events: list[Event] = []
        """For the broker to take."""
        ledger.books.append(self)

    def open_profit(self) -> float:
        """At the close of `self.bar`."""
        position, bar = self.position, self.bar
        if not position.side:
            return 0.0
        return costs.open_profit(self.terms, bar, position, quote(-position.side, bar.close, bar.spread))

    def cushion(self) -> float:
        return self.ledger.equity(but=self) - self.terms.stop_out * self.ledger.margin(but=self)

    def live(self) -> list[Ticket]:
        return [ticket for ticket in self.tickets if not ticket.waits_for]

    def place(self, ticket: Ticket) -> None:
        if ticket.kind == MARKET:
            queued = sum(other.side * other.lots for other in self.tickets if other.kind == MARKET)
            held = self.position.side * self.position.lots + queued
            ticket.closing = max(ticket.closing, min(ticket.lots, -ticket.side * held))
        ticket.placed_row = self.ledger.row
        self.tickets.append(ticket)
        if ticket.opens:
            self.ledger.counts.placed += 1
            self.ledger.entries.append(ticket)

    def end(
        self, ticket: Ticket, fate: Fate, closed: Position | None = None, opened: Position | None = None
    ) -> None:
        """Take a ticket out. The exits that wait for it go live if it opened something, or else go too."""
        self.tickets.remove(ticket)
        ticket.fate, ticket.ended_row = fate, self.ledger.row
        self.events.append(Event(ticket, fate, closed, opened))
        if ticket.opens:
            setattr(self.ledger.counts, fate, getattr(self.ledger.counts, fate) + 1)
        # One exit of a bracket can be cancelled alone.
        group = ticket.group if ticket.group > 0 or fate != "cancelled" else 0
        for other in list(self.tickets):
            waits = other.waits_for == ticket.number != 0
            if waits and opened:
                other.waits_for = 0
                if math.isinf(other.level):
                    other.follow(opened.entry)
            elif (waits or other.group == group != 0) and other.fate is None:
                self.end(other, "cancelled")

    def settle(self, bid: float, spread: float) -> None:
        """Fill what this quote reaches, at this quote: the position's own exits, then the oldest order."""
        while True:
            reached = next((ticket for ticket in self.live() if reaches(ticket, bid, spread)), None)
            reason = self.position.side and exit_at(
                self.terms, self.bar, self.position, self.cushion(), quote(-self.position.side, bid, spread)
            )
            resting_exit = reached and reached.kind != MARKET and reached.side == -self.position.side
            if reason and not (reason == STOP_OUT and resting_exit):
                self._close_all(bid, spread, reason)
            elif reached:
                self._fill(reached, bid, spread)
            else:
                return

    def finish(self) -> None:
        """Close at the last close, and cancel what is left."""
        if self.position.side:
            self._close_all(self.bar.close, self.bar.spread, END)
        while self.tickets:
            self.end(self.tickets[0], "cancelled")

    def twin(self) -> "Book":
        """A copy to try a path on."""
        ledger = Ledger(self.ledger.equity(but=self))
        ledger.begin_bar()
        twin = Book(self.terms, ledger, self.bar)
        twin.position, twin.tickets = copy(self.position), [copy(ticket) for ticket in self.tickets]
        return twin

    def _close_all(self, bid: float, spread: float, reason: int) -> None:
        self.events.append(Event(None, "filled", self._close(self.position.lots, bid, spread, reason)))
        self._cancel_orphans()

    def _fill(self, ticket: Ticket, bid: float, spread: float) -> None:
        closing = min(ticket.lots, self.position.lots) if self.position.side == -ticket.side else 0.0
        opening = ticket.lots - max(closing, ticket.closing)
        reason = ticket.reason or _EXIT_REASONS[ticket.kind]
        stop = ticket.level if ticket.kind == STOP else None
        closed = self._close(closing, bid, spread, reason, stop) if closing else None
        opened = self._open(ticket, opening, bid, spread) if opening > _NO_LOTS else None
        if opening > _NO_LOTS and opened is None:
            self.end(ticket, "refused_margin", closed)
        else:
            self.end(ticket, "filled" if closed or opened else "cancelled", closed, opened)
        self._cancel_orphans()

    def _cancel_orphans(self) -> None:
        """Exits die with their position."""
        for ticket in self.live():
            if not ticket.opens and ticket.kind != MARKET and ticket.side != -self.position.side:
                self.end(ticket, "cancelled")

    def _close(
        self, lots: float, bid: float, spread: float, reason: int, stop: float | None = None
    ) -> Position:
        trade, self.position = self.position, Position()
        if trade.lots - lots > _NO_LOTS:
            self.position, share = copy(trade), lots / trade.lots
            for name in _SHARED_OUT:
                setattr(trade, name, getattr(trade, name) * share)
                setattr(self.position, name, getattr(self.position, name) - getattr(trade, name))
        price, trade.stop = quote(-trade.side, bid, spread), trade.stop if stop is None else stop
        costs.close_position(self.terms, self.bar, trade, price, spread, reason, self.ledger.row)
        self.ledger.settle(trade)
        self.ledger.note_trough(self._equity_at(bid, spread))
        return trade

    def _open(self, ticket: Ticket, lots: float, bid: float, spread: float) -> Position | None:
        order = Order(ticket.side, ticket.kind, ticket.level, lots, ticket.stop, ticket.take)
        price = quote(order.side, bid, spread)
        free_margin = self._equity_at(bid, spread) - self.ledger.margin()
        if not costs.affordable(
            self.terms, self.bar, lots, costs.fill_price(self.terms, self.bar, order, price), free_margin
        ):
            return None
        opened, held = Position(), self.position
        costs.open_position(self.terms, self.bar, opened, order, price, spread, self.ledger.row)
        if held.side:
            held.entry = (held.entry * held.lots + opened.entry * lots) / (held.lots + lots)
            for name in _SHARED_OUT:
                setattr(held, name, getattr(held, name) + getattr(opened, name))
        else:
            self.position = replace(opened)
        self.ledger.note_margin()
        return opened

    def _equity_at(self, bid: float, spread: float) -> float:
        return self.equity_at(quote(-self.position.side, bid, spread))

    def equity_at(self, price: float) -> float:
        """The account's equity if this position's closing side were quoted at `price`."""
        return self.ledger.equity(but=self) + costs.open_profit(self.terms, self.bar, self.position, price)

"""The driver of the machine for `next`: the strategy's own record of its account, kept between runs."""

import math
from dataclasses import asdict, replace
from typing import Any

from btwizard.engines.paper.advice import Instruction
from btwizard.engines.paper.real import RealAccount
from btwizard.market.bars import Bars
from btwizard.spec.strategy import StrategySpec
from btwizard.trading.account import mark_to_market
from btwizard.trading.advance import advance
from btwizard.trading.commands import Cancel, Close, Command, Modify, Place, apply
from btwizard.trading.costs import has_levels
from btwizard.trading.fills import quote
from btwizard.trading.ledger import Closed, Ended, Opened
from btwizard.trading.levels import StopLimits
from btwizard.trading.machine import Machine
from btwizard.trading.orders import expire, pending_entry
from btwizard.trading.records import (
    EXIT_REASONS,
    EXPIRED,
    REFUSED_MARGIN,
    STOP_LOSS,
    BarVote,
    Order,
    Position,
)
from btwizard.trading.trader import Trader

_SIDES: dict[float, str] = {1: "long", -1: "short"}


class PaperAccount:
    """For each row in turn: `trade`, then `correct` if the user knows better, then `decide`."""

    def __init__(self, spec: StrategySpec, bars: Bars, first_row: int) -> None:
        self._instrument, self._bars, self._first_row = spec.instrument, bars, first_row
        self._priced = spec.venue().price(bars, first_row)
        StopLimits(bars, self._priced.select(slice(-1, None))).require(spec.orders)
        self._labels = bars.labels()[first_row:]
        money, trailing = (rule.build(spec.instrument, bars.period) for rule in (spec.money, spec.trailing))
        self._trader, self._machine = Trader(spec.orders, money, trailing), Machine(spec.account.deposit)
        self._expected: Order | None = None
        self.book = self._machine.add_symbol(self._priced.terms)
        self.guesses: dict[str, str] = {}
        """For "position" and "balance": the first bar whose guessed path they depend on."""
        self.strayed: str | None = None
        """The first bar since the last real balance on which the real position was not the record's."""

    def trade(self, row: int) -> None:
        book, traded_row = self.book, row - self._first_row
        book.events.clear()
        self._expected, book.account.row = self.pending, traded_row - 1
        could_fill = (book.position.side and has_levels(book.position)) or (
            self.pending and self.pending.kind
        )
        book.load_bar(self._priced, traded_row)
        advance(self._machine)
        if any(event.trade.guessed for event in book.events if isinstance(event, Closed)):
            self.guesses.setdefault("balance", self._labels[traded_row])
            self.guesses.setdefault("position", self._labels[traded_row])
        if (book.position.side and book.position.guessed) or (book.terms.bridged and could_fill):
            self.guesses.setdefault("position", self._labels[traded_row])
        book.position.guessed = False
        self._trader.observe(self._bars, row)

    def correct(self, real: RealAccount) -> None:
        book, side = self.book, self.book.position.side
        real.write_into(book, self._trader.plan, self._expected)
        mark_to_market(book)
        if book.position.side != side:
            self.strayed = self.strayed or self._labels[book.account.row]
        if real.balance is not None:
            self.strayed = None
            self.guesses.pop("balance", None)
        if real.settles_position:
            self.guesses.pop("position", None)
        if real.settles_position or real.pending is not None:
            book.events.clear()
        expire(book, book.bar.next_time)

    def decide(self, vote: BarVote) -> list[Instruction]:
        """Make this close's decision, enter it in the book, and say what the user must send for it."""
        book = self.book
        expired = (event.order for event in book.events if isinstance(event, Ended) and event.fate == EXPIRED)
        instructions = [
            Instruction.for_order("cancel", order, self._instrument, "expired") for order in expired
        ]
        book.account.refused_size = book.account.capped = 0
        for command in self._trader.decide(book, vote):
            apply(command, book)
            instructions.append(self._instruction(command))
        return self._with_missing_stop(instructions, vote)

    def _with_missing_stop(self, instructions: list[Instruction], vote: BarVote) -> list[Instruction]:
        """A real position or order with no stop gets the strategy's, or is closed if that has been passed."""
        book, position, order = self.book, self.book.position, self.pending
        if position.side and not position.closing and math.isinf(position.stop):
            stop = position.entry - position.side * self._trader.stop_distance(book, position.side, vote)
            if math.isinf(stop):
                return instructions
            price = quote(-position.side, book.bar.close, book.bar.spread)
            has_room = position.side * (price - stop) >= max(1.0, book.terms.stop_distance)
            command = Modify(stop, position.take) if has_room else Close(STOP_LOSS, 1.0)
            apply(command, book)
            others = [other for other in instructions if other.action != "modify"]
            return [*others, replace(self._instruction(command), reason="no_stop")]
        if order and math.isinf(order.stop):
            order.stop = self._trader.stop_distance(book, order.side, vote)
            if math.isfinite(order.stop):
                return [*instructions, Instruction.for_order("modify", order, self._instrument, "no_stop")]
        return instructions

    def _instruction(self, command: Command) -> Instruction:
        match command:
            case Place(order):
                return Instruction.for_order("place", order, self._instrument)
            case Cancel(order):
                return Instruction.for_order("cancel", order, self._instrument, "signal")
            case Close(reason):
                closed = replace(self.book.position, lots=self.book.position.closing)
                return Instruction.for_position("close", closed, self._instrument, EXIT_REASONS[reason])
        return Instruction.for_position("modify", self.book.position, self._instrument, "trailing")

    @property
    def pending(self) -> Order | None:
        index = pending_entry(self.book)
        return self.book.open_orders()[index] if index >= 0 else None

    @property
    def too_small(self) -> bool:
        """Whether the last decision skipped an entry for its size."""
        return bool(self.book.account.refused_size)

    def events(self) -> tuple[str, ...]:
        """The fills and refusals of the bar just traded."""
        lines, digits, tick = [], self._instrument.digits, self._instrument.tick
        for event in self.book.events:
            match event:
                case Closed(_, trade):
                    reason = EXIT_REASONS[trade.reason].replace("_", " ")
                    price = f"{trade.exit * tick:.{digits}f}"
                    lines.append(
                        f"The {_SIDES[trade.side]} closed at {price} ({reason}): {trade.profit:+,.2f}."
                    )
                case Opened(order, lots, ticks):
                    lines.append(
                        f"A {_SIDES[order.side]} of {lots:g} lots opened at {ticks * tick:.{digits}f}."
                    )
                case Ended(_, fate) if fate == REFUSED_MARGIN:
                    lines.append("An entry was refused for lack of margin.")
        return tuple(lines)

    def snapshot(self) -> dict[str, Any]:
        book = self.book
        return {
            "balance": book.account.balance,
            "losses": book.account.losses,
            "position": asdict(book.position if book.position.side else Position()),
            # Numbers last for one run.
            "orders": [asdict(order) | {"number": 0} for order in book.open_orders()],
            "guesses": dict(self.guesses),
            "strayed": self.strayed,
        }

    def restore(self, snapshot: dict[str, Any]) -> None:
        book = self.book
        book.account.balance, book.account.losses = snapshot["balance"], snapshot["losses"]
        book.replace(Position(**snapshot["position"]), [])
        for order in snapshot["orders"]:
            apply(Place(Order(**order)), book)
        self.guesses, self.strayed = dict(snapshot["guesses"]), snapshot["strayed"]

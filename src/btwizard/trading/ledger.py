"""The account that the books of one or more symbols share, and its history."""

import math
from dataclasses import dataclass, field
from typing import Any, Protocol

from btwizard.trading.costs import losing_run
from btwizard.trading.records import Counts, Position


class Holder(Protocol):
    position: Position

    def open_profit(self) -> float: ...


@dataclass(eq=False)
class Ledger:
    balance: float
    books: list[Holder] = field(default_factory=list)
    row: int = -1
    """The bar being traded, counted from the first."""
    losses: int = 0
    counts: Counts = field(default_factory=Counts)
    trades: list[Position] = field(default_factory=list)
    entries: list[Any] = field(default_factory=list)
    """The ticket of every entry order."""
    equities: list[float] = field(default_factory=list)
    troughs: list[float] = field(default_factory=list)
    margins: list[float] = field(default_factory=list)
    """The most margin held at once in each bar."""

    def equity(self, but: Holder | None = None) -> float:
        equity = self.balance
        for book in self.books:
            if book is not but:
                equity += book.open_profit()
        return equity

    def margin(self, but: Holder | None = None) -> float:
        margin = 0.0
        for book in self.books:
            if book is not but:
                margin += book.position.margin
        return margin

    def begin_bar(self) -> None:
        self.row += 1
        self.equities.append(math.nan)
        self.troughs.append(math.inf)
        self.margins.append(self.margin())

    def note_trough(self, equity: float) -> None:
        self.troughs[-1] = min(self.troughs[-1], equity)

    def note_margin(self) -> None:
        self.margins[-1] = max(self.margins[-1], self.margin())

    def settle(self, trade: Position) -> None:
        self.trades.append(trade)
        self.balance += trade.profit
        self.losses = losing_run(self.losses, trade.gross)

    def mark(self) -> None:
        self.equities[-1] = self.equity()
        self.note_trough(self.equities[-1])

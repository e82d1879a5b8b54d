"""What has happened in an account: its trades, its entry orders, and its equity bar by bar."""

from dataclasses import dataclass, field
from typing import NamedTuple

from btwizard.trading.records import Order, Position


@dataclass(slots=True)
class EntryOrder:
    order: Order
    placed_row: int
    ended_row: int | None = None
    fate: str | None = None


@dataclass(eq=False)
class SymbolLedger:
    """Its rows, and those of its trades, count the symbol's own bars."""

    trades: list[Position] = field(default_factory=list)
    entries: dict[int, EntryOrder] = field(default_factory=dict)
    """By the order's number."""
    parts: dict[int, tuple[float, float, float]] = field(default_factory=dict)
    """In a basket, for each row that was played: the open profit, the fall and the margin."""


@dataclass(eq=False)
class Ledger:
    """The whole account's."""

    trades: list[Position] = field(default_factory=list)
    equities: list[float] = field(default_factory=list)
    troughs: list[float] = field(default_factory=list)
    margins: list[float] = field(default_factory=list)

    def log_bar(self, row: int, equity: float, trough: float, margin: float) -> None:
        """The last bar is logged again if the run is ended after it."""
        if row < len(self.equities):
            del self.equities[row:], self.troughs[row:], self.margins[row:]
        self.equities.append(equity)
        self.troughs.append(trough)
        self.margins.append(margin)


class Opened(NamedTuple):
    order: Order
    lots: float
    price: float


class Closed(NamedTuple):
    number: int
    """Of the order that closed it, or else `BY_ITSELF` or `AS_ASKED`."""
    trade: Position


class Ended(NamedTuple):
    order: Order
    fate: int


Event = Opened | Closed | Ended

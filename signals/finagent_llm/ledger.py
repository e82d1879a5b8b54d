"""The agent's decisions, and what they made on the paper account."""

from collections import deque
from typing import Any, NamedTuple

import numpy as np

from ..finagent.account import RelativeAccount
from .charts import Chart, trading_chart
from .memory import percent

CHARTED_BARS, REVIEWED_BARS = 60, 14


class Entry(NamedTuple):
    close: float
    equity: float
    position: float
    reasons: str


class Ledger:
    def __init__(self) -> None:
        self._account, self._entries = RelativeAccount(*np.zeros(5)), deque[Entry](maxlen=CHARTED_BARS)
        self.position, self.equity, self._close = 0.0, 1.0, 0.0

    def __len__(self) -> int:
        return len(self._entries)

    def hold_until(self, close: float, spread: float) -> None:
        change = close / self._close - 1 if self._close else 0.0
        # It divides by the last position also where that is 0, and then drops the result.
        with np.errstate(divide="ignore", invalid="ignore"):
            self._account = self._account.after_holding(*np.array([self.position, change, spread / close]))
        self.equity, self._close = self.equity * (1 + float(self._account.equity_change)), close

    def decide(self, position: float, reasons: str) -> None:
        self.position = position
        self._entries.append(Entry(self._close, self.equity, position, reasons))

    def stand_aside(self) -> None:
        self.position = 0.0
        self._entries.clear()

    def standing(self) -> dict[str, float]:
        return {"position": self.position, "open_profit": percent(self._account.open_profit)}

    def review(self) -> list[dict[str, Any]]:
        """The latest decisions, oldest first. Each has been held for its bar."""
        entries = [*self._entries][-REVIEWED_BARS:]
        after = [*(entry.equity for entry in entries[1:]), self.equity]
        return [
            {
                "bars_ago": len(entries) - number,
                "position": entry.position,
                "reasons": entry.reasons,
                "result": percent(equity / entry.equity - 1),
            }
            for number, (entry, equity) in enumerate(zip(entries, after, strict=True))
        ]

    def chart(self) -> Chart:
        rows = [*(entry[:3] for entry in self._entries), (self._close, self.equity, self.position)]
        closes, equities, positions = np.array(rows).T
        return trading_chart(closes, positions, equities)

    def state(self) -> list[Any]:
        return [list(map(float, self._account)), [*self._entries], self.position, self.equity, self._close]

    def restore(self, state: list[Any]) -> None:
        account, entries, self.position, self.equity, self._close = state
        self._account = RelativeAccount(*np.array(account))
        self._entries = deque(map(Entry._make, entries), CHARTED_BARS)

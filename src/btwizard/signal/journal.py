"""The traded bars that an ensemble has taken in, and how. A checkpoint keeps it, to replay from."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from btwizard.market.bars import Bars, end_to_end
from btwizard.signal.array_file import nest, under
from btwizard.signal.contract import AccountView, State


@dataclass(eq=False)
class Journal:
    _pieces: list[Bars] = field(default_factory=list)
    frozen: list[bool] = field(default_factory=list)
    accounts: list[AccountView] = field(default_factory=list)
    """One a bar, when a signal reads the account."""

    def __len__(self) -> int:
        return len(self.frozen)

    def add(self, bars: Bars, frozen: bool) -> None:
        if len(bars):
            self._pieces.append(bars)
            self.frozen += [frozen] * len(bars)

    @property
    def last_time(self) -> np.datetime64:
        return np.datetime64(self._pieces[-1].time[-1], "s")

    @property
    def bars(self) -> Bars:
        if len(self._pieces) > 1:
            self._pieces = [end_to_end(self._pieces)]
        return self._pieces[0]

    def copy(self) -> "Journal":
        return Journal([self.bars], [*self.frozen], [*self.accounts])

    def stretches(self) -> Iterator[tuple[Bars, bool]]:
        """The bars, cut wherever learning stopped or began again, each with whether it was frozen."""
        cuts = [0, *(np.flatnonzero(np.diff(self.frozen)) + 1).tolist(), len(self)]
        return ((self.bars.select(slice(first, stop)), self.frozen[first]) for first, stop in pairwise(cuts))

    def pack(self) -> tuple[dict[str, Any], State]:
        bars = self.bars
        description = {"symbol": bars.symbol, "close_only": bars.close_only, "source": bars.source}
        accounts = np.array(self.accounts, float).reshape(-1, len(AccountView._fields))
        arrays = {"period": np.asarray(bars.period), "frozen": np.array(self.frozen), "accounts": accounts}
        return description, arrays | nest("bars", bars.columns())

    @classmethod
    def unpack(cls, description: dict[str, Any], arrays: State) -> "Journal":
        fields: dict[str, Any] = {**description, **under("bars", arrays), "period": arrays["period"][()]}
        accounts = [AccountView._make([*row[:-1], int(row[-1])]) for row in arrays["accounts"].tolist()]
        return cls([Bars(**fields)], arrays["frozen"].tolist(), accounts)

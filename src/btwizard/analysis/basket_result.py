"""The result of several symbols on one account."""

from functools import cached_property
from operator import itemgetter
from typing import Any

import pandas as pd

from btwizard.analysis.result import Result
from btwizard.learning.skill import Skill


class BasketResult(Result):
    """Its `bars` are the clock, with no prices. Votes, orders and levels are in its `parts`."""

    @cached_property
    def track_records(self) -> dict[str, Skill]:
        parts = self.parts.items()
        return {
            f"{symbol} {name}": skill for symbol, part in parts for name, skill in part.track_records.items()
        }

    @property
    def scores(self) -> pd.DataFrame:
        return pd.concat(
            [part.scores.add_prefix(f"{symbol}_") for symbol, part in self.parts.items()], axis=1, sort=True
        )

    @property
    def trade_rows(self) -> list[dict[str, Any]]:
        return sorted((row for part in self.symbols for row in part.trade_rows), key=itemgetter("exit_time"))

    @property
    def order_rows(self) -> list[dict[str, Any]]:
        return sorted((row for part in self.symbols for row in part.order_rows), key=itemgetter("time"))

    @cached_property
    def data(self) -> dict[str, Any]:
        repairs = [
            f"{symbol}: {repair}" for symbol, part in self.parts.items() for repair in part.bars.repairs
        ]
        return super().data | {"repairs": repairs}

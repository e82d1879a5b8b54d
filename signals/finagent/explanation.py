"""Why the agent decided as it did, read from its diagnostics alone."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from typing import Any, NamedTuple, Self

import numpy as np

from btwizard.wording import counted

from .constants import MODULES
from .features import EPOCH
from .tools import TOOLS

OPINIONS = {1: "buy", -1: "sell", 0: "no opinion"}


class Forecast(NamedTuple):
    bars_ahead: int
    change: float
    """A share of the price."""


class Precedent(NamedTuple):
    """A past state like this one, and the price's change over the bars that followed it."""

    time: datetime
    similarity: float
    """0..1, where 1 is the very same state."""
    bars_ahead: int
    change: float


class PastAction(NamedTuple):
    """The position held over one bar, as a signed share of the balance, and the equity's change."""

    bars_ago: int
    position: float
    result: float


@dataclass(frozen=True)
class Explanation:
    """What the agent expected on one bar, and what it consulted. A module that is off gives nothing."""

    buy_volume: float
    sell_volume: float
    forecasts: tuple[Forecast, ...]
    precedents: tuple[Precedent, ...]
    tools: Mapping[str, str]
    recent_actions: tuple[PastAction, ...]
    """Newest first."""
    news: tuple[str, ...] = ()
    """The items that counted most, of those that came out during the bar."""

    @classmethod
    def of(cls, long: float, short: float, diagnostics: Mapping[str, Any]) -> Self:
        """From one bar's scores and diagnostics."""
        row = {name: np.asarray(values).tolist() for name, values in diagnostics.items()}
        on = dict(zip(MODULES, row["modules"], strict=True))
        recalled = (row[f"neighbour_{part}"] for part in ("times", "similarities", "returns"))
        precedents = (
            Precedent(EPOCH + timedelta(*days_and_seconds), similarity, horizon, change)
            for horizon, *neighbours in zip(row["horizons"], *recalled, strict=True)
            for days_and_seconds, similarity, change in zip(*neighbours, strict=True)
            if similarity > 0
        )
        opinions = {tool: OPINIONS[opinion] for tool, opinion in zip(TOOLS, row["tools"], strict=True)}
        record = (PastAction(ago, *held) for ago, held in enumerate(reversed(row["record"]), 1))
        return cls(
            long / 100,
            short / 100,
            tuple(map(Forecast, row["horizons"], row["expected_returns"])),
            tuple(precedents),
            opinions if on["tools"] else {},
            tuple(record) if on["high_level_reflection"] else (),
            tuple(row.get("news", "").splitlines()),
        )

    def __str__(self) -> str:
        expected = ", ".join(f"{change:+.3%} over {counted(bars, 'bar')}" for bars, change in self.forecasts)
        lines = [f"Volume: buy {self.buy_volume:.2f}, sell {self.sell_volume:.2f}", f"Forecast: {expected}"]
        lines += [f"News: {item}" for item in self.news]
        for horizon in dict.fromkeys(forecast.bars_ahead for forecast in self.forecasts):
            if similar := [past for past in self.precedents if past.bars_ahead == horizon]:
                followed = ", ".join(f"{_label(past.time)} {past.change:+.2%}" for past in similar)
                lines.append(f"Similar states, and the next {counted(horizon, 'bar')}: {followed}")
        if self.tools:
            lines.append("Tools: " + ", ".join(f"{tool}: {opinion}" for tool, opinion in self.tools.items()))
        if self.recent_actions:
            lines.append("Recent actions, newest first: " + ", ".join(map(_with_result, self.recent_actions)))
        return "\n".join(lines)


def _label(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d}" if moment.time() == time() else f"{moment:%Y-%m-%d %H:%M}"


def _with_result(past: PastAction) -> str:
    held = f"{'long' if past.position > 0 else 'short'} {abs(past.position):.2f}" if past.position else "flat"
    return f"{held} ({past.result:+.3%})"

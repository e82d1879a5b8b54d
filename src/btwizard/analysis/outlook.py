"""What a strategy's own days, drawn again in blocks, say of its drawdowns and of the account's limits."""

import math
from dataclasses import dataclass

import numpy as np

from btwizard.arrays import Floats, Times
from btwizard.trading.limits import loss_floors, stops_trading
from btwizard.trading.records import AccountLimits

HISTORIES = 1000
FEWEST_DAYS = 40


@dataclass(frozen=True)
class Outlook:
    days: int
    """The length of each history, which is that of the test."""
    drawdown_percent: tuple[float, float, float]
    """The deepest drawdown with no limits: its 5th, 50th and 95th percentile."""
    target_first: float | None
    """The share of the histories that reach the profit target before a loss limit. None with no target."""
    loss_limit_first: float | None


def block_length(count: int, held: float) -> int:
    """Blocks outlast a typical trade, within reason."""
    return math.ceil(max(count ** (1 / 3), min(held, count / 20)))


def outlook_of(
    days: Times,
    equities: Floats,
    troughs: Floats,
    bars_held: float,
    limits: AccountLimits,
    *,
    compounds: bool,
) -> Outlook | None:
    """From a run with no limits. One whose sizes follow the equity `compounds`; in others, money adds up."""
    starts = np.flatnonzero(np.append(True, days[1:] != days[:-1]))
    closes, lows = equities[np.append(starts[1:], len(days)) - 1], np.minimum.reduceat(troughs, starts)
    before = np.append(limits.deposit, closes[:-1])
    # The days after a ruin say nothing.
    alive = np.logical_and.accumulate(before > 0)
    if (count := int(alive.sum())) < FEWEST_DAYS or (closes == before).all():
        return None
    gains, falls = (
        (values - before)[alive] / (before[alive] if compounds else 1) for values in (closes, lows)
    )
    length, random = block_length(count, bars_held * len(starts) / len(days)), np.random.default_rng(0)
    equity, deepest = np.full(HISTORIES, limits.deposit, float), np.zeros(HISTORIES)
    peak, ending, is_limited = equity.copy(), np.zeros(HISTORIES), stops_trading(limits)
    gains, falls = (np.append(values, values[:length]) for values in (gains, falls))
    firsts = random.integers(count, size=(-(-count // length), HISTORIES))
    for day in range(count):
        drawn = firsts[day // length] + day % length
        size = np.maximum(equity, 0) if compounds else 1
        low, after = equity + size * falls[drawn], equity + size * gains[drawn]
        np.maximum(deepest, 1 - low / peak, out=deepest)
        if is_limited:
            has_failed = low <= np.maximum(np.maximum(*loss_floors(limits, equity, peak)), 0)
            ending = np.where(ending, ending, np.where(has_failed, -1, after >= limits.target))
            is_limited = not ending.all()
        equity = after
        np.maximum(peak, equity, out=peak)
    low, middle, high = (100 * np.quantile(np.minimum(deepest, 1), [0.05, 0.5, 0.95])).tolist()
    reached = float(np.mean(ending > 0)) if limits.target < math.inf else None
    failed = float(np.mean(ending < 0)) if min(limits.daily_loss, limits.drawdown) < math.inf else None
    return Outlook(count, (low, middle, high), reached, failed)

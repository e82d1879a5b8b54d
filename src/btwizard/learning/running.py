"""Running sums and delays, which give the same values however the bars are cut into calls."""

from typing import Any

import numpy as np

from btwizard.arrays import Floats
from btwizard.signal.contract import State


class Running:
    """What each key remembers lies in `state`. A first call, even with no values, gives it its shape."""

    def __init__(self) -> None:
        self.state: State = {}

    def extended(self, key: str, values: Floats, bars: int) -> Floats:
        """The values, after the last `bars` of those before. NaN stands for the time before the first."""
        joined = np.concatenate([self.state.get(key, np.full(bars, np.nan)), values])
        self.state[key] = joined[len(values) :].copy()
        return joined

    def delayed(self, key: str, values: Floats, bars: int = 1) -> Floats:
        return self.extended(key, values, bars)[: len(values)]

    def total(self, key: str, values: Any, kept: float) -> Any:
        """Along the last axis, a sum that keeps this share of itself from each bar to the next."""
        from scipy.signal import lfilter

        last = self.state.setdefault(key, np.zeros((*values.shape[:-1], 1)))
        if not values.size:
            return values
        totals, self.state[key] = lfilter([1.0], [1.0, -kept], values, zi=last)
        return totals

    def mean(self, key: str, values: Floats, share: float) -> Floats:
        """An exponential average, in which the newest value has this share. NaN until one is known."""
        is_known = ~np.isnan(values)
        total, weight = self.total(key, np.array([np.where(is_known, values, 0), is_known]), 1 - share)
        return np.where(weight > 0, divided(total, weight), np.nan)


def divided(part: Floats, whole: Floats) -> Floats:
    """0 where the whole is 0 or unknown."""
    return np.divide(part, whole, out=np.zeros(np.shape(whole)), where=whole > 0)


def relative_change(before: Floats, after: Floats) -> Floats:
    """The change over the mean price is the log return to third order. It takes any price, and NaN."""
    return divided(after - before, (np.abs(before) + np.abs(after)) / 2)

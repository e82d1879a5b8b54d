"""The formulas of indicators, for single numbers and columns alike."""

from typing import Any

import numpy as np

from btwizard.jit.rule import rule

# Far below any tick and far above a float's rounding error, as a share of the price.
NOISE = 1e-12
CCI_SCALE = 0.015


def ema_factor(period: int) -> float:
    """The weight of the newest value in an exponential average."""
    return 2 / (period + 1)


@rule
def smoothed(average: float, value: float, share: float) -> float:
    """A running average, moved `share` of the way to a new value."""
    return average + share * (value - average)


def ratio(part: Any, whole: Any, price: Any = 0.0, otherwise: float = 0.0) -> Any:
    """`part / whole` for distances near `price`, or `otherwise` where `whole` is 0 on paper."""
    is_flat = whole <= NOISE * abs(price)
    if not isinstance(whole, np.ndarray):
        return otherwise if is_flat else part / whole
    return np.divide(part, whole, out=np.full(len(whole), float(otherwise)), where=~is_flat)


def rsi(mean_gain: Any, mean_movement: Any) -> Any:
    return 100 * ratio(mean_gain, mean_movement, otherwise=0.5)


def cci(deviation: Any, all_deviations: Any, period: int, price: Any = 0.0) -> Any:
    """From the newest price less the window's mean, and the sum of all its prices' distances from that."""
    return ratio(deviation, CCI_SCALE * all_deviations / period, CCI_SCALE * price)


def stochastic(height: Any, span: Any, price: Any = 0.0, flat: float = 0.5) -> Any:
    """The close's height in its range, in percent. In no range at all, its share is `flat`."""
    return 100 * ratio(height, span, price, flat)


def true_range(high: Any, low: Any, previous_close: Any) -> Any:
    return np.maximum(high, previous_close) - np.minimum(low, previous_close)

"""Running scales: they scale price changes for a net, and its forecasts for a score.

They take the arrays of NumPy and of JAX alike.
"""

from typing import Any, NamedTuple

import numpy as np

CHANGE_SPAN = 100
LARGEST_CHANGE = 4.0
FORECAST_SPAN = 500
# In typical changes. Forecasts that are all far weaker than this are not blown up into loud scores.
FAINT_FORECAST = 0.01
# A forecast of the usual size scores 58, and one of three times that 96.
SCORE_REACH = 1.5


class RunningScale(NamedTuple):
    """A mean square: plain at first, then exponentially weighted."""

    square: Any = np.float32(0)
    samples: Any = np.float32(0)

    def including(self, value: Any, span: int) -> "RunningScale":
        """Zeros are passed over, so that a flat spell doesn't make the next move look huge."""
        xp = value.__array_namespace__()
        samples = xp.minimum(self.samples + (value != 0), span)
        share = (value != 0) / xp.maximum(samples, 1)
        return RunningScale(self.square + share * (value**2 - self.square), samples)


def scaled_change(scale: RunningScale, change: Any) -> tuple[RunningScale, Any]:
    """The change in units of the typical one. A gap is clipped, so it leaves the scale usable."""
    xp = change.__array_namespace__()
    limit = xp.where(scale.square > 0, LARGEST_CHANGE * xp.sqrt(scale.square), xp.inf)
    change = xp.clip(change, -limit, limit)
    scale = scale.including(change, CHANGE_SPAN)
    return scale, change / xp.sqrt(xp.maximum(scale.square, 1e-30))


def net_score(scale: RunningScale, forecast: Any) -> tuple[RunningScale, Any]:
    """-100..100, by how the forecast compares in size with the model's recent ones."""
    xp = forecast.__array_namespace__()
    scale = scale.including(forecast, FORECAST_SPAN)
    strength = xp.tanh(forecast / (SCORE_REACH * xp.sqrt(scale.square + FAINT_FORECAST**2)))
    return scale, xp.clip(100 * strength, -100, 100)

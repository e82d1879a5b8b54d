"""Running scales: they scale price changes for a net, and its forecasts for a score."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array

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

    def including(self, value: Array, span: int) -> "RunningScale":
        """Zeros are passed over, so that a flat spell doesn't make the next move look huge."""
        samples = jnp.minimum(self.samples + (value != 0), span)
        share = (value != 0) / jnp.maximum(samples, 1)
        return RunningScale(self.square + share * (value**2 - self.square), samples)


def scaled_change(scale: RunningScale, change: Array) -> tuple[RunningScale, Array]:
    """The change in units of the typical one. A gap is clipped, so it leaves the scale usable."""
    limit = jnp.where(scale.square > 0, LARGEST_CHANGE * jnp.sqrt(scale.square), jnp.inf)
    change = jnp.clip(change, -limit, limit)
    scale = scale.including(change, CHANGE_SPAN)
    return scale, change / jnp.sqrt(jnp.maximum(scale.square, 1e-30))


def net_score(scale: RunningScale, forecast: Array) -> tuple[RunningScale, Array]:
    """-100..100, by how the forecast compares in size with the model's recent ones."""
    scale = scale.including(forecast, FORECAST_SPAN)
    strength = jnp.tanh(forecast / (SCORE_REACH * jnp.sqrt(scale.square + FAINT_FORECAST**2)))
    return scale, jnp.clip(100 * strength, -100, 100)

"""Running sizes: they scale price changes for a net, and its forecasts for a score."""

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


class Size(NamedTuple):
    """A mean square: plain at first, then exponentially weighted."""

    square: Any = np.float32(0)
    samples: Any = np.float32(0)

    def including(self, value: Array, span: int) -> "Size":
        """Zeros are passed over, so that a flat spell doesn't make the next move look huge."""
        samples = jnp.minimum(self.samples + (value != 0), span)
        share = (value != 0) / jnp.maximum(samples, 1)
        return Size(self.square + share * (value**2 - self.square), samples)


def scaled_change(size: Size, change: Array) -> tuple[Size, Array]:
    """The change in units of the typical one. A gap is clipped, so it leaves the scale usable."""
    limit = jnp.where(size.square > 0, LARGEST_CHANGE * jnp.sqrt(size.square), jnp.inf)
    change = jnp.clip(change, -limit, limit)
    size = size.including(change, CHANGE_SPAN)
    return size, change / jnp.sqrt(jnp.maximum(size.square, 1e-30))


def net_score(size: Size, forecast: Array) -> tuple[Size, Array]:
    """-100..100, by how the forecast compares in size with the model's recent ones."""
    size = size.including(forecast, FORECAST_SPAN)
    strength = jnp.tanh(forecast / (SCORE_REACH * jnp.sqrt(size.square + FAINT_FORECAST**2)))
    return size, jnp.clip(100 * strength, -100, 100)

"""The store: past states with what followed them, searched by similarity."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from btwizard.learning.rounding import rounded

from .constants import BAR_FEATURES, HORIZONS, NEIGHBOURS
from .layers import constant, zeros

EARLIER_CHANGES = 2
RECALLED_SHAPE = (len(HORIZONS) * NEIGHBOURS, 2)
"""A row for each neighbour: its scaled outcome, and its similarity."""

# Each horizon searches mostly by what matters over it: the last few moves, the swing, the trend.
EMPHASIS = (("change", "earlier"), ("rsi", "cci", "series"), ("macd", "macd_signal", "atr", "series"))
BACKGROUND = 0.05


def search_key(bars: Array) -> Array:
    """What identifies a window's state: its last bar's features, and the changes just before."""
    return jnp.concatenate([bars[-1], bars[-1 - EARLIER_CHANGES : -1, 0]])


class Neighbours(NamedTuple):
    """Shaped (horizon, neighbour), nearest first. Where the store has too few states, all is zero."""

    similarities: Array
    outcomes: Array
    """What followed, scaled and as a plain return."""
    times: Array

    def features(self) -> Array:
        return jnp.stack([self.outcomes[..., 0], self.similarities], -1).reshape(RECALLED_SHAPE)


class VectorStore(NamedTuple):
    """A ring of states for each horizon. A state enters together with its outcome, and so never before it."""

    keys: Any
    outcomes: Any
    times: Any
    entered: Any

    @classmethod
    def empty(cls, capacity: int, features: int) -> "VectorStore":
        rings = len(HORIZONS)
        return cls(
            zeros(rings, features + EARLIER_CHANGES, capacity),
            zeros(rings, capacity, 2),
            np.zeros((rings, capacity, 2), np.int32),
            np.zeros(rings, np.int32),
        )

    def including(self, keys: Array, outcomes: Array, times: Array, wanted: Array) -> "VectorStore":
        """Each argument has a row for each horizon."""
        rings, capacity = np.arange(len(HORIZONS)), self.keys.shape[-1]
        # A place past the end is dropped.
        places = jnp.where(wanted, self.entered % capacity, capacity)
        return VectorStore(
            jnp.asarray(self.keys).at[rings, :, places].set(keys, mode="drop"),
            jnp.asarray(self.outcomes).at[rings, places].set(outcomes, mode="drop"),
            jnp.asarray(self.times).at[rings, places].set(times, mode="drop"),
            self.entered + wanted,
        )

    def nearest(self, key: Array) -> Neighbours:
        distances = (_key_weights(len(key))[..., None] * jnp.square(self.keys - key[:, None])).sum(1)
        filled = np.arange(self.keys.shape[-1]) < self.entered[:, None]
        # In float64, XLA would sort them all.
        nearness = rounded(jnp.where(filled, 1 / (1 + distances), 0)).astype(jnp.float32)
        similarities, places = lax.top_k(nearness, NEIGHBOURS)
        # Too few states leave places that were never written, and those hold zeros.
        outcomes, times = (
            jnp.take_along_axis(stored, places[..., None], 1) for stored in (self.outcomes, self.times)
        )
        return Neighbours(similarities.astype(key.dtype), outcomes, times)


def _key_weights(length: int) -> Any:
    series = length - len(BAR_FEATURES) - EARLIER_CHANGES
    names = [*BAR_FEATURES, *["series"] * series, *["earlier"] * EARLIER_CHANGES]
    return constant([[1 if name in stressed else BACKGROUND for name in names] for stressed in EMPHASIS])

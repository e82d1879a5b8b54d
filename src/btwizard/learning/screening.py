"""Two aids to a net, both from plain statistics of the past examples. Importing this loads JAX.

A net is slow to find the one input that matters among many, and slower to find a pair that matters only
together. Counting finds both in a few hundred bars, and does nothing until the count is beyond doubt.
"""

from typing import Any, NamedTuple

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from btwizard.learning.rounding import rounded

SPAN = 500
PATTERN_INPUTS = 16
"""Patterns are the pairs among so many of the newest values."""
# The best of a hundred terms with no edge seldom has a larger t statistic.
CLEAR_T = 3.5
LEAST_GAIN = 0.2


class Tally(NamedTuple):
    """Exponentially weighted sums. The names of the fields are keys in checkpoints."""

    patterns: Any
    """Of the label times the signs of two values."""
    inputs: Any
    """Of the label times one value. None where there is just one feature."""
    labels: Any
    """Of 1, and of the label's square."""


class Screen(eqx.Module):
    """Windows are shaped (..., bar, feature), oldest bar first."""

    has_patterns: bool = eqx.field(static=True)
    horizon: int = eqx.field(static=True)
    span: int = eqx.field(static=True)

    @classmethod
    def of(cls, settings: Any, patterns: bool) -> "Screen":
        return cls(patterns, settings.bars_ahead(), SPAN * settings.pairs())

    def blank(self, window: int, features: int) -> Tally:
        count = min(window * features, PATTERN_INPUTS)
        inputs = np.zeros((window, features), np.float32) if features > 1 else None
        return Tally(np.zeros((count, count), np.float32), inputs, np.zeros(2, np.float32))

    def including(self, tally: Tally, window: Array, label: Array) -> Tally:
        kept, signs = 1 - 1 / self.span, _newest_signs(window)
        return rounded(
            Tally(
                kept * tally.patterns + label * signs * signs[:, None]
                if self.has_patterns
                else tally.patterns,
                None if tally.inputs is None else kept * tally.inputs + label * window,
                jnp.stack([kept, kept**2]) * tally.labels + jnp.where(np.arange(2), label**2, 1),
            )
        )

    def pattern_forecast(self, tally: Tally, windows: Array) -> Array:
        """What followed the pairs of up and down values in the window, of those with a clear edge."""
        if not self.has_patterns:
            return jnp.zeros(windows.shape[:-2])
        trust = jnp.clip(self._t(tally, tally.patterns) - CLEAR_T, 0, 1) * np.tri(len(tally.patterns), k=-1)
        means, signs = tally.patterns * trust / jnp.maximum(tally.labels[0], 1), _newest_signs(windows)
        return jnp.sum(signs[..., None] * means * signs[..., None, :], (-2, -1))

    def gains(self, tally: Tally) -> Array | float:
        """A factor for each feature. All are 1 until one has a clear edge, which turns the others down."""
        if tally.inputs is None:
            return 1.0
        best = self._t(tally, tally.inputs).max(0)
        trust = jnp.clip((best - CLEAR_T) / 2, 0, 1)
        return 1 - (1 - LEAST_GAIN) * (trust.max() - trust)

    def _t(self, tally: Tally, sums: Array) -> Array:
        # Overlapping labels hold less news each.
        return jnp.abs(sums) / jnp.sqrt(jnp.maximum(self.horizon * tally.labels[1], 1))


def _newest_signs(windows: Array) -> Array:
    return jnp.sign(windows.reshape(*windows.shape[:-2], -1)[..., -PATTERN_INPUTS:])

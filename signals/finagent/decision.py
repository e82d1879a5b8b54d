"""The decision: forecasts of the return, and from them a volume, target and stop for each side."""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.random import Generator

from .attention import RelativeCrossAttention
from .constants import HORIZONS, LEVEL_HORIZON
from .layers import BRANCH_GAIN, constant, random_matrix
from .matmul import dot
from .settings import NetworkSize

LEVEL_REACH = 4 * LEVEL_HORIZON**0.5
"""The distance of a level of 1, in typical one-bar changes."""
NEAREST_LEVEL = 0.02
# About the target and the stop of a random walk, as logits.
FIRST_LEVELS = (-2.0, -1.0)

HORIZON_SHARES = (0.9, 0.07, 0.03)


class NetworkOutputs(NamedTuple):
    forecasts: Array
    """The return over each horizon, in units of its typical size."""
    levels: Array
    """The target and the stop, 0..1, in a buy row and a sell row."""

    def net_forecast(self) -> Array:
        """The forecasts as one number, which the volumes follow."""
        return jnp.sum(self.forecasts * constant(HORIZON_SHARES), -1)

    def action(self, net_volume: Array) -> Array:
        """A buy row and a sell row of volume, target and stop."""
        volumes = jnp.maximum(net_volume * constant([1, -1]), 0)
        return jnp.concatenate([volumes[:, None], jnp.maximum(self.levels, NEAREST_LEVEL)], -1)


class DecisionHead(eqx.Module):
    """head(RCA(Hi, C), the newest row of C)."""

    attend_to_context: RelativeCrossAttention
    head: Array
    bias: Array

    def __init__(self, random: Generator, size: NetworkSize) -> None:
        self.attend_to_context = RelativeCrossAttention(random, size, (2, size.width))
        self.head = random_matrix(random, 3 * size.width, len(HORIZONS) + 4, gain=0.15)
        self.bias = constant(np.concatenate([np.zeros(len(HORIZONS)), FIRST_LEVELS, FIRST_LEVELS]))

    def __call__(self, sides: Array, context: Array) -> NetworkOutputs:
        examples = context.shape[:-2]
        weighed = self.attend_to_context(sides, context).reshape(*examples, -1)
        evidence = jnp.concatenate([BRANCH_GAIN * weighed, context[..., -1, :]], -1)
        outputs = dot(evidence, self.head) + self.bias
        forecasts, levels = jnp.split(outputs, [len(HORIZONS)], -1)
        return NetworkOutputs(forecasts, jax.nn.sigmoid(levels).reshape(*examples, 2, 2))

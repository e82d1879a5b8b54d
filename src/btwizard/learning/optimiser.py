"""Gradient steps on a vector of weights. Checkpoints hold the fields of `Training`, so they are our own."""

from typing import Any, NamedTuple

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

MOMENTUM = 0.9
SQUARES_KEPT = 0.999
EPSILON = 1e-8


class Training(NamedTuple):
    weights: Array
    first: Array
    """The weights before any step."""
    momentum: Array
    squares: Array
    steps: Array

    @classmethod
    def of(cls, weights: Any) -> "Training":
        zeros: Any = np.zeros_like(weights)
        return cls(weights, weights, zeros, zeros, zeros.sum())

    def added_to(self, mean: Array, span: float) -> Array:
        """A running mean of the weights. It starts short, to shake off the random first ones."""
        return mean + (self.weights - mean) / jnp.minimum(span, 1 + self.steps / 4)


class Optimiser(eqx.Module):
    """Adam, RMSprop (Adam with no momentum), momentum, or plain gradient descent."""

    kind: str = eqx.field(static=True)
    rate: float

    def step(self, training: Training, gradient: Array) -> tuple[Training, Array | float]:
        """The training after one step, and the rate that each weight got, which a proximal step needs."""
        weights, first, momentum, squares, steps = training
        steps += 1
        direction = gradient
        rates: Array | float = self.rate
        if self.kind in ("adam", "momentum"):
            momentum = MOMENTUM * momentum + (1 - MOMENTUM) * gradient
            direction = momentum / (1 - MOMENTUM**steps)
        if self.kind in ("adam", "rmsprop"):
            squares = SQUARES_KEPT * squares + (1 - SQUARES_KEPT) * gradient**2
            rates = self.rate / (jnp.sqrt(squares / (1 - SQUARES_KEPT**steps)) + EPSILON)
        return Training(weights - rates * direction, first, momentum, squares, steps), rates

"""Gradient steps on a vector of weights. Checkpoints hold the fields of `Training`, so they are our own."""

from typing import Any, NamedTuple

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax import Array

from btwizard.learning.rounding import COARSE, rounded

MOMENTUM = 0.9
SQUARES_KEPT = 0.999
EPSILON = 1e-8
# Where a gradient is zero on paper, what is left is a rounding error that differs by processor.
NO_GRADIENT = 1e-11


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

    def kept(self, mean: Array, span: float) -> "tuple[Training, Array]":
        """The training after a bar's steps, rounded, and a running mean of its weights.

        The mean starts short, to shake off the random first weights.
        """
        weights, squares = rounded((self.weights, self.squares))
        mean += (weights - mean) * (1 / jnp.minimum(span, 1 + self.steps / 4))
        return self._replace(weights=weights, squares=squares, steps=rounded(self.steps)), rounded(mean)


class Optimiser(eqx.Module):
    """Adam, RMSprop (Adam with no momentum), momentum, or plain gradient descent."""

    kind: str = eqx.field(static=True)
    rate: float

    def step(self, training: Training, gradient: Array) -> tuple[Training, Array | float]:
        """The training after one step, and the rate that each weight got, which a proximal step needs."""
        weights, first, momentum, squares, steps = training
        steps += 1
        direction = gradient = jnp.where(jnp.abs(gradient) < NO_GRADIENT, 0, gradient)
        rates: Array | float = self.rate
        if self.kind in ("adam", "momentum"):
            momentum = rounded(MOMENTUM * momentum + (1 - MOMENTUM) * gradient, COARSE)
            direction = momentum * (1 / (1 - MOMENTUM**steps))
        if self.kind in ("adam", "rmsprop"):
            squares += (1 - SQUARES_KEPT) * (gradient**2 - squares)
            rates = self.rate / (jnp.sqrt(squares * (1 / (1 - SQUARES_KEPT**steps))) + EPSILON)
        return Training(weights - rates * direction, first, momentum, squares, steps), rates

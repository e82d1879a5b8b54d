"""Losses. The cross-entropies make a net a classifier of down, flat and up; the others, a regressor."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array

HUBER_BEND = 1.0


def class_of(changes: Array, flat_band: float) -> Array:
    """-1, 0 or 1 for down, flat or up."""
    return jnp.sign(changes) * (jnp.abs(changes) > flat_band)


class Loss(eqx.Module):
    """How a net's raw outputs, shaped (..., output), are read and judged against scaled changes."""

    kind: str = eqx.field(static=True)
    flat_band: float = 0.0

    @property
    def classifies(self) -> bool:
        return self.kind.endswith("cross_entropy")

    @property
    def outputs(self) -> int:
        return 3 if self.classifies else 1

    def targets(self, changes: Array) -> Array:
        if not self.classifies:
            return changes[..., None]
        return (class_of(changes, self.flat_band)[..., None] == jnp.arange(-1, 2)).astype(changes.dtype)

    def predictions(self, outputs: Array) -> Array:
        if not self.classifies:
            return outputs
        return jax.nn.sigmoid(outputs) if self.kind == "binary_cross_entropy" else jax.nn.softmax(outputs)

    def forecast(self, outputs: Array) -> Array:
        """The next scaled change, or the chance of up less the chance of down."""
        predictions = self.predictions(outputs)
        return predictions[..., 2] - predictions[..., 0] if self.classifies else predictions[..., 0]

    def __call__(self, outputs: Array, changes: Array) -> Array:
        targets = self.targets(changes)
        match self.kind:
            case "mse":
                terms = (outputs - targets) ** 2
            case "mae":
                terms = jnp.abs(outputs - targets)
            case "huber":
                error = jnp.abs(outputs - targets)
                terms = jnp.where(error < HUBER_BEND, error**2 / 2, HUBER_BEND * (error - HUBER_BEND / 2))
            case "binary_cross_entropy":
                terms = (jax.nn.softplus(outputs) - targets * outputs) / self.outputs
            case _:
                terms = -targets * jax.nn.log_softmax(outputs)
        return terms.sum(-1)

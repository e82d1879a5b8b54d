"""Matrix norms whose gradients are finite everywhere. A matrix has a row for each output."""

from collections.abc import Callable

import jax.numpy as jnp
from jax import Array


def _sizes(matrix: Array) -> Array:
    # Unlike `abs`, this has no slope at zero, so a weight at rest stays there.
    return matrix * jnp.sign(matrix)


def _frobenius(matrix: Array) -> Array:
    square = jnp.sum(matrix**2)
    return jnp.where(square == 0, 0, jnp.sqrt(jnp.where(square == 0, 1, square)))


def _singular_values(matrix: Array) -> Array:
    # With no singular vectors asked for, the gradient never divides by a difference of two values.
    return _sizes(jnp.linalg.svdvals(matrix))


BY_SINGULAR_VALUES = ("nuclear", "spectral", "p2", "minus_p2")
NORMS: dict[str, Callable[[Array], Array]] = {
    "frobenius": _frobenius,
    "nuclear": lambda matrix: _singular_values(matrix).sum(),
    "spectral": lambda matrix: _singular_values(matrix).max(),
    "p2": lambda matrix: _singular_values(matrix).max(),
    "minus_p2": lambda matrix: _singular_values(matrix).min(),
    "p1": lambda matrix: _sizes(matrix).sum(0).max(),
    "minus_p1": lambda matrix: _sizes(matrix).sum(0).min(),
    "inf": lambda matrix: _sizes(matrix).sum(1).max(),
    "minus_inf": lambda matrix: _sizes(matrix).sum(1).min(),
    "entrywise": lambda matrix: _sizes(matrix).sum(),
}


def total_norm(name: str, matrices: list[Array]) -> Array:
    return sum((NORMS[name](matrix) for matrix in matrices), jnp.float32(0))

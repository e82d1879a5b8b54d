"""The small parts that every block is made of. Blocks take rows of tokens, after any leading axes."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.random import Generator

from .matmul import dot

Shape = tuple[int, int]
"""Rows, and their width."""

BRANCH_GAIN = 0.1
"""Scales what a block adds to its input, so that a dozen blocks in a row don't drown a faint edge."""


def constant(values: Any) -> Any:
    return np.asarray(values, np.float32)


def zeros(*shape: int) -> Any:
    return np.zeros(shape, np.float32)


def random_matrix(random: Generator, inputs: int, outputs: int, gain: float = 1.0) -> Any:
    """Weights that multiply the size of a signal by about `gain`."""
    return constant(random.normal(0, gain / inputs**0.5, (inputs, outputs)))


def layer_norm(rows: Array) -> Array:
    """Standardise each row, with no learned scale or shift."""
    centred = rows - rows.mean(-1, keepdims=True)
    return centred * jax.lax.rsqrt(jnp.square(centred).mean(-1, keepdims=True) + 1e-5)


class Embedding(eqx.Module):
    """Rows of features become tokens, each with a learned code for its position."""

    weights: Array
    positions: Array

    def __init__(self, random: Generator, weights: Any, rows: int) -> None:
        self.weights = constant(weights)
        self.positions = constant(random.normal(0, 0.3, (rows, weights.shape[1])))

    def __call__(self, features: Array) -> Array:
        return dot(features, self.weights) + self.positions


def random_embedding(random: Generator, features: Shape, width: int) -> Embedding:
    return Embedding(random, random_matrix(random, features[1], width), features[0])

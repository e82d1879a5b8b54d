"""A net's weights as one vector, so that an optimiser's step is a few operations however deep the net."""

import math
from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

Shapes = Mapping[str, tuple[int, ...]]
Weights = dict[str, Array]


def flatten(weights: Mapping[str, Any]) -> Any:
    return np.concatenate([np.ravel(values) for values in weights.values()]).astype(np.float32)


def unflatten(vector: Array, shapes: Shapes) -> Weights:
    parts = jnp.split(vector, np.cumsum([math.prod(shape) for shape in shapes.values()])[:-1])
    return {name: part.reshape(shape) for (name, shape), part in zip(shapes.items(), parts, strict=True)}


def in_matrices(shapes: Shapes) -> Any:
    """A vector that is 1 at the entries of matrices and 0 at biases."""
    return flatten({name: np.full(shape, len(shape) > 1) for name, shape in shapes.items()})


def random_weights(shapes: Shapes, random: np.random.Generator) -> dict[str, Any]:
    """Matrices, shaped (inputs, outputs), that keep a signal's size; and vectors of zeros."""
    return {
        name: random.standard_normal(shape) / math.sqrt(shape[0]) if len(shape) > 1 else np.zeros(shape)
        for name, shape in shapes.items()
    }

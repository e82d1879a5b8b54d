"""The position code, and causal scaled dot-product self-attention."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array


def position_code(length: int, width: int) -> Any:
    """Sines and cosines, shaped (position, width).

    Their frequencies are evenly spaced. The geometric ones that suit long texts barely turn over a few bars.
    """
    pairs = math.ceil(width / 2)
    angles = np.outer(np.arange(length), np.pi * (np.arange(pairs) + 0.5) / pairs)
    return np.hstack([np.sin(angles), np.cos(angles)])[:, :width].astype(np.float32)


def attend(queries: Array, keys: Array, values: Array, heads: int, *, pooled: bool) -> tuple[Array, Array]:
    """The weighted values, and the weights, shaped (example, head, query, key).

    Inputs are shaped (example, position, width), and the queries are those of the last positions.
    `pooled` takes one softmax over every causal pair, and sums all the weighted values to one position.
    """
    queries, keys, values = (part.reshape(*part.shape[:2], heads, -1) for part in (queries, keys, values))
    examples, length, _, head_width = keys.shape
    scores = jnp.einsum("bqhc,bkhc->bhqk", queries, keys) / math.sqrt(head_width)
    not_later = np.tri(length, dtype=bool)[-queries.shape[1] :]
    weights = jax.nn.softmax(jnp.where(not_later, scores, -jnp.inf), axis=(2, 3) if pooled else 3)
    mixed = jnp.einsum("bhqk,bkhc->bqhc", weights.sum(2, keepdims=True) if pooled else weights, values)
    return mixed.reshape(examples, -1, heads * head_width), weights


def attend_newest(
    query: Array, tokens: Array, to_key: Array, to_value: Array, heads: int
) -> tuple[Array, Array]:
    """`attend` for the last position alone. The maps go to the query and the sum, not to every token."""
    examples, _, width = tokens.shape
    to_key, to_value = (matrix.reshape(width, heads, -1) for matrix in (to_key, to_value))
    sought = jnp.einsum("bhc,whc->bhw", query.reshape(examples, heads, -1), to_key)
    weights = jax.nn.softmax(jnp.einsum("bhw,bkw->bhk", sought, tokens) / math.sqrt(width // heads))
    mixed = jnp.einsum("bhw,whc->bhc", weights @ tokens, to_value)
    return mixed.reshape(examples, 1, width), weights[:, :, None]

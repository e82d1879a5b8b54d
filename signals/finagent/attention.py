"""Relative cross-attention (RCA): the block that joins any two streams of tokens."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.random import Generator

from .block import Block
from .layers import BRANCH_GAIN, Shape, layer_norm, random_matrix, zeros
from .matmul import dot
from .settings import NetworkSize

CONTEXT_ROWS = 8


class RelativeCrossAttention(Block):
    """Rows `x` attend to a `context`, whose keys and values are biased by how much they resemble `x`."""

    align: Array
    query: Array
    key_value: Array
    bias_hidden: Array
    key_bias: Array
    value_bias: Array
    global_queries: Array
    pool_hidden: Array
    pool: Array
    expand: Array
    contract: Array

    def __init__(
        self, random: Generator, size: NetworkSize, shape: Shape, context_width: int | None = None
    ) -> None:
        (rows, width), heads, head_width = shape, size.heads, size.head_width
        inner = heads * head_width
        self.align = random_matrix(random, context_width or width, width)
        self.query = random_matrix(random, width, inner)
        self.key_value = random_matrix(random, width, 2 * inner)
        self.bias_hidden = random_matrix(random, rows, 2 * width, gain=width**-0.5)
        self.key_bias = random_matrix(random, width, inner)
        self.value_bias = random_matrix(random, width, inner)
        self.global_queries = zeros(heads, rows, 2 * head_width)
        self.pool_hidden = random_matrix(random, inner, 4 * head_width)
        self.pool = random_matrix(random, 4 * head_width, heads)
        self.expand = random_matrix(random, head_width, 4 * width)
        self.contract = random_matrix(random, 4 * width, width)

    def __call__(self, x: Array, context: Array) -> Array:  # type: ignore[override]
        # Padded, a short context shares the compiled code of a longer one.
        rows = context.shape[-2]
        spare = max(CONTEXT_ROWS - rows, 0)
        padded = jnp.pad(context, [*[(0, 0)] * (context.ndim - 2), (0, spare), (0, 0)])
        result: Array = super().__call__(x, (padded, np.append(np.zeros(rows), np.full(spare, -np.inf))))
        return result

    def forward(self, x: Array, masked: tuple[Array, Array]) -> Array:
        context, mask = masked
        heads, head_width = self.pool.shape[1], self.expand.shape[0]

        def by_head(rows: Array) -> Array:
            return rows.reshape(*rows.shape[:-1], heads, head_width).swapaxes(-2, -3)

        context = dot(context, self.align)
        query = by_head(dot(x, self.query))
        key, value = map(by_head, jnp.split(dot(context, self.key_value), 2, -1))

        resemblance = dot(context, x.mT)
        for_keys, for_values = jnp.split(jnp.tanh(dot(resemblance, self.bias_hidden)), 2, -1)
        key_bias, value_bias = (
            by_head(dot(for_keys, self.key_bias)),
            by_head(dot(for_values, self.value_bias)),
        )

        # One product gives four of the score's five terms: own and global queries, on keys and biases.
        queries = jnp.tile(query, 2) + self.global_queries
        scores = (
            dot(queries, jnp.concatenate([key, key_bias], -1).mT) + (key * key_bias).sum(-1)[..., None, :]
        )
        attended = dot(jax.nn.softmax(scores / head_width**0.5 + mask), value + value_bias).swapaxes(-2, -3)

        all_heads = attended.reshape(*x.shape[:-1], -1)
        head_shares = jax.nn.softmax(dot(jnp.tanh(dot(all_heads, self.pool_hidden)), self.pool))
        pooled = (head_shares[..., None] * attended).sum(-2)
        return layer_norm(x + BRANCH_GAIN * dot(jax.nn.leaky_relu(dot(pooled, self.expand)), self.contract))

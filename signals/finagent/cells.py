"""The two recurrent cells. Each takes one step a bar, with shared weights and a state for each row."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.random import Generator

from .block import Block, apart
from .layers import BRANCH_GAIN, Shape, constant, random_matrix, zeros
from .matmul import dot

STATE_SIZE = 2


class Lstm(Block):
    weights: Array
    bias: Array
    shape: Shape = eqx.field(static=True)

    def __init__(self, random: Generator, shape: Shape) -> None:
        self.shape = _, width = shape
        self.weights = random_matrix(random, 2 * width, 4 * width)
        self.bias = constant(np.repeat([0, 1, 0, 0], width))

    def initial_state(self) -> Any:
        """The output and the cell."""
        return zeros(*self.shape), zeros(*self.shape)

    def forward(self, x: Array, state: tuple[Array, Array]) -> tuple[Array, tuple[Array, Array]]:
        output, cell = state
        gates = dot(jnp.concatenate([x, output], -1), self.weights) + self.bias
        admit, keep, candidate, emit = jnp.split(gates, 4, -1)
        cell = jax.nn.sigmoid(keep) * cell + jax.nn.sigmoid(admit) * jnp.tanh(candidate)
        output = jax.nn.sigmoid(emit) * jnp.tanh(cell)
        return output, (output, cell)


class Mamba(Block):
    """A selective state-space cell: the input picks the step size, and what is written and read."""

    expand: Array
    select: Array
    step_bias: Array
    log_decay: Array
    skip: Array
    contract: Array
    shape: Shape = eqx.field(static=True)

    def __init__(self, random: Generator, shape: Shape) -> None:
        self.shape = _, width = shape
        inner = 2 * width
        self.expand = random_matrix(random, width, 2 * inner)
        self.select = random_matrix(random, inner, inner + 2 * STATE_SIZE)
        # Channels start with memories from about 50 bars down to 2.
        self.step_bias = constant(np.linspace(-4, 0, inner))
        self.log_decay = constant(np.log(np.arange(1, STATE_SIZE + 1))[:, None] * np.ones(inner))
        self.skip = constant(np.ones(inner))
        self.contract = random_matrix(random, inner, width)

    def initial_state(self) -> Any:
        return zeros(self.shape[0], *self.log_decay.shape)

    def forward(self, x: Array, state: Array) -> tuple[Array, Array]:
        inner = len(self.skip)
        signal, gate = jnp.split(jax.nn.silu(dot(x, self.expand)), 2, -1)
        step, write, read = jnp.split(dot(signal, self.select), [inner, inner + STATE_SIZE], -1)
        step = jax.nn.sigmoid(step + self.step_bias)[..., None, :]
        # Or XLA works the rates out afresh for every row.
        kept = jnp.exp(-step * apart(jnp.exp(self.log_decay)))
        state = kept * state + step * write[..., None] * signal[..., None, :]
        output = (read[..., None] * state).sum(-2) + self.skip * signal
        return x + BRANCH_GAIN * dot(output * gate, self.contract), state

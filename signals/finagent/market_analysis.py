"""Market analysis: bars become tokens, and a PSformer-style encoder relates them across the window."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.random import Generator

from .attention import RelativeCrossAttention
from .constants import BAR_FEATURES
from .layers import Embedding, constant, layer_norm, random_matrix
from .matmul import dot
from .settings import NetworkSize

# The attention path is three blocks deep, and at full strength its noise hides a faint edge.
ATTENTION_GAIN = 0.03


def squashed(features: Array) -> Array:
    """Scaled features with their tails drawn in and their size kept, so big bars don't rule the training."""
    return 1.45 * jnp.tanh(1.3 * features)


def bar_embedding(random: Generator, size: NetworkSize) -> Embedding:
    """At first a token holds little but its bar's change and the user's features, each a pattern of signs."""
    weights = 0.01 * random.standard_normal((size.features, size.width))
    weights[0] = np.resize([0.4, -0.4], size.width)
    for row in range(len(BAR_FEATURES), len(BAR_FEATURES) + size.added):
        weights[row] = random.permutation(weights[0])
    return Embedding(random, weights, size.window)


class SharedBlock(eqx.Module):
    """PS(x) = W3 LN(x + W2 (GELU(a) + a b)), where a and b are maps of x. Its rows run across the segments.

    The product lets one bar's meaning depend on another's, which GELU alone is slow to learn.
    """

    expand: Array
    contract: Array
    mix: Array

    def __init__(self, random: Generator, segments: int) -> None:
        self.expand = random_matrix(random, segments, 4 * segments, gain=0.4)
        self.contract = random_matrix(random, 2 * segments, segments, gain=0.15)
        self.mix = constant(np.eye(segments))

    @jax.jit
    def __call__(self, x: Array) -> Array:
        signal, gate = jnp.split(dot(x, self.expand), 2, -1)
        bent = layer_norm(x + dot(jax.nn.gelu(signal) + signal * gate, self.contract))
        return dot(bent, self.mix)


class MarketAnalysis(eqx.Module):
    """PS(T + Att(PS(Att(PS(T))))), where T has a column for each segment of the window."""

    shared: SharedBlock
    first_attention: RelativeCrossAttention
    second_attention: RelativeCrossAttention

    def __init__(self, random: Generator, size: NetworkSize) -> None:
        shape = size.window * size.width // size.segments, size.segments
        self.shared = SharedBlock(random, size.segments)
        self.first_attention = RelativeCrossAttention(random, size, shape)
        self.second_attention = RelativeCrossAttention(random, size, shape)

    def __call__(self, tokens: Array) -> Array:
        across = tokens.reshape(*tokens.shape[:-2], len(self.shared.mix), -1).mT
        first = self.shared(across)
        second = self.shared(self.first_attention(first, first))
        encoded: Array = self.shared(across + ATTENTION_GAIN * self.second_attention(second, second))
        return encoded.mT.reshape(tokens.shape)

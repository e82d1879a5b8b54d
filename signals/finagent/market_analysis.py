"""Market analysis: bars become tokens, and a PSformer-style encoder relates them across the window."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.random import Generator

from .attention import RelativeCrossAttention
from .layers import BRANCH_GAIN, Embedding, constant, layer_norm, random_matrix
from .products import dot
from .settings import Size
from .terms import BAR_FEATURES

# A feature's gain sets how fast it gains a say. The bar's shape and indicators mostly repeat its changes,
# so at full gain they would add much noise and little news. Side series are there by the user's choice.
INDICATOR_GAIN = 0.1
SERIES_GAIN = 0.5
# The map that brings one segment's news to another learns faster than the rest.
MIX_GAIN = 2.5


class BarEmbedding(eqx.Module):
    """At first a token holds little but the bar's change, with alternating signs across its channels."""

    embedding: Embedding

    def __init__(self, random: Generator, size: Size) -> None:
        weights = 0.1 * random.standard_normal((size.features, size.width))
        weights[0] = np.resize([0.4, -0.4], size.width)
        self.embedding = Embedding(random, weights, size.window)

    def __call__(self, bars: Array) -> Array:
        counts = [1, len(BAR_FEATURES) - 1, bars.shape[-1] - len(BAR_FEATURES)]
        return self.embedding(bars * constant(np.repeat([1, INDICATOR_GAIN, SERIES_GAIN], counts)))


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
        self.mix = constant(np.eye(segments) / MIX_GAIN)

    @jax.jit
    def __call__(self, x: Array) -> Array:
        signal, gate = jnp.split(dot(x, self.expand), 2, -1)
        bent = layer_norm(x + dot(jax.nn.gelu(signal) + signal * gate, self.contract))
        return MIX_GAIN * dot(bent, self.mix)


class MarketAnalysis(eqx.Module):
    """PS(T + Att(PS(Att(PS(T))))), where T has a column for each segment of the window."""

    shared: SharedBlock
    first_attention: RelativeCrossAttention
    second_attention: RelativeCrossAttention

    def __init__(self, random: Generator, size: Size) -> None:
        shape = size.window * size.width // size.segments, size.segments
        self.shared = SharedBlock(random, size.segments)
        self.first_attention = RelativeCrossAttention(random, size, shape)
        self.second_attention = RelativeCrossAttention(random, size, shape)

    def __call__(self, tokens: Array) -> Array:
        across = tokens.reshape(*tokens.shape[:-2], len(self.shared.mix), -1).mT
        first = self.shared(across)
        second = self.shared(self.first_attention(first, first))
        encoded: Array = self.shared(across + BRANCH_GAIN * self.second_attention(second, second))
        return encoded.mT.reshape(tokens.shape)

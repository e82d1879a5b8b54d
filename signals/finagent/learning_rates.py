"""How fast each weight learns, as a multiple of the learning rate.

Adam moves every weight at one speed, whether on news or on noise. Price changes are nearly all noise, so at
one speed the deep blocks wander off and drown what the short path from the bars to the head has found.
"""

import equinox as eqx
import jax
import numpy as np

from .constants import BAR_FEATURES
from .layers import constant
from .network import Network

DEEP = 0.05
# A bar's shape and indicators mostly repeat its changes. Side series are there by the user's choice.
CHANGE, INDICATORS, SERIES = 1.0, 0.05, 0.5
SHARED_BLOCK = 1.0
ACROSS_SEGMENTS = 2.5
HEAD = 0.5


def rate_multipliers(network: Network) -> Network:
    """A tree like `network`, with each weight's multiplier in its place."""
    counts = [1, len(BAR_FEATURES) - 1, len(network.embed_bars.weights) - len(BAR_FEATURES)]
    by_feature = np.repeat([CHANGE, INDICATORS, SERIES], counts)[:, None]
    rates = jax.tree.map(lambda _: DEEP, network)
    for place, rate in (
        (lambda net: net.embed_bars.weights, by_feature),
        (lambda net: net.market_analysis.shared.expand, SHARED_BLOCK),
        (lambda net: net.market_analysis.shared.contract, SHARED_BLOCK),
        (lambda net: net.market_analysis.shared.mix, ACROSS_SEGMENTS),
        (lambda net: net.decision.head, HEAD),
        (lambda net: net.decision.bias, HEAD),
    ):
        rates = eqx.tree_at(place, rates, rate)
    filled: Network = jax.tree.map(lambda leaf, rate: constant(np.full(leaf.shape, rate)), network, rates)
    return filled

"""What makes scores the same on every processor.

Processors and JAX releases differ in the last bit, and training makes any difference grow. So a step works
in float64 and rounds all that it keeps, which wipes out a difference before the next step can see it.
"""

from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import lax

Tree = TypeVar("Tree")

FINE = 20
"""Bits of mantissa. Such values fit float32, in which a checkpoint holds them."""
COARSE = 10
"""For the many values that are made anew on each bar. The fewer the bits, the rarer a value at a boundary."""
# Short numbers often give a result that lies exactly half-way, so the boundary is put a little off that.
_BOUNDARY = 0.5 + 2**-11.3


def rounded(tree: Tree, bits: int = FINE) -> Tree:
    """Round each float64 in the tree. `lax.reduce_precision` takes several times as long."""
    unit = 2 ** (52 - bits)

    def round_leaf(leaf: Any) -> Any:
        if jnp.result_type(leaf) != jnp.float64:
            return leaf
        raised = lax.bitcast_convert_type(leaf, jnp.int64) + round(_BOUNDARY * unit)
        return lax.bitcast_convert_type(raised & -unit, jnp.float64)

    kept: Tree = jax.tree.map(round_leaf, tree)
    return kept

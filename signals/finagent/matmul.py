"""Matrix products that stay quick when the matrices are tiny.

XLA hands each product to a library, at a fixed cost of about twenty times an 8 x 8 product's work. A
multiply-and-sum is compiled in line instead.
"""

import jax
from jax import Array
from jax.lax import optimization_barrier

from btwizard.learning.compiling import IN_LINE

LARGEST_INLINE = 32 * 32

COMPILER_OPTIONS = {
    **IN_LINE,
    # Or the barriers below are dropped before they have done their job.
    "xla_disable_hlo_passes": "cse_barrier_expander",
}


def dot(left: Array, right: Array) -> Array:
    """`left @ right`, where `right` is one matrix or has the same leading axes as `left`."""
    if right.shape[-2] * right.shape[-1] > LARGEST_INLINE:
        return left @ right
    rows = left.reshape(-1, left.shape[-1]) if right.ndim == 2 else left
    product: Array = _inline(rows, right)
    return product.reshape(*left.shape[:-1], -1)


def _summed(left: Array, right: Array) -> Array:
    return (left[..., None] * right[..., None, :, :]).sum(-2)


def _forward(left: Array, right: Array) -> tuple[Array, tuple[Array, Array]]:
    return _summed(left, right), (left, right)


def _backward(factors: tuple[Array, Array], gradient: Array) -> tuple[Array, Array]:
    # Without barriers, XLA works each factor out afresh for every term of the sums.
    left, gradient = optimization_barrier((factors[0], gradient))
    for_left = (gradient[..., None, :] * factors[1][..., None, :, :]).sum(-1)
    for_right = (left[..., None] * gradient[..., None, :]).sum(-3)
    return optimization_barrier(for_left), optimization_barrier(for_right)


_inline = jax.custom_vjp(_summed)
_inline.defvjp(_forward, _backward)

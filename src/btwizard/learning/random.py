"""Random numbers from a counter. JAX's own generator costs more a bar than a small net's whole step."""

import math

import jax.numpy as jnp
from jax import Array


def fold_in(key: Array, number: Array | int) -> Array:
    """An unrelated `uint32` key for each number."""
    return _scramble(key + _scramble(jnp.asarray(number).astype(jnp.uint32) + 1))


def uniform(key: Array, *shape: int) -> Array:
    """Numbers from 0 up to, but never, 1."""
    bits = fold_in(key, jnp.arange(math.prod(shape))).reshape(shape)
    return (bits >> 8).astype(jnp.float32) / 2**24


def _scramble(bits: Array) -> Array:
    # The 32-bit finaliser of MurmurHash3: each input bit flips each output bit half the time.
    bits = (bits ^ (bits >> 16)) * jnp.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * jnp.uint32(0xC2B2AE35)
    return jnp.asarray(bits ^ (bits >> 16))

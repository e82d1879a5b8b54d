"""Blocks of one shape are traced and compiled once, however many the network has."""

from abc import abstractmethod
from typing import Any, TypeVar

import equinox as eqx
import jax
from jax.lax import optimization_barrier

Tree = TypeVar("Tree")


def apart(values: Tree) -> Tree:
    """The same values. XLA fuses nothing across them, on the way forward or back."""
    kept: Tree = optimization_barrier(values)
    return kept


class Block(eqx.Module):
    """XLA reuses the code of equal kernels. Fused with a block's neighbours, none would be equal."""

    @abstractmethod
    def forward(self, x: Any, other: Any, /) -> Any: ...

    @jax.jit
    def __call__(self, x: Any, other: Any) -> Any:
        return apart(self.forward(*apart((x, other))))

"""A tree of arrays as one vector, so that moving hundreds of small arrays is one operation."""

import math
from collections.abc import Iterable
from typing import Any, Generic, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from .block import Block, apart

Tree = TypeVar("Tree")


class Packing(Generic[Tree]):
    """The layout of trees shaped like `example`."""

    def __init__(self, example: Tree) -> None:
        leaves, self._structure = jax.tree.flatten(example)
        parts = jax.tree.leaves(example, is_leaf=lambda node: isinstance(node, Block))
        self._shapes = [[leaf.shape for leaf in jax.tree.leaves(part)] for part in parts]
        self.length = sum(leaf.size for leaf in leaves)

    def pack(self, tree: Tree, arrays: Any = jnp) -> Any:
        """Outside compiled code, give NumPy as `arrays`: JAX would compile each operation."""
        return arrays.concatenate([leaf.ravel() for leaf in jax.tree.leaves(tree)])

    def unpack(self, vectors: Array) -> Tree:
        """Leading axes of `vectors` become leading axes of every leaf."""
        leaves = []
        sizes = [[math.prod(shape) for shape in shapes] for shapes in self._shapes]
        for part, shapes, inner in zip(_cut(vectors, map(sum, sizes)), self._shapes, sizes, strict=True):
            pieces = zip(_cut(apart(part), inner) if len(shapes) > 1 else [part], shapes, strict=True)
            leaves += [piece.reshape(*vectors.shape[:-1], *shape) for piece, shape in pieces]
        tree: Tree = jax.tree.unflatten(self._structure, leaves)
        return tree


def _cut(vectors: Array, sizes: Iterable[int]) -> list[Array]:
    return jnp.split(vectors, np.cumsum([*sizes])[:-1], -1)

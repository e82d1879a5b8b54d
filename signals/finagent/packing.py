"""A tree of arrays as one vector, so that moving hundreds of small arrays is one operation."""

from typing import Any, Generic, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

Tree = TypeVar("Tree")


class Packing(Generic[Tree]):
    """The layout of trees shaped like `example`."""

    def __init__(self, example: Tree) -> None:
        leaves, self._structure = jax.tree.flatten(example)
        self._shapes = [leaf.shape for leaf in leaves]
        self._ends = np.cumsum([leaf.size for leaf in leaves])
        self.length = int(self._ends[-1])

    def pack(self, tree: Tree, arrays: Any = jnp) -> Any:
        """Outside compiled code, give NumPy as `arrays`: JAX would compile each operation."""
        return arrays.concatenate([leaf.ravel() for leaf in jax.tree.leaves(tree)])

    def unpack(self, vectors: Array) -> Tree:
        """Leading axes of `vectors` become leading axes of every leaf."""
        parts = zip(jnp.split(vectors, self._ends[:-1], -1), self._shapes, strict=True)
        leaves = [part.reshape(*vectors.shape[:-1], *shape) for part, shape in parts]
        tree: Tree = jax.tree.unflatten(self._structure, leaves)
        return tree

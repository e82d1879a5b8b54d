"""One seed of a learner: its model, and its state on the processor. Importing this loads JAX."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any

import jax
import numpy as np
from jax import Array

from btwizard.learning.compiling import require_usable
from btwizard.learning.model import Model
from btwizard.signal.contract import State


class Member:
    """One seed's model and state."""

    def __init__(self, model: Model, random: np.random.Generator) -> None:
        require_usable()
        self.is_double = model.double_precision
        with jax.enable_x64(False):
            first = model.init(random)
        self.model, self.arrays = self._on_processor(model), self._on_processor(first)

    @cached_property
    def seedless(self) -> list[bool]:
        """For each array of the state, whether members that have read the same inputs share it."""
        fields = set(self.model.seedless_fields())
        return [not fields.isdisjoint(name.split(".")) for name in self._leaves()]

    def stacked_axes(self) -> Any:
        """A tree like the state: where the members lie in what `stack` gives."""
        return jax.tree.unflatten(jax.tree.structure(self.arrays), [None if s else 0 for s in self.seedless])

    def form(self) -> Hashable:
        """Members of one form run the same compiled code."""
        return jax.tree.structure(self.model), self._shapes

    @cached_property
    def _shapes(self) -> tuple[Any, ...]:
        return tuple((leaf.shape, leaf.dtype) for leaf in jax.tree.leaves((self.model, self.arrays)))

    def read(self, reader: Callable[[Any], Array]) -> Any:
        """What a pure function makes of the traded pair's state."""
        require_usable()
        with jax.enable_x64(self.is_double):
            return np.array(reader(self.model.traded_state(self.arrays)))

    def state(self) -> State:
        require_usable()
        return {name: _as_width(leaf, np.float32) for name, leaf in self._leaves().items()}

    def restore(self, state: State) -> None:
        require_usable()
        leaves = [state[name].reshape(leaf.shape) for name, leaf in self._leaves().items()]
        self.arrays = self._on_processor(jax.tree.unflatten(jax.tree.structure(self.arrays), leaves))

    def _leaves(self) -> dict[str, Array]:
        places = jax.tree.leaves_with_path(self.arrays)
        return {jax.tree_util.keystr(path, simple=True, separator="."): leaf for path, leaf in places}

    def _on_processor(self, tree: Any) -> Any:
        # Fresh copies, since the loop overwrites its state in place. These nets are too small for a GPU.
        width = np.float64 if self.is_double else np.float32
        with jax.enable_x64(self.is_double):
            return jax.device_put(jax.tree.map(lambda x: _as_width(x, width), tree), jax.devices("cpu")[0])

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        self.model, self.arrays = self._on_processor((self.model, self.arrays))

    def __getstate__(self) -> dict[str, Any]:
        # Outside double precision, JAX would unpickle its arrays as float32.
        return vars(self) | dict(jax.tree.map(np.array, {"model": self.model, "arrays": self.arrays}))


def stack(members: Sequence[Member]) -> tuple[Any, Any]:
    """Their models and their states, with a first axis for the members on all but what they share."""
    first, columns = members[0], zip(*(jax.tree.leaves(member.arrays) for member in members), strict=True)
    leaves = [np.array(v[0] if shared else v) for v, shared in zip(columns, first.seedless, strict=True)]
    models = jax.tree.map(lambda *values: np.stack(values), *(member.model for member in members))
    return models, jax.tree.unflatten(jax.tree.structure(first.arrays), leaves)


def unstack(state: Any, members: Sequence[Member]) -> None:
    leaves, structure = jax.tree.flatten(jax.device_get(state))
    for place, member in enumerate(members):
        parts = [
            np.array(v if shared else v[place]) for v, shared in zip(leaves, member.seedless, strict=True)
        ]
        member.arrays = jax.tree.unflatten(structure, parts)


def _as_width(leaf: Any, width: type) -> Any:
    values = np.asarray(leaf)
    return values.astype({"f": width, "i": np.int32}.get(values.dtype.kind, values.dtype))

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

_forms: dict[Hashable, object] = {}


class Member:
    """One seed's model and state. They are kept flat too, as flattening takes longer than a bar does."""

    def __init__(self, model: Model, random: np.random.Generator) -> None:
        require_usable()
        self.is_double = model.double_precision
        with jax.enable_x64(False):
            first = model.init(random)
        self._hold(model, first)

    def _hold(self, model: Model, state: Any) -> None:
        self.model, state = self._on_processor((model, state))
        self.model_leaves, (self.leaves, self.structure) = (
            jax.tree.leaves(self.model),
            jax.tree.flatten(state),
        )
        shapes = tuple((leaf.shape, leaf.dtype) for leaf in (*self.model_leaves, *self.leaves))
        self.form = _forms.setdefault((jax.tree.structure(self.model), self.structure, shapes), object())
        """Members of one form run the same compiled code."""
        self.side_by_side = model.side_by_side()

    @property
    def arrays(self) -> Any:
        """The state."""
        return jax.tree.unflatten(self.structure, self.leaves)

    @cached_property
    def seedless(self) -> list[bool]:
        """For each array of the state, whether members that have read the same inputs share it."""
        fields = set(self.model.seedless_fields())
        return [not fields.isdisjoint(name.split(".")) for name in self._leaves()]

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
        self.leaves = self._on_processor(leaves)

    def _leaves(self) -> dict[str, Array]:
        places = jax.tree.leaves_with_path(self.arrays)
        return {jax.tree_util.keystr(path, simple=True, separator="."): leaf for path, leaf in places}

    def _on_processor(self, tree: Any) -> Any:
        # Fresh copies, since the loop overwrites its state in place. These nets are too small for a GPU.
        width = np.float64 if self.is_double else np.float32
        with jax.enable_x64(self.is_double):
            return jax.device_put(jax.tree.map(lambda x: _as_width(x, width), tree), jax.devices("cpu")[0])

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        self.is_double = attributes["is_double"]
        self._hold(attributes["model"], attributes["arrays"])

    def __getstate__(self) -> dict[str, Any]:
        # Outside double precision, JAX would unpickle its arrays as float32.
        plain = jax.tree.map(np.array, {"model": self.model, "arrays": self.arrays})
        return {"is_double": self.is_double, **plain}


def stack(members: Sequence[Member]) -> tuple[list[Any], list[Any]]:
    """The leaves of their models and states, with a first axis for the members on all that differs."""
    models = zip(*(member.model_leaves for member in members), strict=True)
    states = zip(zip(*(member.leaves for member in members), strict=True), members[0].seedless, strict=True)
    return list(map(np.stack, models)), [np.array(v[0] if shared else v) for v, shared in states]


def unstack(leaves: list[Any], members: Sequence[Member]) -> None:
    leaves = jax.device_get(leaves)
    for place, member in enumerate(members):
        pairs = zip(leaves, member.seedless, strict=True)
        member.leaves = [np.array(v if shared else v[place]) for v, shared in pairs]


def _as_width(leaf: Any, width: type) -> Any:
    values = np.asarray(leaf)
    return values.astype({"f": width, "i": np.int32}.get(values.dtype.kind, values.dtype))

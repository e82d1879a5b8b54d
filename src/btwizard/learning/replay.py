"""The replay buffer: the latest scaled changes, from which examples are cut."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from btwizard.learning.random import uniform


class ReplayBuffer(NamedTuple):
    """A ring. An example's age is the number of bars since its label became known."""

    changes: Any
    bars: Any = np.int32(0)

    @classmethod
    def blank(cls, window: int, replay: int) -> "ReplayBuffer":
        return cls(np.zeros(window + replay, np.float32))

    def including(self, change: Array) -> "ReplayBuffer":
        place = self.bars % len(self.changes)
        return ReplayBuffer(lax.dynamic_update_index_in_dim(self.changes, change, place, 0), self.bars + 1)

    def latest(self, window: int) -> Array:
        """The newest changes, oldest first."""
        return self._at(jnp.arange(window)[::-1])

    def stored(self, window: int) -> Array:
        """How many whole examples there are."""
        return jnp.minimum(self.bars, len(self.changes)) - window

    def draw(self, key: Array, batch: int, window: int) -> Array:
        """The ages of a batch: the newest example, and others whose chance falls evenly with age."""
        ages = (1 - jnp.sqrt(1 - uniform(key, batch))) * self.stored(window)
        return jnp.where(jnp.arange(batch) > 0, ages.astype(jnp.int32), 0)

    def examples(self, ages: Array, window: int) -> tuple[Array, Array]:
        """Windows, oldest change first, and the change that followed each."""
        return self._at(ages[:, None] + jnp.arange(window, 0, -1)), self._at(ages)

    def _at(self, ages: Array) -> Array:
        places = (self.bars - 1) % len(self.changes) - ages
        # A negative place counts from the end, which closes the ring.
        return jnp.asarray(self.changes).at[places].get(mode="promise_in_bounds")

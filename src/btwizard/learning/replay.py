"""The replay buffer: the latest bars' scaled values, from which examples are cut."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from btwizard.learning.random import uniform


class Layout(NamedTuple):
    """How an example lies in the buffer."""

    window: int
    features: int = 1
    horizon: int = 1
    has_label: bool = False
    """Whether a column of labels follows the features. If not, the one feature is the label too."""

    @property
    def columns(self) -> int:
        return self.features + self.has_label

    @property
    def span(self) -> int:
        """The bars that go before an example's label."""
        return self.window + self.horizon - 1


class ReplayBuffer(NamedTuple):
    """A ring, a row a bar. An example's age is the number of bars since its label became known."""

    changes: Any
    bars: Any = np.int32(0)

    @classmethod
    def blank(cls, layout: Layout, replay: int) -> "ReplayBuffer":
        return cls(np.zeros((layout.span + replay, layout.columns), np.float32))

    def including(self, row: Array) -> "ReplayBuffer":
        place = self.bars % len(self.changes)
        return ReplayBuffer(lax.dynamic_update_index_in_dim(self.changes, row, place, 0), self.bars + 1)

    def latest(self, layout: Layout) -> Array:
        """The newest features, shaped (bar, feature), oldest first."""
        return self._at(np.arange(layout.window, dtype=np.int32)[::-1])[..., : layout.features]

    def stored(self, layout: Layout) -> Array:
        """How many whole examples there are."""
        return jnp.minimum(self.bars, len(self.changes)) - layout.span

    def draw(self, key: Array, batch: int, layout: Layout) -> Array:
        """The ages of a batch: the newest example, and others whose chance falls evenly with age."""
        ages = (1 - jnp.sqrt(1 - uniform(key, batch))) * self.stored(layout)
        return jnp.where(jnp.arange(batch) > 0, ages.astype(jnp.int32), 0)

    def examples(self, ages: Any, layout: Layout) -> tuple[Array, Array]:
        """Windows, oldest bar first, and the label that came a horizon after each."""
        back = np.append(np.arange(layout.span, layout.horizon - 1, -1), 0).astype(np.int32)
        rows = self._at(ages[:, None] + back)
        return rows[:, :-1, : layout.features], rows[:, -1, -1]

    def _at(self, ages: Any) -> Array:
        places = (self.bars - 1) % len(self.changes) - ages
        # A negative place counts from the end, which closes the ring.
        return jnp.asarray(self.changes).at[places].get(mode="promise_in_bounds")

"""Early stopping within one bar's epochs."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from btwizard.learning.forecaster import Schedule
from btwizard.learning.optimiser import Training
from btwizard.learning.random import fold_in
from btwizard.learning.replay import ReplayBuffer
from btwizard.learning.rounding import rounded

HELD_OUT_EVERY = 4


def split_ages(buffer: ReplayBuffer, key: Array, schedule: Schedule) -> tuple[Array, Array]:
    """The ages of examples to train on, and to judge by. Every fourth bar's example is kept for judging."""
    stored = buffer.stored(schedule.layout)

    def inside(ages: Array, step: int) -> Array:
        # An age that falls off the old end of the buffer steps back in.
        return jnp.maximum(jnp.where(ages < stored, ages, ages - step), 0)

    ages = buffer.draw(key, schedule.batch, schedule.layout)
    trained = inside(ages + ((buffer.bars - ages) % HELD_OUT_EVERY == 0), 2)
    ages = buffer.draw(fold_in(key, 0), schedule.batch, schedule.layout)
    held_out = inside(ages + (buffer.bars - ages) % HELD_OUT_EVERY, HELD_OUT_EVERY)
    return trained, held_out


class _Search(NamedTuple):
    latest: Training
    best: Training
    least_error: Array
    epochs: Array
    idle_epochs: Array


def stop_early(
    training: Training,
    descend: Callable[[Training], Training],
    held_out_error: Callable[[Training], Array],
    epochs: int,
    patience: int,
) -> Training:
    """The best training met, the first included, before `patience` epochs in a row bring no gain."""

    def epoch(search: _Search) -> _Search:
        latest = rounded(descend(search.latest))
        error = rounded(held_out_error(latest))
        gain = error < search.least_error
        best, least = jax.tree.map(
            lambda new, old: jnp.where(gain, new, old), (latest, error), (search.best, search.least_error)
        )
        return _Search(latest, best, least, search.epochs + 1, jnp.where(gain, 0, search.idle_epochs + 1))

    first = _Search(training, training, rounded(held_out_error(training)), jnp.int32(0), jnp.int32(0))
    return lax.while_loop(
        lambda search: (search.epochs < epochs) & (search.idle_epochs < patience), epoch, first
    ).best

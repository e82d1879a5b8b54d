"""Past decisions that wait for their outcomes, and the loss on the outcomes known so far."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from btwizard.learning.scaling import LARGEST_CHANGE

from .constants import HORIZONS, LEVEL_HORIZON
from .decision import LEVEL_REACH, NetworkOutputs
from .layers import constant, zeros

Horizons = tuple[int, ...]

# The longer returns overlap, so each holds little news and counts for little.
RETURN_WEIGHTS = (1, 0.1, 0.1)
LEVEL_WEIGHT = 0.1

# The target is to be reached half of the time, and the stop to be left alone four times in five.
LEVEL_QUANTILES = constant([0.5, 0.8])


class Example(NamedTuple):
    """One bar's decision, as it is kept."""

    situation: Any
    """The network's inputs and incoming recurrent state, packed."""
    key: Any
    time: Any
    unit: Any
    """The typical one-bar change at the time. Zero marks a bar with nothing to learn from."""
    returns: Any = zeros(len(HORIZONS))
    """Filled in as they become known, as are the farthest rise and fall."""
    excursions: Any = zeros(2)

    def scaled_returns(self, horizons: Horizons) -> Array:
        scaled = self.returns / (self._divisor() * constant(np.sqrt(horizons)))
        return jnp.clip(scaled, -LARGEST_CHANGE, LARGEST_CHANGE)

    def ideal_levels(self) -> Array:
        """A rise is a buyer's target and a seller's stop. A fall is the reverse."""
        levels = jnp.minimum(self.excursions / (self._divisor() * LEVEL_REACH), 1)
        return jnp.stack([levels, levels[..., ::-1]], -2)

    def _divisor(self) -> Array:
        return jnp.where(self.unit > 0, self.unit, 1)[..., None]


def blank_examples(situation_length: int, key_length: int, wait: int) -> Example:
    """The examples of the last `wait` bars, newest first."""
    blank = Example(zeros(situation_length), zeros(key_length), time=np.zeros(2, np.int32), unit=zeros())
    return Example(*(np.repeat(field[None], wait, 0) for field in blank))


def with_outcomes(pending: Example, returns: Array, excursions: Array, horizons: Horizons) -> Example:
    """Give each return that ends on this bar to the example where it began."""
    ages = np.arange(1, max(horizons) + 1)[:, None]
    return pending._replace(
        returns=jnp.where(ages == horizons, returns, pending.returns),
        excursions=jnp.where(ages == LEVEL_HORIZON, excursions, pending.excursions),
    )


def matured(pending: Example, horizons: Horizons) -> Example:
    """For each horizon, the example whose outcome has just become known."""
    examples: Example = jax.tree.map(lambda field: jnp.stack([field[age - 1] for age in horizons]), pending)
    return examples


def loss(outputs: NetworkOutputs, examples: Example, horizons: Horizons) -> Array:
    """Squared error for the returns of the `matured` examples, and quantile loss for their levels."""
    # A row for each bar that is run again, and a column for each horizon. Zero marks what isn't known yet.
    ages = np.array(horizons)
    weights = (ages[:, None] >= ages) * np.array(RETURN_WEIGHTS)
    returns = (weights * jnp.square(outputs.forecasts - examples.scaled_returns(horizons))).sum(-1) / 2
    shortfall = examples.ideal_levels() - outputs.levels
    levels = (
        LEVEL_WEIGHT
        * (ages >= LEVEL_HORIZON)
        * (shortfall * (LEVEL_QUANTILES - (shortfall < 0))).sum((-2, -1))
    )
    return jnp.where(examples.unit > 0, returns + levels, 0).sum()

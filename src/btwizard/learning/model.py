"""The pure part of a learner. Importing this loads JAX."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import equinox as eqx
import numpy as np
from jax import Array


class Model(eqx.Module):
    """A first state and a pure step.

    Mark the fields that shape the computation as `eqx.field(static=True)`. The others, such as a
    learning rate, are passed at run time, so a search over them compiles once.
    """

    compiler_options: ClassVar[Mapping[str, Any]] = {}
    """XLA options that make this model faster. They are dropped if the installed XLA refuses them."""

    double_precision: ClassVar[bool] = False
    """Step in float64. The step must pass all that it keeps through `rounding.rounded`."""

    @abstractmethod
    def init(self, random: np.random.Generator) -> Any:
        """The state before any bar: a tree of arrays. Their places in it name them in a checkpoint."""

    @abstractmethod
    def step(self, state: Any, inputs: dict[str, Array], learning: Array) -> tuple[Any, dict[str, Array]]:
        """Learn from the labels that this bar completes, if `learning`, and then forecast.

        The answers are `long` and `short` in 0..100, optionally `proposals` shaped (side, field), and any
        diagnostics. A diagnostic named `loss` is watched for divergence.
        """

    def options(self) -> Mapping[str, Any]:
        return self.compiler_options

    def seedless_fields(self) -> tuple[str, ...]:
        """The parts of the state that follow from the inputs alone. Members in one call share them."""
        return ()

    def side_by_side(self) -> int:
        """The most members in one compiled call. Each count is compiled apart, so it must pay."""
        return 1

    def is_tiny(self) -> bool:
        """Whether to compile the whole loop as one kernel. A step may then hold no loop, scatter or SVD."""
        return False

    def traded_state(self, state: Any) -> Any:
        return state

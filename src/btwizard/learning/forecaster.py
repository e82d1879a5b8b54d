"""A model that forecasts the next change of the close from a window of the latest ones."""

from abc import abstractmethod
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from btwizard.learning.losses import Loss
from btwizard.learning.model import Model
from btwizard.learning.optimiser import Optimiser, Training
from btwizard.learning.random import fold_in
from btwizard.learning.replay import ReplayBuffer
from btwizard.learning.scaling import RunningScale, net_score, scaled_change
from btwizard.learning.weights import Shapes, Weights, flatten, random_weights, unflatten

# No change is larger than 4 once scaled, so an output like this has run away, though it is still finite.
RUNAWAY_OUTPUT = 1e3


class Schedule(eqx.Module):
    """What a forecaster trains on, and how."""

    window: int = eqx.field(static=True)
    replay: int = eqx.field(static=True)
    batch: int = eqx.field(static=True)
    epochs: int = eqx.field(static=True)
    averaging: float
    optimiser: Optimiser
    loss: Loss

    @classmethod
    def of(cls, settings: Any, flat_band: float = 0.0) -> "Schedule":
        return cls(
            settings.window,
            settings.replay,
            settings.batch,
            settings.epochs,
            float(settings.averaging),
            Optimiser(settings.optimiser, settings.learning_rate),
            Loss(settings.loss, flat_band),
        )


class ForecasterState(NamedTuple):
    """The names of the fields are keys in checkpoints."""

    key: Any
    change_size: RunningScale
    forecast_size: RunningScale
    tape: ReplayBuffer
    training: Training
    averaged: Any
    """A running mean of the trained weights. It forecasts, as it carries less of each step's noise."""
    outputs: Any
    """The latest forecast, to be judged when its label comes."""


class Forecaster(Model):
    """Scale the change, learn from a batch that holds it, forecast, score. A subclass supplies the net."""

    schedule: Schedule

    @abstractmethod
    def shapes(self) -> Shapes:
        """The net's weights, by name."""

    @abstractmethod
    def forward(self, weights: Weights, windows: Array) -> tuple[Array, dict[str, Array]]:
        """Outputs for windows shaped (example, window), and any diagnostics, a row an example."""

    def first_weights(self, random: np.random.Generator) -> dict[str, Any]:
        return random_weights(self.shapes(), random)

    def describe(self, weights: Weights) -> dict[str, Array]:
        """Diagnostics of the trained weights."""
        return {}

    def error(self, vector: Array, windows: Array, labels: Array) -> Array:
        outputs, _ = self.forward(unflatten(vector, self.shapes()), windows)
        return self.schedule.loss(outputs, labels).mean()

    def descend(self, training: Training, windows: Array, labels: Array, key: Array) -> Training:
        """One gradient step."""
        return self.schedule.optimiser.step(
            training, jax.grad(self.error)(training.weights, windows, labels)
        )[0]

    def learn(self, training: Training, buffer: ReplayBuffer, key: Array) -> Training:
        """One bar's epochs."""
        schedule = self.schedule
        batch = buffer.examples(buffer.draw(key, schedule.batch, schedule.window), schedule.window)
        trained: Training = lax.fori_loop(
            0, schedule.epochs, lambda epoch, last: self.descend(last, *batch, fold_in(key, epoch)), training
        )
        return trained

    def init(self, random: np.random.Generator) -> ForecasterState:
        schedule, weights = self.schedule, flatten(self.first_weights(random))
        key, unknown = random.integers(2**32, dtype=np.uint32), RunningScale()
        buffer = ReplayBuffer.blank(schedule.window, schedule.replay)
        outputs = np.zeros(schedule.loss.outputs, np.float32)
        return ForecasterState(key, unknown, unknown, buffer, Training.of(weights), weights, outputs)

    def step(
        self, state: ForecasterState, inputs: dict[str, Array], learning: Array
    ) -> tuple[ForecasterState, dict[str, Array]]:
        schedule = self.schedule
        change_size, change = scaled_change(state.change_size, inputs["change"])
        buffer = state.tape.including(change)
        window = buffer.latest(schedule.window)
        moving = window.any()

        def train(training: Training, averaged: Array) -> tuple[Training, Array]:
            training = self.learn(training, buffer, fold_in(state.key, buffer.bars))
            return training, training.added_to(averaged, schedule.averaging)

        ready = learning & moving & (buffer.stored(schedule.window) > 0)
        training, averaged = lax.cond(ready, train, lambda *kept: kept, state.training, state.averaged)
        (outputs,), diagnostics = self.forward(unflatten(averaged, self.shapes()), window[None])
        # Flat prices give nothing to go on, and nor do weights that are still random.
        outputs = jnp.where(moving & (training.steps > 0), outputs, 0)
        forecast = schedule.loss.forecast(outputs)
        forecast_size, net = net_score(state.forecast_size, forecast)
        sound = jnp.abs(outputs).max() < RUNAWAY_OUTPUT
        answers = {
            "long": jnp.maximum(net, 0),
            "short": jnp.maximum(-net, 0),
            "forecast": forecast,
            "loss": jnp.where(sound, schedule.loss(state.outputs, change), jnp.inf),
            **{name: rows[0] for name, rows in diagnostics.items()},
            **self.describe(unflatten(training.weights, self.shapes())),
        }
        return ForecasterState(
            state.key, change_size, forecast_size, buffer, training, averaged, outputs
        ), answers

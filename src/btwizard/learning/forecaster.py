"""A model that forecasts the next change of the close from a window of the latest ones."""

from abc import abstractmethod
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from btwizard.learning.chance import branch
from btwizard.learning.losses import Loss
from btwizard.learning.model import Model
from btwizard.learning.optimiser import Optimiser, Training
from btwizard.learning.scaling import Size, net_score, scaled_change
from btwizard.learning.tape import Tape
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
    key: Any
    change_size: Size
    forecast_size: Size
    tape: Tape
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

    def learn(self, training: Training, tape: Tape, key: Array) -> Training:
        """One bar's epochs."""
        plan = self.schedule
        batch = tape.examples(tape.draw(key, plan.batch, plan.window), plan.window)
        trained: Training = lax.fori_loop(
            0, plan.epochs, lambda epoch, latest: self.descend(latest, *batch, branch(key, epoch)), training
        )
        return trained

    def init(self, random: np.random.Generator) -> ForecasterState:
        plan, weights = self.schedule, flatten(self.first_weights(random))
        key, tape = random.integers(2**32, dtype=np.uint32), Tape.blank(plan.window, plan.replay)
        outputs = np.zeros(plan.loss.outputs, np.float32)
        return ForecasterState(key, Size(), Size(), tape, Training.of(weights), weights, outputs)

    def step(
        self, state: ForecasterState, inputs: dict[str, Array], learning: Array
    ) -> tuple[ForecasterState, dict[str, Array]]:
        plan = self.schedule
        change_size, change = scaled_change(state.change_size, inputs["change"])
        tape = state.tape.including(change)
        window = tape.latest(plan.window)
        moving = window.any()

        def train(training: Training, averaged: Array) -> tuple[Training, Array]:
            training = self.learn(training, tape, branch(state.key, tape.bars))
            return training, training.added_to(averaged, plan.averaging)

        ready = learning & moving & (tape.stored(plan.window) > 0)
        training, averaged = lax.cond(ready, train, lambda *kept: kept, state.training, state.averaged)
        (outputs,), seen = self.forward(unflatten(averaged, self.shapes()), window[None])
        # Flat prices give nothing to go on, and nor do weights that are still random.
        outputs = jnp.where(moving & (training.steps > 0), outputs, 0)
        forecast = plan.loss.forecast(outputs)
        forecast_size, net = net_score(state.forecast_size, forecast)
        sound = jnp.abs(outputs).max() < RUNAWAY_OUTPUT
        answers = {
            "long": jnp.maximum(net, 0),
            "short": jnp.maximum(-net, 0),
            "forecast": forecast,
            "loss": jnp.where(sound, plan.loss(state.outputs, change), jnp.inf),
            **{name: rows[0] for name, rows in seen.items()},
            **self.describe(unflatten(training.weights, self.shapes())),
        }
        return ForecasterState(
            state.key, change_size, forecast_size, tape, training, averaged, outputs
        ), answers

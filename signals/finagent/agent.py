"""One bar's work: learn from the outcomes that it completes, take stock, and decide."""

from functools import cache
from typing import Any, ClassVar, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from btwizard import Model
from btwizard.learning.optimiser import Optimiser, Training
from btwizard.learning.scaling import RunningScale, net_score, scaled_change

from . import targets
from .account import MONEY_FIELDS, STATEMENT_FIELDS, RelativeAccount
from .constants import ACCOUNT_HISTORY, ACTION_SHAPE, HORIZONS, MODULES
from .decision import LEVEL_REACH
from .layers import constant, zeros
from .learning_rates import rate_multipliers
from .matmul import COMPILER_OPTIONS
from .network import Network, NetworkInputs
from .packing import Packing
from .settings import FinAgentSettings, NetworkSize
from .store import RECALLED_SHAPE, VectorStore, search_key
from .targets import Example
from .tools import TOOLS


class AgentState(NamedTuple):
    """The names of the fields are keys in checkpoints."""

    training: Training
    averaged: Any
    """A running mean of the trained weights. It decides, as it carries less of each step's noise."""
    situation: Any
    """Packed: the latest bar's inputs, with the action and the recurrent state that it led to."""
    trail: Example
    """The latest decisions, which wait for their outcomes."""
    store: VectorStore
    standing: RelativeAccount
    record: Any
    """The position and the equity's change on each of the latest bars."""
    forecast: Any
    feature_sizes: RunningScale
    money_sizes: RunningScale
    lean_size: RunningScale


class Agent(Model):
    compiler_options: ClassVar = COMPILER_OPTIONS

    size: NetworkSize = eqx.field(static=True)
    store_size: int = eqx.field(static=True)
    switches: dict[str, bool]
    on_paper: bool
    optimiser: Optimiser
    weight_decay: float
    averaging: float

    @classmethod
    def of(cls, settings: FinAgentSettings) -> "Agent":
        size = settings.size()
        rates = settings.learning_rate * layouts(size)[0].pack(rate_multipliers(_template(size)), np)
        return cls(
            size,
            settings.store_size,
            {module: getattr(settings, module) for module in MODULES},
            settings.account == "paper",
            Optimiser("adam", rates),
            settings.weight_decay,
            float(settings.averaging),
        )

    def init(self, random: np.random.Generator) -> AgentState:
        networks, situations = layouts(self.size)
        weights = networks.pack(Network(random, self.size), np)
        store = VectorStore.empty(self.store_size, self.size.features)
        return AgentState(
            training=Training.of(weights),
            averaged=weights,
            situation=zeros(situations.length),
            trail=targets.blank_examples(situations.length, store.keys.shape[1]),
            store=store,
            standing=RelativeAccount(),
            record=zeros(ACCOUNT_HISTORY, 2),
            forecast=zeros(),
            feature_sizes=RunningScale(zeros(self.size.features), zeros(self.size.features)),
            money_sizes=RunningScale(zeros(MONEY_FIELDS), zeros(MONEY_FIELDS)),
            lean_size=RunningScale(),
        )

    def step(
        self, state: AgentState, inputs: dict[str, Array], learning: Array
    ) -> tuple[AgentState, dict[str, Array]]:
        networks, situations = layouts(self.size)
        trail = targets.with_outcomes(state.trail, inputs["returns"], inputs["excursions"])
        examples = targets.matured(trail)
        usable = learning & (examples.unit > 0)
        training, averaged = lax.cond(
            usable.any(),
            lambda: self.learn(state.training, state.averaged, examples),
            lambda: (state.training, state.averaged),
        )
        outcomes = jnp.stack([examples.scaled_returns().diagonal(), inputs["returns"]], -1)
        store = state.store.including(examples.key, outcomes, examples.time, usable & self.switches["store"])

        last = situations.unpack(state.situation)
        feature_sizes, features = scaled_change(state.feature_sizes, inputs["features"])
        bars = _rolled(last.bars, features)
        standing = self._account(state.standing, last.previous_action, inputs)
        money_sizes, money = scaled_change(state.money_sizes, standing.money())
        key = search_key(bars)
        neighbours = store.nearest(key)
        seen = last._replace(
            bars=bars,
            neighbours=neighbours.features(),
            opinions=inputs["tools"].astype(bars.dtype),
            account=_rolled(last.account, jnp.concatenate([money, inputs["phases"]])),
        )

        outputs, recurrent = networks.unpack(averaged)(seen, self.switches)
        # While the price stands still, there is nothing to forecast or to learn.
        moving = bars[:, 0].any()
        unit = moving * jnp.sqrt(feature_sizes.square[0])
        forecasts = moving * outputs.forecasts
        lean_size, net = net_score(state.lean_size, moving * outputs.net_forecast())
        action = outputs.action(net / 100)
        record = _rolled(state.record, jnp.stack([standing.position, standing.equity_change]))

        example = Example(situations.pack(seen), key, inputs["time"], unit)
        answers = {
            "long": jnp.maximum(net, 0),
            "short": jnp.maximum(-net, 0),
            "proposals": _proposals(action, LEVEL_REACH * unit * jnp.abs(inputs["close"])),
            "forecast": forecasts[0],
            "loss": jnp.square(state.forecast - outcomes[0, 0]),
            "action": action,
            "expected_returns": forecasts * unit * constant(np.sqrt(HORIZONS)),
            "neighbour_times": neighbours.times,
            "neighbour_returns": neighbours.outcomes[..., 1],
            "neighbour_similarities": neighbours.similarities,
            "tools": inputs["tools"],
            "record": record,
            "modules": jnp.stack([self.switches[module] for module in MODULES]),
        }
        return AgentState(
            training=training,
            averaged=averaged,
            situation=situations.pack(seen._replace(previous_action=action, recurrent=recurrent)),
            trail=jax.tree.map(lambda new, old: jnp.concatenate([new[None], old[:-1]]), example, trail),
            store=store,
            standing=standing,
            record=record,
            forecast=forecasts[0],
            feature_sizes=feature_sizes,
            money_sizes=money_sizes,
            lean_size=lean_size,
        ), answers

    def learn(self, training: Training, averaged: Array, examples: Example) -> tuple[Training, Array]:
        """Run the bars again with today's weights, and take a step on the outcomes known so far."""
        networks, situations = layouts(self.size)

        def loss(weights: Array) -> Array:
            outputs, _ = networks.unpack(weights)(situations.unpack(examples.situation), self.switches)
            return targets.loss(outputs, examples)

        training, _ = self.optimiser.step(training, jax.grad(loss)(training.weights))
        # Decay towards zero would silence every block in a long spell with no edge, and for good.
        pull = self.optimiser.rate * self.weight_decay * (training.weights - training.first)
        training = training._replace(weights=training.weights - pull)
        return training, training.added_to(averaged, self.averaging)

    def _account(self, last: RelativeAccount, action: Array, inputs: dict[str, Array]) -> RelativeAccount:
        paper = last.after_holding(action[0, 0] - action[1, 0], inputs["returns"][0], inputs["spread"])
        return RelativeAccount(*jnp.where(self.on_paper, jnp.stack(paper), inputs["account"]))


@cache
def _template(size: NetworkSize) -> Network:
    return Network(np.random.default_rng(0), size)


@cache
def layouts(size: NetworkSize) -> tuple[Packing[Network], Packing[NetworkInputs]]:
    network = _template(size)
    situation = NetworkInputs(
        bars=zeros(size.window, size.features),
        neighbours=zeros(*RECALLED_SHAPE),
        opinions=zeros(len(TOOLS)),
        previous_action=zeros(*ACTION_SHAPE),
        account=zeros(ACCOUNT_HISTORY, STATEMENT_FIELDS),
        recurrent=network.initial_state(),
    )
    return Packing(network), Packing(situation)


def _proposals(action: Array, reach: Array) -> Array:
    """The action as the fields of `Proposal`. With no move to measure by, levels are left to the strategy."""
    volumes, takes, stops = action.T
    reach = jnp.where(reach > 0, reach, jnp.nan)
    return jnp.stack([stops * reach, takes * reach, volumes], -1)


def _rolled(rows: Array, newest: Array) -> Array:
    return jnp.concatenate([rows[1:], newest[None]])

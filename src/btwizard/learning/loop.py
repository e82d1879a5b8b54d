"""The compiled loop over bars. It serves a single bar and a whole history. Importing this loads JAX."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.experimental.xla_metadata import set_xla_metadata

from btwizard.learning.model import Model
from btwizard.learning.rounding import rounded

CHUNK = 256


def as_one_kernel(loop: Callable[..., Any], model: Model, state: Any, *rest: Any) -> Any:
    """XLA marks its own small loops so. It spares a call for each operation, which is half the time."""

    @jax.jit
    def kernel(model: Model, state: Any, *rest: Any) -> Any:
        # XLA aborts on such a kernel if an argument is unused, so each is given back.
        return *loop(model, state, *rest), model, rest

    state, answers, *given = kernel(model, state, *rest)
    marked = set_xla_metadata(answers["long"], xla_cpu_small_call=True, inlineable=False)
    # As one array, since each that is handed back costs microseconds.
    used = jnp.stack([leaf.ravel()[0].astype(float) for leaf in jax.tree.leaves(given) if leaf.size])
    return state, answers | {"long": marked}, used


def loop_bars(
    model: Model, state: Any, inputs: dict[str, Array], learning: Array, count: Array
) -> tuple[Any, dict[str, Array]]:
    """The count is a run-time value, so one bar and a full chunk run the very same machine code."""

    @jax.jit
    def step(state: Any, row: Array) -> tuple[Any, dict[str, Array]]:
        given = {name: _floats_as(rows[row], float) for name, rows in inputs.items()}
        state, answers = model.step(state, given, learning)
        answers = rounded(answers) if model.double_precision else answers
        return state, {name: _floats_as(jnp.asarray(value), jnp.float32) for name, value in answers.items()}

    def body(row: Array, carried: tuple[Any, dict[str, Array]]) -> tuple[Any, dict[str, Array]]:
        state, answers = step(carried[0], row)
        kept = carried[1].items()
        return state, {name: lax.dynamic_update_index_in_dim(v, answers[name], row, 0) for name, v in kept}

    shapes = step.eval_shape(state, jnp.int32(0))[1]
    blank = {name: jnp.zeros((CHUNK, *shape.shape), shape.dtype) for name, shape in shapes.items()}
    return lax.fori_loop(jnp.int32(0), count, body, (state, blank))  # type: ignore[no-any-return]


def _floats_as(values: Array, kind: Any) -> Array:
    return values.astype(kind) if jnp.issubdtype(values.dtype, jnp.floating) else values

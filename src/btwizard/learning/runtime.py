"""Running models: one compiled loop serves a bar or a history, and one seed or several. This loads JAX."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, partial
from itertools import compress
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.experimental.xla_metadata import set_xla_metadata

from btwizard.cores import usable_cores
from btwizard.learning.compiling import ONE_KERNEL, compile_lowered, require_usable
from btwizard.learning.model import Model
from btwizard.learning.rounding import rounded
from btwizard.progress import progress
from btwizard.signal.contract import State

CHUNK = 256
# With a thread for each call, five calls share two cores evenly.
_CALLS_A_CORE = 4
_loops: dict[Hashable, Any] = {}


class Member:
    """One seed's model and state."""

    def __init__(self, model: Model, random: np.random.Generator) -> None:
        require_usable()
        self.is_double = model.double_precision
        with jax.enable_x64(False):
            first = model.init(random)
        self.model, self.arrays = self._on_processor(model), self._on_processor(first)

    @cached_property
    def seedless(self) -> list[bool]:
        """For each array of the state, whether members that have read the same inputs share it."""
        fields = set(self.model.seedless_fields())
        return [not fields.isdisjoint(name.split(".")) for name in self._leaves()]

    def form(self) -> Hashable:
        """Members of one form run the same compiled code."""
        return jax.tree.structure(self.model), self._shapes

    @cached_property
    def _shapes(self) -> tuple[Any, ...]:
        return tuple(leaf.shape for leaf in jax.tree.leaves((self.model, self.arrays)))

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
        self.arrays = self._on_processor(jax.tree.unflatten(jax.tree.structure(self.arrays), leaves))

    def _leaves(self) -> dict[str, Array]:
        places = jax.tree.leaves_with_path(self.arrays)
        return {jax.tree_util.keystr(path, simple=True, separator="."): leaf for path, leaf in places}

    def _on_processor(self, tree: Any) -> Any:
        # Fresh copies, since the loop overwrites its state in place. These nets are too small for a GPU.
        width = np.float64 if self.is_double else np.float32
        with jax.enable_x64(self.is_double):
            return jax.device_put(jax.tree.map(lambda x: _as_width(x, width), tree), jax.devices("cpu")[0])

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        self.model, self.arrays = self._on_processor((self.model, self.arrays))

    def __getstate__(self) -> dict[str, Any]:
        # Outside double precision, JAX would unpickle its arrays as float32.
        return vars(self) | dict(jax.tree.map(np.array, {"model": self.model, "arrays": self.arrays}))


class Job(NamedTuple):
    member: Member
    inputs: State
    """A row a bar."""
    learning: bool

    def form(self) -> Hashable:
        return self.member.form(), *((name, v.shape[1:], v.dtype.kind) for name, v in self.inputs.items())

    def shared(self) -> Hashable:
        """What must be equal among the members of one call."""
        seedless = compress(jax.tree.leaves(self.member.arrays), self.member.seedless)
        return self.learning, *(np.asarray(v).tobytes() for v in (*self.inputs.values(), *seedless))


def advance(jobs: Sequence[Job], count: int) -> list[State]:
    """Take each member through `count` bars, and give its answers. The work is shared among the cores."""
    require_usable()
    alike, cores = defaultdict[Hashable, list[Job]](list), usable_cores()
    for job in jobs:
        alike[job.form(), len(jobs) > 1 and job.shared()].append(job)
    calls = []
    for group in alike.values():
        most = group[0].member.model.side_by_side()
        rounds = -(-len(group) // (cores * most))
        width = -(-len(group) // (cores * rounds))
        calls += [_Call(group[first : first + width], width) for first in range(0, len(group), width)]
    with ThreadPoolExecutor(_CALLS_A_CORE * cores) as pool:
        done = (pool.map if len(calls) > 1 and count > 1 else map)(lambda call: call.run(count), calls)
        answers = {member: given for by_member in done for member, given in by_member.items()}
    return [answers[job.member] for job in jobs]


class _Call:
    """Members that run in one compiled call. Spare places are filled with copies of the last."""

    def __init__(self, jobs: list[Job], width: int) -> None:
        self._members, self._width = [job.member for job in jobs], width
        first, self._inputs, self._learning = jobs[0]
        self._model, self._state, loop = first.model, first.arrays, _loop
        if width > 1:
            members, structure = (
                [*self._members, *self._members[-1:] * width][:width],
                jax.tree.structure(first.arrays),
            )
            self._model = jax.tree.map(
                lambda *leaves: np.stack(leaves), *(member.model for member in members)
            )
            columns = zip(*(jax.tree.leaves(member.arrays) for member in members), strict=True)
            leaves = [
                np.array(v[0] if shared else v) for v, shared in zip(columns, first.seedless, strict=True)
            ]
            axes = jax.tree.unflatten(structure, [None if shared else 0 for shared in first.seedless])
            self._state, loop = (
                jax.tree.unflatten(structure, leaves),
                jax.vmap(_loop, (0, axes, None, None, None), (axes, 0)),
            )
        if (form := (jobs[0].form(), width)) not in _loops:
            with (
                progress("Compiling the learner (slow only the first time)"),
                jax.enable_x64(first.is_double),
            ):
                loop = partial(_as_one_kernel, loop) if first.model.is_tiny() else loop
                lowered = jax.jit(loop, donate_argnums=1).lower(*self._arguments(0, 0))
                _loops[form] = compile_lowered(
                    lowered, {**first.model.options(), **(ONE_KERNEL if first.model.is_tiny() else {})}
                )
        self._loop = _loops[form]

    def run(self, count: int) -> dict[Member, State]:
        first, chunks, axis = self._members[0], [], int(self._width > 1)
        with jax.enable_x64(first.is_double):
            for start in range(0, count, CHUNK):
                self._state, answers, *_ = self._loop(*self._arguments(start, min(CHUNK, count - start)))
                chunks.append(answers)
        joined = {name: np.concatenate([chunk[name] for chunk in chunks], axis) for name in chunks[0]}
        if not axis:
            first.arrays = self._state
            return {first: {name: rows[:count] for name, rows in joined.items()}}
        leaves, structure = jax.tree.flatten(self._state)
        for place, member in enumerate(self._members):
            parts = zip(map(np.asarray, leaves), first.seedless, strict=True)
            member.arrays = jax.tree.unflatten(
                structure, [np.array(v if shared else v[place]) for v, shared in parts]
            )
        return {
            member: {name: rows[n, :count] for name, rows in joined.items()}
            for n, member in enumerate(self._members)
        }

    def _arguments(self, start: int, count: int) -> tuple[Any, ...]:
        chunk = {}
        for name, rows in self._inputs.items():
            kind = {"f": np.float32, "i": np.int32}.get(rows.dtype.kind, rows.dtype)
            chunk[name] = np.zeros((CHUNK, *rows.shape[1:]), kind)
            chunk[name][:count] = rows[start : start + count]
        return self._model, self._state, chunk, np.bool_(self._learning), np.int32(count)


def _as_one_kernel(loop: Callable[..., Any], model: Model, state: Any, *rest: Any) -> Any:
    """XLA marks its own small loops so. It spares a call for each operation, which is half the time."""

    @jax.jit
    def kernel(model: Model, state: Any, *rest: Any) -> Any:
        # XLA aborts on such a kernel if an argument is unused, so each is given back.
        return *loop(model, state, *rest), model, rest

    state, answers, *given = kernel(model, state, *rest)
    marked = set_xla_metadata(answers["long"], xla_cpu_small_call=True, inlineable=False)
    return state, answers | {"long": marked}, jax.tree.leaves(given)


def _loop(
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


def _as_width(leaf: Any, width: type) -> Any:
    values = np.asarray(leaf)
    return values.astype({"f": width, "i": np.int32}.get(values.dtype.kind, values.dtype))

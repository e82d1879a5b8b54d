"""Running members side by side, in shared compiled calls and on all cores. Importing this loads JAX."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

import jax
import numpy as np

from btwizard.cores import usable_cores
from btwizard.learning.compiling import ONE_KERNEL, compile_lowered, require_usable
from btwizard.learning.loop import CHUNK, as_one_kernel, loop_bars
from btwizard.learning.member import Member, stack, unstack
from btwizard.progress import progress
from btwizard.signal.contract import State

# With a thread for each call, five calls share two cores evenly.
_CALLS_A_CORE = 4
_loops: dict[Hashable, Any] = {}


class Job(NamedTuple):
    member: Member
    inputs: State
    """A row a bar."""
    learning: bool

    def form(self) -> Hashable:
        return self.member.form, *((name, v.shape[1:], v.dtype.kind) for name, v in self.inputs.items())

    def shared(self) -> Hashable:
        """What must be equal among the members of one call."""
        if self.member.side_by_side == 1:
            return None
        seedless = compress(self.member.leaves, self.member.seedless)
        return self.learning, *(np.asarray(v).tobytes() for v in (*self.inputs.values(), *seedless))


def advance(jobs: Sequence[Job], count: int) -> list[State]:
    """Take each member through `count` bars, and give its answers. The work is shared among the cores."""
    require_usable()
    if len(jobs) == 1:
        return [*_Call([*jobs], 1).run(count).values()]
    alike, cores = defaultdict[Hashable, list[Job]](list), usable_cores()
    for job in jobs:
        alike[job.form(), job.shared()].append(job)
    calls = []
    for group in alike.values():
        most = group[0].member.side_by_side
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
        self._model, self._state = first.model_leaves, first.leaves
        if width > 1:
            self._model, self._state = stack(self._members + self._members[-1:] * (width - len(jobs)))
        if (form := (jobs[0].form(), width)) not in _loops:
            with progress("Compiling the learner (slow only the first time)"):
                _loops[form] = self._compile(first)
        self._loop = _loops[form]

    def _compile(self, member: Member) -> Any:
        def flat_loop(model: list[Any], state: list[Any], *rest: Any) -> Any:
            whole = jax.tree.unflatten(jax.tree.structure(member.model), model)
            after, answers = loop_bars(whole, jax.tree.unflatten(member.structure, state), *rest)
            return jax.tree.leaves(after), answers

        loop: Any = flat_loop
        options = dict(member.model.options())
        if self._width > 1:
            axes = [None if shared else 0 for shared in member.seedless]
            loop = jax.vmap(loop, in_axes=(0, axes, None, None, None), out_axes=(axes, 0))
        if member.model.is_tiny():
            loop, options = partial(as_one_kernel, loop), options | ONE_KERNEL
        with jax.enable_x64(member.is_double):
            return compile_lowered(jax.jit(loop, donate_argnums=1).lower(*self._arguments(0, 0)), options)

    def run(self, count: int) -> dict[Member, State]:
        chunks, members = [], (slice(None),) * (self._width > 1)
        with jax.enable_x64(self._members[0].is_double):
            for start in range(0, count, CHUNK):
                bars = min(CHUNK, count - start)
                self._state, answers, *_ = self._loop(*self._arguments(start, bars))
                chunks.append((answers, (*members, slice(bars))))
        joined = {
            name: np.concatenate([np.asarray(answers[name])[rows] for answers, rows in chunks], len(members))
            for name in answers
        }
        if not members:
            self._members[0].leaves = self._state
            return {self._members[0]: joined}
        unstack(self._state, self._members)
        places = enumerate(self._members)
        return {member: {name: rows[n] for name, rows in joined.items()} for n, member in places}

    def _arguments(self, start: int, count: int) -> tuple[Any, ...]:
        chunk = {}
        for name, rows in self._inputs.items():
            kind = {"f": np.float32, "i": np.int32}.get(rows.dtype.kind, rows.dtype)
            chunk[name] = np.zeros((CHUNK, *rows.shape[1:]), kind)
            chunk[name][:count] = rows[start : start + count]
        return self._model, self._state, chunk, np.bool_(self._learning), np.int32(count)

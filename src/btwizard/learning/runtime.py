"""Running a model: one compiled loop serves a single bar and a whole history. Importing this loads JAX."""

import os
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.experimental.compilation_cache import compilation_cache

from btwizard.cache import cache_folder
from btwizard.errors import WizardError
from btwizard.learning.model import Model
from btwizard.progress import progress
from btwizard.signal.contract import State

CHUNK = 256
MAX_CACHE_BYTES = 500_000_000
# A step is a chain of tiny operations. Handing them between threads costs up to three times the work itself.
ONE_THREAD = {
    "xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED",
    "xla_cpu_multi_thread_eigen": False,
}
_DAMAGED_ENTRY = "Error reading persistent compilation cache entry"
_compiled_forms: set[Any] = set()


class Member:
    """One seed's state, and the means to move it on."""

    def __init__(self, model: Model, random: np.random.Generator) -> None:
        _refuse_forked()
        with jax.enable_x64(False):
            self._model = _on_processor(model)
            self._state = _on_processor(model.init(random))
        self._has_run = False

    def advance(self, inputs: State, count: int, learning: bool) -> dict[str, Array]:
        """Start on the first `count` rows of a chunk. Reading an answer waits for the work to end."""
        _refuse_forked()
        kind: Any = type(self._model)
        run = _call if self._has_run else _call_mending_cache
        with self._showing_compilation():
            self._state, answers = run(kind, self._model, self._state, inputs, count, learning)
        return dict(answers)

    def read(self, reader: Callable[[Any], Array]) -> Any:
        """What a pure function makes of the state."""
        _refuse_forked()
        with jax.enable_x64(False):
            return np.array(reader(self._state))

    def state(self) -> State:
        _refuse_forked()
        return {name: np.array(leaf) for name, leaf in self._leaves().items()}

    def restore(self, state: State) -> None:
        _refuse_forked()
        leaves = [state[name] for name in self._leaves()]
        self._state = _on_processor(jax.tree.unflatten(jax.tree.structure(self._state), leaves))

    def _showing_compilation(self) -> AbstractContextManager[Any]:
        """The first call for each form of model compiles it, which no bar of scored rows would explain."""
        if self._has_run:
            return nullcontext()
        self._has_run = True
        leaves, structure = jax.tree.flatten((self._model, self._state))
        form = structure, tuple(leaf.shape for leaf in leaves)
        if form in _compiled_forms:
            return nullcontext()
        _compiled_forms.add(form)
        return progress("Compiling the learner (slow only the first time)")

    def _leaves(self) -> dict[str, Array]:
        places = jax.tree.leaves_with_path(self._state)
        return {jax.tree_util.keystr(path, simple=True, separator="."): leaf for path, leaf in places}


def _call(kind: Any, *arguments: Any) -> Any:
    loop = _compiled_loop(kind)
    with jax.enable_x64(False):
        return loop(*arguments)


def _call_mending_cache(*arguments: Any) -> Any:
    """JAX only warns of a damaged entry, without naming its file, and never replaces it."""
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("error", _DAMAGED_ENTRY)
            return _call(*arguments)
    except UserWarning as warning:
        if not str(warning).startswith(_DAMAGED_ENTRY):
            raise
    with suppress(OSError):
        for entry in cache_folder("jax").glob("*-cache"):
            entry.unlink()
    return _call(*arguments)


def _loop(
    model: Model, state: Any, inputs: dict[str, Array], count: Array, learning: Array
) -> tuple[Any, dict[str, Array]]:
    # The count is a run-time value, so one bar and a full chunk run the very same machine code.
    step = jax.jit(lambda state, row: model.step(state, jax.tree.map(lambda x: x[row], inputs), learning))

    def body(row: Array, carried: tuple[Any, dict[str, Array]]) -> tuple[Any, dict[str, Array]]:
        state, answers = step(carried[0], row)
        return state, {name: rows.at[row].set(answers[name]) for name, rows in carried[1].items()}

    shapes = step.eval_shape(state, jnp.int32(0))[1]
    blank = {name: jnp.zeros((CHUNK, *shape.shape), shape.dtype) for name, shape in shapes.items()}
    return lax.fori_loop(jnp.int32(0), count, body, (state, blank))  # type: ignore[no-any-return]


@cache
def _compiled_loop(kind: type[Model]) -> Any:
    options = {**ONE_THREAD, **kind.compiler_options}
    try:
        jax.jit(lambda value: lax.optimization_barrier(value + 1) * 2).lower(1.0).compile(options)
    except jax.errors.JaxRuntimeError:
        # XLA renames its options between releases. Without them the loop is only slower.
        options = {}
    return jax.jit(_loop, donate_argnames="state", compiler_options=options)


def _on_processor(tree: Any) -> Any:
    # Fresh copies, since the loop overwrites its state in place. These nets are too small to gain from a GPU.
    return jax.device_put(jax.tree.map(np.array, tree), jax.devices("cpu")[0])


@cache
def _first_process() -> int:
    """Set JAX up, once, and return the process that did so."""
    if jax.config.jax_compilation_cache_dir is None:  # type: ignore[attr-defined]
        # With nowhere to write, each process compiles for itself.
        with suppress(OSError):
            _keep_compiled_code()
    return os.getpid()


def _keep_compiled_code() -> None:
    # JAX keys each entry on the program itself, its own version and the processor: none can be stale.
    folder = cache_folder("jax")
    # A process that was killed while writing leaves an entry without this file, and no other can be added.
    for entry in folder.glob("*-cache"):
        entry.with_name(entry.name.removesuffix("cache") + "atime").touch()
    compilation_cache.set_cache_dir(str(folder))
    compilation_cache.reset_cache()
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)
    # With a limit, JAX also locks the folder against processes that write at the same time.
    jax.config.update("jax_compilation_cache_max_size", MAX_CACHE_BYTES)


def _refuse_forked() -> None:
    if _first_process() != os.getpid():
        raise WizardError(
            "A learning signal cannot run in a process that was forked after JAX had started: it would hang."
            " Score the bars once and pass the votes as `signals=`, or use maxcpus=1,"
            " or call multiprocessing.set_start_method('spawn')."
        )

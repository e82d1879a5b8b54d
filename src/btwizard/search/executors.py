"""Running tasks on this machine: the sweep on threads, and backtrader in processes."""

import multiprocessing
import os
import pickle
import re
import signal
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ThreadPoolExecutor, wait
from threading import Lock, Thread, get_ident
from typing import Any

from btwizard.engines.compiled.passes import PassResults
from btwizard.errors import WizardError
from btwizard.search.tasks import CerebroTask, PassTask, Task, name_passes

# Windows delivers Ctrl-C only between waits.
_WAIT_SECONDS = 0.2
_NOT_STARTED = -1
_running: Any = None
"""In a worker: the place of its pass in the task, in memory that outlasts the worker."""


class Executor(ABC):
    trains = False
    """Whether it trains learners too. A user's own need not be safe on threads."""

    @abstractmethod
    def slots(self) -> int:
        """How many tasks run at once."""

    @abstractmethod
    def submit(self, task: Task) -> Future[Any]: ...

    @abstractmethod
    def close(self) -> None: ...

    def collect(self, future: Future[PassResults], task: PassTask) -> PassResults:
        return future.result()

    def run(self, tasks: Iterable[PassTask]) -> Iterator[tuple[PassTask, PassResults]]:
        """Each task as it ends. Only a few are taken ahead, so that their inputs never pile up."""
        running: dict[Future[PassResults], PassTask] = {}

        def finished(timeout: float) -> Iterator[tuple[PassTask, PassResults]]:
            done = wait(running, timeout, FIRST_COMPLETED).done
            # Failures last, so that what did finish is kept.
            for future in sorted(done, key=lambda ended: ended.cancelled() or ended.exception() is not None):
                task = running.pop(future)
                yield task, self.collect(future, task)

        for task in tasks:
            running[self.submit(task)] = task
            yield from finished(0)
            while len(running) >= 2 * self.slots():
                yield from finished(_WAIT_SECONDS)
        while running:
            yield from finished(_WAIT_SECONDS)


class LocalExecutor(Executor):
    """A thread for each job. One that is given backtrader's passes hands them to a process of its own."""

    def __init__(self, jobs: int) -> None:
        self._jobs, self._threads = jobs, ThreadPoolExecutor(jobs)
        self._workers: dict[int, _Worker] = {}
        self._lock, self._closed = Lock(), False

    def slots(self) -> int:
        return self._jobs

    def submit(self, task: Task) -> Future[Any]:
        if isinstance(task, CerebroTask) and self._jobs > 1:
            return self._threads.submit(lambda: self._worker().run(task))
        return self._threads.submit(task.run)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        with self._lock:
            self._closed = True
        for worker in self._workers.values():
            worker.kill()
        self._threads.shutdown()

    def _worker(self) -> "_Worker":
        with self._lock:
            if self._closed:
                raise WizardError("The search has ended.")
            if get_ident() not in self._workers:
                self._workers[get_ident()] = _Worker()
            return self._workers[get_ident()]


class _Worker:
    """A loky pool of one, since a death fails all of a pool's tasks and doesn't say whose it was."""

    def __init__(self) -> None:
        # Here, so that a compiled search never pays for the import.
        from loky import ProcessPoolExecutor

        # loky's own way to start skips the user's script, and so the classes that it defines.
        spawn = multiprocessing.get_context("spawn")
        self._running, self._death = spawn.RawValue("i", _NOT_STARTED), ""
        self._pool = ProcessPoolExecutor(1, context=spawn, initializer=_start, initargs=[self._running])
        if sys.platform != "win32":
            # The process inherits this thread's mask, so that Ctrl-C can't break into its imports.
            signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})

    def run(self, task: CerebroTask) -> PassResults:
        """A class from a notebook or a function exists in this process alone, so its passes run here."""
        try:
            # Not loky's cloudpickle: its copy of a backtrader class loses the `params`.
            message = pickle.dumps(task)
        except (pickle.PicklingError, AttributeError, TypeError):
            return task.run()
        try:
            results: PassResults | None = self._pool.submit(_run, message).result()
        except BrokenExecutor as error:
            # A later task finds the pool broken too, and is not to blame.
            self._death = self._death or self._explain_death(task, error)
            raise WizardError(self._death) from None
        return results or task.run()

    def kill(self) -> None:
        self._pool.shutdown(kill_workers=True)

    def _explain_death(self, task: CerebroTask, error: BrokenExecutor) -> str:
        if self._running.value == _NOT_STARTED:
            return (
                "A worker process could not start. In a script, search under"
                ' `if __name__ == "__main__":`, or else give jobs=1.'
            )
        # loky gives the code only in its message, as {EXIT(7)}, and not on Windows.
        code = re.search(r"\((-?\d+)\)\}", str(error))
        ending = f", with exit code {code[1]}" if code else ""
        return f"{name_passes([task.names[self._running.value]])} failed: its worker died{ending}."


def _start(running: Any) -> None:
    global _running
    _running, running.value = running, 0
    # Ctrl-C reaches every process of the terminal. The search ends its workers itself.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    """If the search is killed, loky's worker would wait for a task for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run(message: bytes) -> PassResults | None:
    """None if this process can't import what the message names."""
    try:
        task: CerebroTask = pickle.loads(message)
    except (AttributeError, ImportError):
        return None
    try:
        return task.run(lambda place: setattr(_running, "value", place))
    finally:
        _running.value = 0

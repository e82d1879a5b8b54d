"""Running tasks on this machine: the sweep on threads, and backtrader in processes."""

import multiprocessing
import pickle
import signal
import sys
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from multiprocessing import resource_tracker
from typing import Any

from btwizard.engines.compiled.passes import PassResults
from btwizard.errors import WizardError
from btwizard.search.batching import Share
from btwizard.search.tasks import CerebroTask, ScoreTask, Stage, Task, name_passes

_READY, _PASS_DONE, _UNREADABLE = "ready", "pass done", "unreadable"
# Windows delivers Ctrl-C only between waits.
_WAIT_SECONDS = 0.2


class Workers:
    trains = False
    """Whether learners are trained by the workers. A user's own need not be safe on threads."""

    def __init__(self, jobs: int) -> None:
        self._jobs = jobs
        self._threads = ThreadPoolExecutor(jobs)
        self._children: dict[int, _Child] = {}
        self._starting = threading.Lock()
        self._closed = False

    @property
    def slots(self) -> int:
        """How many tasks run at once."""
        return self._jobs

    def submit(self, stage: Stage, task: Task | ScoreTask) -> Future[Any]:
        if isinstance(task, CerebroTask) and self._jobs > 1:
            return self._threads.submit(self._in_child, stage, task)
        return self._threads.submit(task.run, stage)

    def collect(self, future: Future[PassResults], task: Task) -> PassResults:
        return future.result()

    def run(self, shares: Iterable[Share]) -> Iterator[tuple[Share, PassResults | None]]:
        """Each share as it ends. Only a few are taken ahead, so that their inputs never pile up."""
        running: dict[Future[PassResults], tuple[Share, Task]] = {}

        def finished(timeout: float) -> Iterator[tuple[Share, PassResults]]:
            done = wait(running, timeout, FIRST_COMPLETED).done
            # Failures last, so that what did finish is kept.
            for future in sorted(done, key=lambda own: own.cancelled() or own.exception() is not None):
                share, task = running.pop(future)
                yield share, self.collect(future, task)

        for share in shares:
            if share.stage is None or share.task is None:
                yield share, None
                continue
            running[self.submit(share.stage, share.task)] = share, share.task
            yield from finished(0)
            while len(running) >= 2 * self.slots:
                yield from finished(_WAIT_SECONDS)
        while running:
            yield from finished(_WAIT_SECONDS)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        with self._starting:
            self._closed = True
            for child in self._children.values():
                child.process.kill()
        self._threads.shutdown()
        for child in self._children.values():
            child.close()

    def _in_child(self, stage: Stage, task: CerebroTask) -> PassResults:
        """Each thread waits on a process of its own. So a death is noticed at once, and its pass is known."""
        try:
            message = pickle.dumps((stage, task))
        except (pickle.PicklingError, AttributeError, TypeError):
            return task.run(stage)
        with self._starting:
            if self._closed:
                raise WizardError("The search has ended.")
            if threading.get_ident() not in self._children:
                self._children[threading.get_ident()] = _Child()
        swept = self._children[threading.get_ident()].run(message, task.names)
        # A class from a notebook or a function exists in this process alone.
        return task.run(stage) if swept is None else swept


class _Child:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs,), daemon=True)
        if sys.platform != "win32":
            # The process inherits this thread's mask, so that Ctrl-C can't break into its imports. Starting
            # the tracker would lift the mask again.
            resource_tracker.ensure_running()
            signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        with theirs:
            self.process.start()
        self._ready = False
        self._culprit = ""

    def run(self, message: bytes, names: list[str]) -> PassResults | None:
        """None if the process can't import what the message names."""
        done = 0
        try:
            self._ready = self._ready or self._pipe.recv() == _READY
            self._pipe.send_bytes(message)
            while (answer := self._pipe.recv()) == _PASS_DONE:
                done += 1
        except (EOFError, OSError):
            self.process.join()
            if not self._ready:
                raise WizardError(
                    "A worker process could not start. In a script, search under"
                    ' `if __name__ == "__main__":`, or else give jobs=1.'
                ) from None
            # The thread's next task finds the process dead too, and is not to blame.
            self._culprit = self._culprit or name_passes([names[min(done, len(names) - 1)]])
            raise WizardError(
                f"{self._culprit} failed: its worker died, with exit code {self.process.exitcode}."
            ) from None
        if isinstance(answer, WizardError):
            raise answer
        return answer if isinstance(answer, PassResults) else None

    def close(self) -> None:
        self.process.join()
        self._pipe.close()


def _serve(pipe: Any) -> None:
    # Ctrl-C reaches every process of the terminal. The search ends its workers itself.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with suppress(EOFError, OSError):
        pipe.send(_READY)
        while True:
            pipe.send(_answer(pipe, pipe.recv_bytes()))


def _answer(pipe: Any, message: bytes) -> Any:
    try:
        stage, task = pickle.loads(message)
    except (AttributeError, ImportError):
        return _UNREADABLE
    try:
        return task.run(stage, lambda: pipe.send(_PASS_DONE))
    except WizardError as error:
        return WizardError(str(error))

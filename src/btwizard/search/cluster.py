"""Running tasks on a Dask cluster. Dask gives the tasks of a lost worker to another."""

import time
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack
from dataclasses import replace
from importlib.metadata import version
from typing import Any
from weakref import WeakKeyDictionary

from btwizard.engines.compiled.passes import PassResults
from btwizard.errors import WizardError
from btwizard.progress import progress
from btwizard.search.executors import Executor
from btwizard.search.tasks import Environment, PassTask, Task, explain, name_passes

CONNECT_SECONDS = 10
WORKER_SECONDS = 60
_RECOUNT_SECONDS = 5


class ClusterExecutor(Executor):
    trains = True

    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise WizardError(
                'A cluster needs Dask. Install it with: pip install "btwizard[cluster]"'
            ) from None
        self._address = address
        self._environments: WeakKeyDictionary[Environment, Any] = WeakKeyDictionary()
        self._slots, self._counted = 1, -float("inf")
        if not address.strip():
            raise WizardError("Give the Dask scheduler's address, such as tcp://127.0.0.1:8786.")
        with ExitStack() as stack:
            # Dask logs a traceback for each broken connection. The search says what went wrong itself.
            stack.enter_context(distributed.utils.silence_logging_cmgr("critical"))
            try:
                self._client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
            except (OSError, ValueError) as error:
                raise WizardError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
            stack.callback(self._client.close)
            self._check_workers()
            self._stack = stack.pop_all()
        self._executor = self._client.get_executor(pure=False)

    def _check_workers(self) -> None:
        try:
            with progress("Waiting for a Dask worker"):
                self._client.wait_for_workers(1, WORKER_SECONDS)
        except TimeoutError:
            raise WizardError(f"The Dask scheduler at {self._address} has no workers.") from None
        ours = version("btwizard")
        for worker, theirs in self._client.run(version, "btwizard", on_error="return").items():
            if theirs != ours:
                found = f"btwizard {theirs}" if isinstance(theirs, str) else "no btwizard"
                raise WizardError(f"The Dask worker {worker} has {found}. Install btwizard {ours} there.")

    def slots(self) -> int:
        """Workers may join or leave during a search."""
        if time.monotonic() - self._counted > _RECOUNT_SECONDS:
            self._require_scheduler()
            try:
                self._slots = max(1, sum(self._client.nthreads().values()))
            except OSError:
                raise self._lost() from None
            self._counted = time.monotonic()
        return self._slots

    def submit(self, task: Task) -> Future[Any]:
        self._require_scheduler()
        for environment in task.environments:
            if environment not in self._environments:
                # Made here, so that the sweep needs none of the files that it is read from.
                _ = environment.priced
                # As a task, not scattered: the scheduler can then make it again if its worker is lost.
                self._environments[environment] = self._client.submit(
                    lambda same: same, environment, pure=False
                )
        sent = [self._environments[environment] for environment in task.environments]
        future: Future[Any] = self._executor.submit(_run, replace(task, environments=()), *sent)
        return future

    def collect(self, future: Future[PassResults], task: PassTask) -> PassResults:
        from distributed import KilledWorker

        try:
            return future.result()
        except WizardError:
            raise
        except CancelledError:
            raise self._lost() from None
        except KilledWorker:
            raise WizardError(f"{name_passes(task.names)} failed: every worker that tried it died.") from None
        except Exception as error:
            self._require_scheduler()
            raise WizardError(f"{name_passes(task.names)} failed: {explain(error)}") from error

    def close(self) -> None:
        self._stack.close()

    def _require_scheduler(self) -> None:
        if self._client.status != "running":
            raise self._lost()

    def _lost(self) -> WizardError:
        return WizardError(f"The Dask scheduler at {self._address} was lost.")


def _run(task: Task, *environments: Environment) -> Any:
    """The environments are sent once, and not with every task."""
    return replace(task, environments=environments).run()

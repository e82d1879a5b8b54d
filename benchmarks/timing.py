"""What the benchmarks share: timing, tables, and the folder of real prices."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path


def seconds(job: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> float:
    start = clock()
    job()
    return clock() - start


def whole_process(words: Sequence[object], **options: object) -> tuple[float, float]:
    """The seconds that a program takes with its start-up, and its peak memory in MB."""
    start = time.perf_counter()
    with subprocess.Popen(list(map(str, words)), stdout=subprocess.DEVNULL, **options) as child:
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        sys.exit(f"This failed: {words}")
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def side_by_side(
    jobs: Mapping[Hashable, Callable[[], object]],
    rounds: int = 3,
    clock: Callable[[], float] = time.perf_counter,
) -> dict[Hashable, float]:
    """Each job's least time. The jobs take turns, so a busy spell on the machine falls on all alike."""
    times = [{name: seconds(job, clock) for name, job in jobs.items()} for _ in range(rounds)]
    return {name: min(taken[name] for taken in times) for name in jobs}


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table."""
    for row in chain([header, ["---"] * len(header)], rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print(flush=True)


def market_file(name: str) -> Path:
    """A real price file under `BTWIZARD_MARKET_DIR`."""
    path = Path(os.environ.get("BTWIZARD_MARKET_DIR", "")) / name
    if not path.is_file():
        sys.exit(f"Set BTWIZARD_MARKET_DIR to a folder that holds {name}.")
    return path

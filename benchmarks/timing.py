"""What the benchmarks share: timing, tables, and the folder of real prices."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def side_by_side(jobs: Mapping[str, Callable[[], object]], rounds: int = 3) -> dict[str, float]:
    """Each job's least time. The jobs take turns, so a busy spell on the machine falls on all alike."""
    times = [{name: seconds(job) for name, job in jobs.items()} for _ in range(rounds)]
    return {name: min(taken[name] for taken in times) for name in jobs}


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table."""
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(str, row))} |")
    print(flush=True)


def market_file(name: str) -> Path:
    """A real price file under `BTWIZARD_MARKET_DIR`."""
    path = Path(os.environ.get("BTWIZARD_MARKET_DIR", "")) / name
    if not path.is_file():
        sys.exit(f"Set BTWIZARD_MARKET_DIR to a folder that holds {name}.")
    return path

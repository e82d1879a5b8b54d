"""A three-learner backtest of 20 years, from an empty cache and again. Each run is a new process."""

import os
import subprocess
import sys
import tempfile
import time

from benchmarks.timing import print_table

TARGET = 1 / 3
LEARNERS = ["--signal", "mlp", "--signal", "transformer", "--signal", "finagent"]
COMMAND = [sys.executable, "-m", "btwizard", "run", *LEARNERS, "--from", "2004-01-01", "--to", "2023-12-31"]
RUNS = {
    "First, with an empty cache": [],
    "The same again": [],
    "Another stop loss (scores reused)": ["--set", "orders.stop_level=80"],
    "Five other seeds (compiled code reused)": ["--seed", "5"],
}


def timed_run(cache: str, options: list[str]) -> tuple[float, bytes]:
    environment = {**os.environ, "BTWIZARD_CACHE_DIR": cache}
    start = time.perf_counter()
    done = subprocess.run([*COMMAND, "--json", *options], env=environment, stdout=subprocess.PIPE, check=True)
    return time.perf_counter() - start, done.stdout


def main() -> None:
    with tempfile.TemporaryDirectory() as cache:
        times, results = zip(*(timed_run(cache, options) for options in RUNS.values()), strict=True)
    rows = (
        [name, f"{taken:.1f}", f"{taken / times[0]:.2f}"] for name, taken in zip(RUNS, times, strict=True)
    )
    print_table(["Run", "Seconds", "Share of the first"], rows)
    if results[1] != results[0]:
        sys.exit("The repeat gave another result.")
    if times[1] > TARGET * times[0]:
        sys.exit(f"The repeat took more than {TARGET:.2f} of the first run's time.")


if __name__ == "__main__":
    main()

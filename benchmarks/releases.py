"""The learners, plain strategies and the default run against those of a release in another environment.

python -m benchmarks.releases PATH/TO/ITS/python [learners|trading|startup]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from functools import partial

from benchmarks.timing import print_table, whole_process

TURNS, FIRST_RUNS = 9, 2
# It uses only names that every release has.
WORKER = """
import sys, time
import btwizard as bw
from btwizard.learning.planted import plant
from btwizard.signal.composition import Voter
from btwizard.signal.contract import Context, History, Signal
import jax

for line in sys.stdin:
    subject, way, count = line.split()
    bars = plant("linear", count=int(count)).bars
    if way in ("whole", "stepped"):
        history, signal = History(bars), Voter.from_table(subject, {}).build(Context())
        score = Signal.score_history if way == "stepped" else type(signal).score_history
        job = lambda: score(signal, history)
    else:
        spec = bw.assemble(signals="ma", data=bars, settings={"orders.price_level": float(subject)})
        levels = dict.fromkeys(["orders.stop_level", "orders.take_level"], list(range(20, 220, 2)))
        search = lambda: bw.optimize(spec, levels, jobs=1)
        job = search if way == "search" else lambda: bw.backtest(spec, doubts=False)
    began = time.perf_counter()
    job()
    print(time.perf_counter() - began, flush=True)
"""
BARS = {"mlp": 5_000, "transformer": 5_000, "finagent": 2_000}
STEPPED_BARS, TRADED_BARS = 500, 5_000


def seconds(worker: subprocess.Popen, job: str) -> float:
    print(job, file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def compared(workers: list[subprocess.Popen], job: str, turns: int, unit: float) -> str:
    return least([[seconds(worker, job) for worker in workers] for _ in range(turns)], unit)


def least(taken: list[list[float]], unit: float) -> str:
    ours, theirs = (unit * min(times) for times in zip(*taken, strict=True))
    return f"{ours:,.1f} / {theirs:,.1f} = {ours / theirs:.2f}"


def learners(workers: list[subprocess.Popen]) -> None:
    rows = [
        [
            learner,
            compared(workers, f"{learner} whole 1", 1, 1),
            compared(workers, f"{learner} whole {count}", TURNS, 1e6 / count),
            compared(workers, f"{learner} stepped {STEPPED_BARS}", TURNS, 1e6 / STEPPED_BARS),
        ]
        for learner, count in BARS.items()
    ]
    print_table(["This / the other", "Compiling, s", "A history, µs a bar", "Bar by bar, µs"], rows)


def trading(workers: list[subprocess.Popen]) -> None:
    rows = [
        [name, *(compared(workers, f"{level} {way} {TRADED_BARS}", TURNS, 1e3) for way in ("search", "run"))]
        for name, level in (("At market", 0), ("Limit orders", 20))
    ]
    print_table(["This / the other", "10,000 passes, ms", "A backtest, ms"], rows)


def startup(workers: list[subprocess.Popen]) -> None:
    """`python run_backtest.py`, with nothing compiled or scored yet, and again."""
    firsts, repeats = [], []
    for _ in range(FIRST_RUNS):
        with tempfile.TemporaryDirectory() as folder:
            runs = []
            for number, worker in enumerate(workers):
                caches = dict.fromkeys(("BTWIZARD_CACHE_DIR", "NUMBA_CACHE_DIR"), f"{folder}/{number}")
                words = [worker.args[0], "-m", "btwizard", "run"]
                runs.append(partial(whole_process, words, env=os.environ | caches, cwd=folder))
            first, *later = ([run()[0] for run in runs] for _ in range(4))
        firsts, repeats = [*firsts, first], [*repeats, *later]
    print_table(
        ["This / the other", "The first run, s", "A repeat, s"], [["", least(firsts, 1), least(repeats, 1)]]
    )


def main() -> None:
    parts = {"learners": learners, "trading": trading, "startup": startup}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="the other environment's interpreter")
    parser.add_argument("part", nargs="?", choices=parts)
    given = parser.parse_args()
    with ExitStack() as stack:
        workers = []
        for python in (sys.executable, given.python):
            empty = stack.enter_context(tempfile.TemporaryDirectory())
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            settings = os.environ | {"BTWIZARD_CACHE_DIR": empty}
            workers.append(
                stack.enter_context(
                    subprocess.Popen([python, "-c", WORKER], env=settings, cwd=empty, **pipes)
                )
            )
        for part in [parts[given.part]] if given.part else parts.values():
            part(workers)


if __name__ == "__main__":
    main()

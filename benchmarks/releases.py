"""The learners against those of another release, which is installed in another environment.

python -m benchmarks.releases PATH/TO/ITS/python
"""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack

from benchmarks.timing import print_table

TURNS = 9
# It uses only names that every release has.
WORKER = """
import sys, time
from btwizard.learning.planted import plant
from btwizard.signal.composition import Voter
from btwizard.signal.contract import Context, History, Signal
import jax

for line in sys.stdin:
    learner, way, count = line.split()
    history = History(plant("linear", count=int(count)).bars)
    signal = Voter.from_table(learner, {}).build(Context())
    began = time.perf_counter()
    (Signal.score_history if way == "stepped" else type(signal).score_history)(signal, history)
    print(time.perf_counter() - began, flush=True)
"""
BARS = {"mlp": 5_000, "transformer": 5_000, "finagent": 2_000}
STEPPED_BARS = 500


def seconds(worker: subprocess.Popen, job: str) -> float:
    print(job, file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="the other environment's interpreter")
    with ExitStack() as stack:
        workers = []
        for python in (sys.executable, parser.parse_args().python):
            empty = stack.enter_context(tempfile.TemporaryDirectory())
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            settings = os.environ | {"BTWIZARD_CACHE_DIR": empty}
            workers.append(
                stack.enter_context(
                    subprocess.Popen([python, "-c", WORKER], env=settings, cwd=empty, **pipes)
                )
            )
        rows = []
        for learner, count in BARS.items():
            rows.append([learner])
            for job, turns, unit in (
                ("whole 1", 1, 1),
                (f"whole {count}", TURNS, 1e6 / count),
                (f"stepped {STEPPED_BARS}", TURNS, 1e6 / STEPPED_BARS),
            ):
                taken = [[seconds(worker, f"{learner} {job}") for worker in workers] for _ in range(turns)]
                ours, theirs = (unit * min(times) for times in zip(*taken, strict=True))
                rows[-1].append(f"{ours:,.1f} / {theirs:,.1f} = {ours / theirs:.2f}")
    print_table(["This / the other", "Compiling, s", "A history, µs a bar", "Bar by bar, µs"], rows)


if __name__ == "__main__":
    main()

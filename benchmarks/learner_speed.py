"""The learners' cost a bar: against the same nets in eager PyTorch, and as the history grows.

python -m benchmarks.learner_speed
"""

import itertools
import multiprocessing
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import psutil

from benchmarks.timing import print_table, seconds, side_by_side
from btwizard import backtest
from btwizard.learning.planted import plant
from btwizard.signal.composition import Voter
from btwizard.signal.contract import Context, History, Signal

LEARNERS = ("mlp", "transformer", "finagent")
BARS = 5_000
LONG_BARS = 50_000


def build(learner: str) -> Signal:
    return Voter.from_table(learner, {}).build(Context())


def score(learner: str, history: History) -> None:
    build(learner).score_history(history)


def seeds() -> None:
    history = History(plant("linear", count=BARS).bars)

    def scores(learner: str, count: int) -> None:
        signals = [Voter.from_table(learner, {}).build(Context(seed=seed)) for seed in range(count)]
        type(signals[0]).score_side_by_side(signals, [history] * count)

    def run(learner: str, count: int) -> None:
        # New bars each time, so that no scores are cached.
        backtest(signals=learner, data=plant("noise", next(fresh), count=BARS).bars, seeds=count)

    rows, fresh = [], itertools.count()
    for learner in LEARNERS:
        rows.append([learner])
        for job in (scores, run):
            taken = side_by_side({str(count): partial(job, learner, count) for count in (1, 5)})
            rows[-1].append(f"{taken['5'] / taken['1']:.2f}")
    print_table(["Five seeds over one", "Scoring alone", "A backtest"], rows)


def first_bar(learner: str) -> float:
    """Seconds to the first score in a new process: importing JAX, and compiling or reading the cache."""
    return seconds(partial(score, learner, History(plant("noise", count=1).bars)))


def growth(learner: str) -> list[Any]:
    """The cost a bar, the saved state and the process's memory, after a short and after a long history."""
    history, signal = History(plant("linear", count=LONG_BARS).bars), build(learner)
    score(learner, history.select(slice(1)))
    marks = []
    for first in range(0, LONG_BARS, BARS):
        taken = seconds(partial(signal.score_history, history.select(slice(first, first + BARS))))
        state = sum(values.nbytes for values in (signal.state() or {}).values())
        marks.append((taken / BARS * 1e6, state / 1e3, psutil.Process().memory_info().rss / 1e6))
    return [
        learner,
        *(f"{early:,.1f} / {late:,.1f}" for early, late in zip(marks[0], marks[-1], strict=True)),
    ]


def in_new_process(job: Any, learner: str) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(job, learner).result()


def against_torch() -> None:
    import torch

    from benchmarks.torch_nets import TorchMlp, TorchTransformer

    torch.set_num_threads(1)  # Its fastest setting for nets this small.
    series = plant("linear", count=BARS)
    history = History(series.bars)
    jobs: dict[str, Any] = {learner: partial(score, learner, history) for learner in LEARNERS}
    jobs["torch mlp"] = partial(TorchMlp(build("mlp")).score, series.moves)
    jobs["torch transformer"] = partial(TorchTransformer(build("transformer")).score, series.moves)
    for learner in LEARNERS:
        first_bar(learner)
    cost = {name: taken / BARS * 1e6 for name, taken in side_by_side(jobs).items()}
    rivals = zip(LEARNERS, ("torch mlp", "torch transformer", "torch transformer"), (50, 10, 1), strict=True)
    print_table(
        ["Learner", "µs a bar", "Against", "µs a bar", "Times as fast", "Target"],
        [
            [
                ours,
                f"{cost[ours]:.1f}",
                rival,
                f"{cost[rival]:.0f}",
                f"{cost[rival] / cost[ours]:.1f}",
                target,
            ]
            for ours, rival, target in rivals
        ],
    )


def main() -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as empty_cache:
        os.environ["BTWIZARD_CACHE_DIR"] = empty_cache
        print_table(
            ["Learner", "Seconds to the first score: compiling", "From the cache"],
            [[name, *(f"{in_new_process(first_bar, name):.1f}" for _ in range(2))] for name in LEARNERS],
        )
        against_torch()
        seeds()
        print(f"The first {BARS:,} bars / the last {BARS:,} of {LONG_BARS:,}\n")
        print_table(
            ["Learner", "µs a bar", "State, kB", "Process, MB"],
            [in_new_process(growth, learner) for learner in LEARNERS],
        )


if __name__ == "__main__":
    main()

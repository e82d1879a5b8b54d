"""Time and memory of a backtest on backtrader, from 7,000 to 70,000 bars."""

import itertools
import multiprocessing
import threading
from concurrent.futures import ProcessPoolExecutor

import psutil

from benchmarks.synthetic import brownian_bars
from benchmarks.timing import print_table, seconds
from btwizard import backtest

SIZES = (7000, 21_000, 70_000)
CASES = {
    "limit orders": {"orders.price_level": 20},
    "orders that never expire, trailing": {
        "orders.price_level": 20,
        "orders.expiration": 0,
        "trailing.kind": "atr",
    },
}


def measure(case: str, size: int) -> tuple[float, float]:
    """In a new process: a run's seconds, and the most that its memory grew."""
    bars, settings = brownian_bars(0, size, price=9.0), CASES[case] | {"account.deposit": 1e7}
    backtest(signals="macd", data=bars.select(slice(100)), settings=settings)
    process, done = psutil.Process(), threading.Event()
    held = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.02):
            held.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    taken = seconds(lambda: backtest(signals="macd", data=bars, settings=settings, engine="backtrader"))
    done.set()
    return taken, max(held) - held[0]


def main() -> None:
    rows = []
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for case, size in itertools.product(CASES, SIZES):
            taken, grown = pool.submit(measure, case, size).result()
            rows.append([case, f"{size:,}", f"{taken / size * 1e6:.0f}", f"{grown / 1e6:.0f}"])
    print_table(["Strategy", "Bars", "µs a bar", "Added MB"], rows)


if __name__ == "__main__":
    main()

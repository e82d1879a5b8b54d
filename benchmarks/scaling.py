"""Time and memory of a backtest on backtrader, from 7,000 to 70,000 bars."""

import tracemalloc
from collections.abc import Callable

from benchmarks.synthetic import brownian_bars
from benchmarks.timing import print_table, side_by_side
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


def peak_bytes(job: Callable[[], object]) -> int:
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def main() -> None:
    bars, rows = brownian_bars(0, max(SIZES), price=9.0), []
    for name, settings in CASES.items():

        def job_for(size: int, settings: dict = settings) -> Callable[[], object]:
            given = settings | {"account.deposit": 1e7}
            return lambda: backtest(signals="macd", data=bars.select(slice(size)), settings=given)

        job_for(100)()
        times = side_by_side({str(size): job_for(size) for size in SIZES}, rounds=2)
        for size in SIZES:
            rows.append(
                [
                    name,
                    f"{size:,}",
                    f"{times[str(size)] / size * 1e6:.0f}",
                    f"{peak_bytes(job_for(size)) / size / 1e3:.1f}",
                ]
            )
    print_table(["Strategy", "Bars", "µs a bar", "Peak kB a bar"], rows)


if __name__ == "__main__":
    main()

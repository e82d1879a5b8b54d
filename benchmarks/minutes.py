"""`btwizard run` on years of minute bars as a whole command, beside stock backtrader on a month of them."""

import sys
import tempfile
from pathlib import Path

import numpy as np

import btwizard as bw
from benchmarks import peers
from benchmarks.synthetic import write_minute_bars
from benchmarks.timing import print_table, seconds, whole_process

YEARS, ROUNDS = (1, 10), 3
OPTIONS = "--signal", "ma", "--set", "account.deposit=1e7"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        files = {years: Path(folder, f"{years}.csv") for years in (1 / 12, *YEARS)}
        counts = {years: write_minute_bars(path, years) for years, path in files.items()}
        month = bw.load_bars(files.pop(1 / 12), bw.find_instrument("EURUSD"))
        stock = peers.stock_backtrader(month.to_frame(), bw.score(signals="ma", data=month).vote)
        command = [sys.executable, "-m", "btwizard", "run", *OPTIONS, "--data"]
        theirs, ours = [], []
        for _ in range(ROUNDS):
            theirs.append(seconds(stock) / len(month))
            ours.append([whole_process([*command, path]) for path in files.values()])
    rows = (
        [f"{counts[years]:,}", f"{taken:.1f}", f"{memory:,.0f}", f"{min(theirs) * counts[years] / taken:.0f}"]
        for years, (taken, memory) in zip(YEARS, np.min(ours, axis=0), strict=True)
    )
    print(f"Stock backtrader takes {min(theirs) * 1e6:.0f} µs a bar, on ready votes and without reading.\n")
    print_table(["Bars", "Seconds", "Peak MB", "Times as fast a bar as stock backtrader"], rows)


if __name__ == "__main__":
    main()

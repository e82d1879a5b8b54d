"""Thresholds optimised with backtrader's own `cerebro.optstrategy`, on a perceptron that is trained once.

python examples/optimise_thresholds.py
"""

import multiprocessing
import sys
from collections.abc import Iterable

import backtrader as bt  # type: ignore[import-untyped]

import btwizard as bw

START, END = "2022-01-01", "2023-12-31"
# From Python 3.14, backtrader can't send its work to other processes.
CORES = 1 if sys.version_info >= (3, 14) else 2


def optimise(
    votes: bw.Votes,
    opening: Iterable[int] = range(10, 60, 10),
    closing: Iterable[int] = (10, 40),
    maxcpus: int = CORES,
) -> dict[tuple[int, int], dict[str, float]]:
    """Each pass's statistics, by its two thresholds."""
    cerebro = bt.Cerebro(stdstats=False, maxcpus=maxcpus)
    cerebro.adddata(bw.feed("EURUSD", start=START, end=END))
    cerebro.broker = bw.FxBroker("EURUSD", deposit=10_000)
    cerebro.addanalyzer(bw.Stats, _name="stats")
    cerebro.optstrategy(
        bw.WizardStrategy,
        signals=votes,
        threshold_open=opening,
        threshold_close=closing,
        price_level=20,
        stop_level=100,
        take_level=100,
    )
    return {
        (done.p.threshold_open, done.p.threshold_close): done.analyzers.stats.get_analysis()
        for (done,) in cerebro.run()
    }


def main() -> None:
    # The perceptron learns here, bar by bar, from 1999 on. Every pass reuses its votes.
    votes = bw.score(signals="mlp", symbol="EURUSD", start=START, end=END)
    passes = optimise(votes)
    print("open  close  trades  net profit")
    for (opening, closing), stats in sorted(passes.items(), key=lambda item: -item[1]["net_profit"]):
        print(f"{opening:4}  {closing:5}  {stats['trades']:6}  {stats['net_profit']:10.2f}")
    print("The best of these may be luck: `btwizard optimize` says how likely that is.")


if __name__ == "__main__":
    # JAX runs threads, and a process with threads must not be forked.
    multiprocessing.set_start_method("spawn")
    main()

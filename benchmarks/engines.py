"""One backtest on each engine beside other backtesters: 5,000 real daily bars, limit orders, stop and target.

Needs the `benchmark` extra. Votes are random, so that nearly every bar has an order or a position.
"""

import warnings
from functools import partial

import backtrader as bt
import numpy as np

import btwizard as bw
from benchmarks import peers
from benchmarks.searches import levels
from benchmarks.timing import market_file, print_table, seconds, side_by_side
from btwizard.analysis.backtest import trade_markets
from btwizard.spec.markets import MarketData, load_market

BARS = 5000


class Listener(bt.Analyzer):
    def notify_order(self, order: bt.Order) -> None:
        """With it, every order and trade is one of backtrader's."""


def with_listener(spec: bw.StrategySpec, votes: bw.Votes) -> None:
    cerebro = bt.Cerebro(stdstats=False)
    cerebro.adddata(bw.feed(spec.symbol, spec.data))
    cerebro.broker = bw.FxBroker.for_strategy(spec)
    cerebro.addstrategy(bw.WizardStrategy, spec=spec, signals=votes)
    cerebro.addanalyzer(Listener)
    cerebro.run()


def main() -> None:
    warnings.simplefilter("ignore")
    table = {"orders": {"price_level": 20}, "account": {"deposit": 1e6}}
    bars = load_market(bw.assemble(data=market_file("bars/EURUSD_D1.csv"))).bars.select(slice(BARS))
    spec, vote = (
        bw.assemble(table, signals="ma", data=bars),
        np.random.default_rng(0).uniform(-100, 100, BARS),
    )
    votes, frame = (
        bw.Votes(spec.signals, bars.time, {"ma": bw.Scores(vote.clip(0), (-vote).clip(0))}),
        bars.to_frame(),
    )
    run = partial(trade_markets, spec, [MarketData(bars, 0)], [votes], doubts=False)
    first = seconds(partial(run, engine="backtrader"))
    jobs = {
        "Stock backtrader with `PandasData`": peers.stock_backtrader(frame, vote),
        "btwizard on backtrader": partial(run, engine="backtrader"),
        "The same, with an analyzer that hears of every order": partial(with_listener, spec, votes),
        "backtesting.py": peers.backtesting_py(frame, vote),
        "btwizard, compiled": partial(run, engine="compiled"),
    }
    times = side_by_side(jobs, rounds=5) | {"btwizard on backtrader, first in its process": first}
    stock = next(iter(times.values()))
    print_table(
        ["One backtest", "µs a bar", "Times as fast as stock backtrader"],
        ([name, f"{taken / BARS * 1e6:.3g}", f"{stock / taken:.1f}"] for name, taken in times.items()),
    )
    one, two = np.min(
        [[bw.optimize(spec, levels(10_000), votes=votes, jobs=n).seconds for n in (1, 2)] for _ in range(3)],
        0,
    )
    print(f"`optimize` on two cores is {one / two:.2f} times as fast as on one.")


if __name__ == "__main__":
    main()

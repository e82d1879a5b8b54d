"""Both engines beside other backtesters, on 5,000 real daily bars with limit orders, a stop and a target.

Needs the `benchmark` extra. Votes are random, so that nearly every bar has an order or a position.
"""

import itertools
import os
import tempfile
import warnings

import numpy as np

# An empty cache, so that the compile time is real.
os.environ["NUMBA_CACHE_DIR"] = os.environ.get("NUMBA_CACHE_DIR") or tempfile.mkdtemp()

from benchmarks import peers
from benchmarks.timing import market_file, print_table, seconds, side_by_side
from btwizard import assemble, optimize
from btwizard.analysis.backtest import trade_markets
from btwizard.engines.compiled.sweep import Passes, Sweep, require_compilable
from btwizard.market.bars import Bars
from btwizard.signal.contract import Scores
from btwizard.signal.vote import Votes
from btwizard.spec.markets import MarketData, load_market
from btwizard.spec.strategy import StrategySpec
from btwizard.trading.votes import bar_votes

BARS = 5000
GRID = {
    "threshold_open": range(5, 55, 5),
    "stop_level": range(30, 130, 10),
    "take_level": range(30, 130, 10),
}


def two_core_gain(spec: StrategySpec, bars: Bars, votes: Votes) -> float:
    """By the seconds that a search of 10,000 passes reports."""
    ranges = {
        f"orders.{key}": list(values) for key, values in (GRID | {"threshold_close": range(5, 55, 5)}).items()
    }
    taken = [
        [optimize(spec, ranges, data=bars, votes=votes, jobs=jobs).to_json()["seconds"] for jobs in (1, 2)]
        for _ in range(3)
    ]
    one, two = np.min(taken, axis=0)
    return float(one / two)


def main() -> None:
    warnings.simplefilter("ignore")
    spec = assemble(
        {"orders": {"price_level": 20}, "account": {"deposit": 1e6}},
        signals="ma",
        data=market_file("bars/EURUSD_D1.csv"),
    )
    bars = load_market(spec).bars.select(slice(BARS))
    vote = np.random.default_rng(0).uniform(-100, 100, BARS)
    votes = Votes(spec.signals, bars.time, {"ma": Scores(vote.clip(0), (-vote).clip(0))})
    grid = dict(zip(GRID, np.array(list(itertools.product(*GRID.values())), float).T, strict=True))
    count, frame = len(grid["stop_level"]), bars.to_frame()

    def sweep() -> object:
        return Sweep(spec, bars).run(Passes(count, [bar_votes(votes, spec.orders)], plans=grid))

    many = {"btwizard, compiled": sweep, "vectorbt": peers.vectorbt(frame, vote, grid)}
    compiling = {"btwizard": seconds(lambda: require_compilable(spec)), "vectorbt": seconds(many["vectorbt"])}
    single = {
        "backtesting.py": peers.backtesting_py(frame, vote),
        "stock backtrader": peers.stock_backtrader(frame, vote),
        "btwizard on backtrader": lambda: trade_markets(spec, [MarketData(bars, 0)], [votes], doubts=False),
        "the same, with path seeds and tests of luck": lambda: trade_markets(
            spec, [MarketData(bars, 0)], [votes]
        ),
    }
    times = side_by_side(many | single, rounds=5)
    each = {name: taken / (count if name in many else 1) for name, taken in times.items()}
    print_table(
        ["Engine, one core", "ns a bar and pass", "Times the compiled sweep's"],
        [
            [name, f"{taken / BARS * 1e9:,.1f}", f"{taken / each['btwizard, compiled']:,.1f}"]
            for name, taken in each.items()
        ],
    )
    share = each["btwizard on backtrader"] / each["stock backtrader"]
    print(f"A backtest takes {share:.2f} of stock backtrader's time.")
    print(f"`optimize` on two cores is {two_core_gain(spec, bars, votes):.2f} times as fast as on one.")
    for name, taken in compiling.items():
        print(f"The first call of {name}, with compiling: {taken:.0f} s.")


if __name__ == "__main__":
    main()

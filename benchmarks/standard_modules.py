"""Each standard module's time to score 5,000 bars, beside one backtest of those bars on backtrader.

The backtest is timed on ready votes, so that no scoring, reading or reporting pads it.
"""

import sys
from functools import partial

from benchmarks.timing import market_file, print_table, side_by_side
from btwizard.assembly import assemble
from btwizard.engines.backtrader.runner import run_strategy
from btwizard.market.loading import load_bars
from btwizard.plugins import registered

BARS = 5_000


def main() -> None:
    kinds = [kind for kind, point in registered("signals").items() if ".standard." in point.module]
    specs = {kind: assemble(signals=kind) for kind in kinds}
    traded = specs["ma"]
    bars = load_bars(market_file("bars/EURUSD_D1.csv"), traded.instrument).select(slice(BARS))
    scoring = {kind: lambda spec=spec: spec.ensemble().score_all(bars) for kind, spec in specs.items()}
    backtest = partial(run_strategy, traded, bars, 0, scoring["ma"]())
    times = side_by_side({"backtest": backtest, **scoring}, rounds=5)
    print_table(
        [f"{len(bars):,} bars", "ms", "Share of a backtest"],
        ([name, f"{1000 * taken:.0f}", f"{taken / times['backtest']:.2f}"] for name, taken in times.items()),
    )
    if slow := [kind for kind in kinds if times[kind] >= times["backtest"]]:
        sys.exit(f"Slower than the backtest: {', '.join(slow)}")


if __name__ == "__main__":
    main()

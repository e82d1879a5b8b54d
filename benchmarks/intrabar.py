"""How far each rule for the path inside a daily bar is from the truth, in pips a trade.

Daily bars are built from hourly ones. The same random votes are traded on the daily bars alone, and with
the hourly bars as `fills.fine_data`.

    python -m benchmarks.intrabar [HOURLY.csv] [--symbol EURUSD] [--from 2013] [--to 2018]
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.synthetic import brownian_bars
from benchmarks.timing import market_file, print_table
from btwizard import assemble
from btwizard.engines.compiled.sweep import Passes, Sweep
from btwizard.spec.strategy import StrategySpec, load_market
from btwizard.trading.records import BarVote, layout
from btwizard.trading.statistics import Statistics

# price_level, stop_level, take_level
SETTINGS = [
    (0, 50, 50),
    (0, 15, 15),
    (0, 20, 100),
    (0, 0, 0),
    (20, 50, 50),
    (20, 0, 20),
    (20, 15, 15),
    (20, 100, 30),
    (40, 30, 0),
    (-20, 50, 50),
    (-20, 20, 60),
    (-20, 30, 0),
    (-20, 15, 15),
    (-40, 0, 20),
]
RULES = ["walk", "ohlc", "worst", "best"]
SEEDS = 40
FAIR_DAYS = 200_000
PROFIT, TRADES = (Statistics._fields.index(name) for name in ("net_profit", "trades"))


def random_cues(bars: int, seed: int) -> np.ndarray:
    votes = np.full(bars, np.nan, layout(BarVote))
    votes["vote"] = np.random.default_rng(seed).choice([-100, 100], bars)
    return votes


def pips_a_trade(sweep: Sweep, seeds: range = range(SEEDS)) -> np.ndarray:
    """A row a seed, a column a setting. Each seed has its own votes and its own walks."""
    plans = dict(zip(("price_level", "stop_level", "take_level"), np.transpose(SETTINGS), strict=True))
    rows = []
    for seed in seeds:
        passes = Passes(len(SETTINGS), [random_cues(len(sweep.bars), seed)], plans=plans)
        statistics = sweep.run(passes, path_seed=seed).statistics
        rows.append(statistics[:, PROFIT] / statistics[:, TRADES])
    instrument = sweep.spec.instrument
    return np.array(rows) / (sweep.spec.money.settings["lots"] * instrument.contract_size * instrument.pip)


def walk_errors_on_a_fair_market(spec: StrategySpec) -> np.ndarray:
    """There the true result is known: the spread is lost, and nothing else."""
    sweeps = (Sweep(spec, brownian_bars(seed)) for seed in range(FAIR_DAYS // 1000))
    return (
        np.mean([pips_a_trade(sweep, range(2 * n, 2 * n + 2)) for n, sweep in enumerate(sweeps)], (0, 1)) + 1
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hourly", nargs="?", type=Path)
    parser.add_argument("--symbol", default="EURUSD")
    parser.add_argument("--from", dest="start", default="2013")
    parser.add_argument("--to", dest="end")
    given = parser.parse_args()
    hourly = given.hourly or market_file("bars/EURUSD_H1_bid_ask.csv")
    account = {"spread": 1, "swap_markup": 0, "deposit": 1e9, "currency": given.symbol[3:]}
    table = {"read": {"timeframe": "D1"}, "account": account, "money": {"lots": 0.1}}
    spec = assemble(table, signals="ma", symbol=given.symbol, data=hourly, start=given.start, end=given.end)
    market = load_market(spec)
    truth = pips_a_trade(Sweep(spec.with_settings({"fills.fine_data": hourly}), *market))
    errors = np.array(
        [
            (pips_a_trade(Sweep(spec.with_settings({"fills.intrabar": r}), *market)) - truth).mean(0)
            for r in RULES
        ]
    )
    errors = np.vstack(
        [
            errors,
            walk_errors_on_a_fair_market(assemble(table, signals="ma", settings={"account.currency": "USD"})),
        ]
    )
    labels = market.bars.labels()[market.first_row :]
    print(f"{labels[0]} to {labels[-1]}, {len(labels):,} days, {SEEDS} seeds\n")
    rows = [
        [", ".join(map(str, setting)), f"{true:+.1f}", *(f"{error:+.1f}" for error in own)]
        for setting, true, own in zip(SETTINGS, truth.mean(0), errors.T, strict=True)
    ]
    rows.append(["Mean size", "", *(f"{size:.2f}" for size in np.abs(errors).mean(1))])
    rows.append(["Largest size", "", *(f"{size:.2f}" for size in np.abs(errors).max(1))])
    print_table(
        ["Entry, stop, target", "Hourly result", *(f"`{rule}`" for rule in RULES), "`walk`, fair market"],
        rows,
    )


if __name__ == "__main__":
    main()

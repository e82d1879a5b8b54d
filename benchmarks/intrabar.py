"""How far each rule for the path inside a daily bar is from the truth, in pips a trade.

Daily bars are built from hourly ones. The same random votes are traded on the daily bars alone, and with
the hourly bars as `fills.fine_data`. With no file, it takes the years that `walk` was not fitted on.

    python -m benchmarks.intrabar [HOURLY.csv --symbol EURUSD [--from 2013] [--to 2018]]
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks.random_votes import FAR, LIMIT, SEEDS, SPREAD, STOP, daily_strategy, pips_a_trade
from benchmarks.synthetic import brownian_bars
from benchmarks.timing import market_file, print_table
from btwizard.engines.compiled.sweep import Sweep
from btwizard.spec.markets import load_market

PENDING = LIMIT + STOP + FAR
UNFITTED = {
    "EURUSD": ("bars/EURUSD_H1_bid_ask.csv", "2013"),
    "GBPUSD": ("hourly/GBPUSD_H1.csv", "2017-07-01"),
    "EURJPY": ("hourly/EURJPY_H1.csv", "2017-07-01"),
}
FAIR_DAYS = 200_000


def errors(
    symbol: str, hourly: Path, start: str | None, end: str | None, rules: list[str]
) -> list[np.ndarray]:
    """For each rule, a value a setting. Above zero flatters."""
    spec = daily_strategy(symbol, hourly, start=start, end=end)
    market = load_market(spec)
    truth = pips_a_trade(Sweep(spec.with_settings({"fills.fine_data": hourly}), *market), PENDING)
    sweeps = (Sweep(spec.with_settings({"fills.intrabar": rule}), *market) for rule in rules)
    return [pips_a_trade(sweep, PENDING) - truth for sweep in sweeps]


def walk_errors_on_a_fair_market() -> np.ndarray:
    """There the true result is known: the spread is lost, and nothing else."""
    sweep = Sweep(daily_strategy("EURUSD"), brownian_bars(0, FAIR_DAYS, price=20))
    return pips_a_trade(sweep, PENDING, range(4)) + SPREAD


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hourly", nargs="?", type=Path)
    parser.add_argument("--symbol", default="EURUSD")
    parser.add_argument("--from", dest="start")
    parser.add_argument("--to", dest="end")
    given = parser.parse_args()
    markets = {given.symbol: (given.hourly, given.start)}
    if not given.hourly:
        markets = {symbol: (market_file(name), start) for symbol, (name, start) in UNFITTED.items()}
    columns, rules = {}, ["walk", "ohlc", "worst", "best"]
    for symbol, (hourly, start) in markets.items():
        found = errors(symbol, hourly, start, given.end, rules)
        columns |= {f"`{rule}`, {symbol}": values for rule, values in zip(rules, found, strict=True)}
    columns["`walk`, fair market"] = walk_errors_on_a_fair_market()
    table = np.array(list(columns.values())).T
    rows = [
        [", ".join(map(str, setting)), *(f"{error:+z.1f}" for error in values)]
        for setting, values in zip(PENDING, table, strict=True)
    ]
    rows.append(["Mean size", *(f"{size:.2f}" for size in np.abs(table).mean(0))])
    rows.append(["Largest size", *(f"{size:.2f}" for size in np.abs(table).max(0))])
    print(f"{SEEDS} seeds\n")
    print_table(["Entry, stop, target", *columns], rows)


if __name__ == "__main__":
    main()

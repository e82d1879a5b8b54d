"""The same random votes on a broker's whole daily bars, and on their closes alone."""

from typing import NamedTuple

import numpy as np

from benchmarks.random_votes import FAR, LIMIT, MARKET, SPREAD, STOP, daily_strategy, trades_in_pips
from benchmarks.timing import market_file, print_table
from btwizard.engines.compiled.sweep import Sweep
from btwizard.market.bars import Bars
from btwizard.spec.markets import load_market

SETTINGS = MARKET + LIMIT + STOP + FAR


class Comparison(NamedTuple):
    """The closes against the whole bars, a value a setting."""

    count_percent: np.ndarray
    win_points: np.ndarray
    deviation_percent: np.ndarray
    edge_pips: np.ndarray
    """What the closes' trades make, beyond losing the spread."""


def compare(symbol: str, between_closes: str = "bridge", seeds: range = range(40)) -> Comparison:
    spec = daily_strategy(symbol, market_file(f"bars/{symbol}_D1.csv"))
    spec = spec.with_settings({"fills.between_closes": between_closes})
    bars = load_market(spec).bars
    sweeps, rows = (Sweep(spec, bars), Sweep(spec, Bars.of(symbol, bars.time, bars.close))), []
    for setting in SETTINGS:
        whole, closes = (trades_in_pips(sweep, setting, seeds) for sweep in sweeps)
        shares = (
            len(closes) / len(whole) - 1,
            np.mean(closes > 0) - np.mean(whole > 0),
            closes.std() / whole.std() - 1,
        )
        rows.append([*(100 * share for share in shares), closes.mean() + SPREAD])
    return Comparison(*np.transpose(rows))


def main() -> None:
    rows = []
    for symbol in ("EURUSD", "USDJPY"):
        for between_closes in ("bridge", "jump"):
            *differences, edge = map(np.abs, compare(symbol, between_closes))
            rows.append(
                [
                    symbol,
                    between_closes,
                    *(f"{worst:.1f}" for worst in map(max, differences)),
                    f"{edge.mean():.2f}",
                ]
            )
    heads = ["Trades, %", "Win rate, points", "Deviation of results, %"]
    print_table(["Pair", "Path", *(f"{head}: worst" for head in heads), "Edge in pips: mean size"], rows)


if __name__ == "__main__":
    main()

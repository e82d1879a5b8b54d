"""A pass over a basket against a pass over one of its symbols, in the compiled sweep."""

import itertools
from dataclasses import replace

import numpy as np

from benchmarks.synthetic import brownian_bars
from benchmarks.timing import print_table, side_by_side
from btwizard.engines.compiled.sweep import BasketSweep, Passes, Sweep
from btwizard.spec.strategy import StrategySpec
from btwizard.trading.votes import BarVotes

BARS, PASSES = 5_000, 512
SIZES = (2, 4, 9, 28)
TARGET = 1.5
CURRENCIES = ("EUR", "GBP", "AUD", "NZD", "USD", "CAD", "CHF", "SGD")
PAIRS = [base + quote for base, quote in itertools.combinations(CURRENCIES, 2)]
EXITS = {"break_even": {"after": 20}, "partial": {"at": 25}, "time": {"bars": 5}}
CASES = {
    "Limit orders, a new vote on every bar": ({"orders": {"price_level": 20}}, 1),
    "Market orders, a new vote every 20 bars": ({"orders": {"stop_level": 300, "take_level": 0}}, 20),
    "Straddles with three exit rules": (
        {"orders": {"price_level": -20, "straddle": True}, "exits": EXITS},
        1,
    ),
}


def symbol_run(number: int, table: dict, bars_a_vote: int) -> tuple[Sweep, Passes]:
    """The conversion rates are those of the years that the ECB covers."""
    symbol, random = PAIRS[number], np.random.default_rng(number)
    bars = brownian_bars(number, BARS, price=3)
    days = np.busday_offset("2003-01-01", np.arange(BARS))
    bars = replace(bars, symbol=symbol, time=days.astype("datetime64[s]"), trading_day=days)
    spec = StrategySpec.from_table(
        {"symbol": symbol, "signals": {"ma": {}}, "account": {"deposit": 1e7}, **table}
    )
    votes = BarVotes(random.uniform(-100, 100, BARS // bars_a_vote).repeat(bars_a_vote))
    thresholds = np.array(list(itertools.product(np.linspace(5, 60, 32), np.linspace(5, 60, PASSES // 32))))
    plans = dict(zip(("threshold_open", "threshold_close"), thresholds.T, strict=True))
    return Sweep(spec, bars), Passes(PASSES, [votes], plans=plans)


def ratios(table: dict, bars_a_vote: int) -> list[str]:
    sweeps, passes = zip(
        *(symbol_run(number, table, bars_a_vote) for number in range(max(SIZES))), strict=True
    )
    cells = []
    for size in SIZES:
        jobs = {
            "apart": lambda size=size: list(map(Sweep.run, sweeps[:size], passes)),
            "together": lambda size=size: BasketSweep(sweeps[:size]).run(passes[:size]),
        }
        taken = side_by_side(jobs, rounds=4)
        cells.append(f"{taken['together'] / taken['apart']:.2f}")
    return [f"{taken['apart'] / size / BARS / PASSES * 1e9:.0f}", *cells]


def main() -> None:
    print(
        f"The time of N symbols on one account, over that of the same N one by one. The target is {TARGET}.\n"
    )
    rows = ([name, *ratios(*case)] for name, case in CASES.items())
    print_table(["", "One symbol, ns a bar", *(f"N = {size}" for size in SIZES)], rows)


if __name__ == "__main__":
    main()

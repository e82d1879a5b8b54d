"""One more pass of each kind of search, through `bw.optimize`, beside the fastest peers. CPU time, one core.

python -m benchmarks.searches [FILE SYMBOL]
"""

import argparse
import time
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np

import btwizard as bw
from benchmarks import peers
from benchmarks.timing import market_file, print_table, side_by_side
from btwizard.plugins import registered

Job = Callable[[int], float]
"""Runs so many passes, and returns the trades a pass."""
FEW, PERIODS, LEVEL = 250, 250, 100
"""A time is that of a large search less that of `FEW` passes, over the passes that it has more."""
RARE_PATTERNS = {"ma": 2, "rsi": 3, "stochastic": 2}
"""A crossing, a divergence and a crossing. With one of them, a module trades about as seldom as the peers."""
AS_THE_PEERS = {"signals.ma.patterns": [2], "orders.sides": "long"}


def levels(count: int) -> dict[str, list[float]]:
    """Over the settings' usual ranges."""
    stops, takes = (np.linspace(25, 200, size).round(1).tolist() for size in (count // 125, 125))
    return {"orders.stop_level": stops, "orders.take_level": takes}


def own_settings(kind: str, count: int) -> dict[str, list[float]]:
    """No two passes have the same settings, so the module scores every one anew."""
    fields, weights = registered("signals")[kind].load().Settings.model_fields, list(range(100, 0, -1))
    ranges = {"slow": range(13, 13 + PERIODS), "step": np.linspace(0.002, 0.1, PERIODS).round(5).tolist()}
    ranges = dict.fromkeys(("period", "k_period"), range(2, 2 + PERIODS)) | ranges
    if key := next((name for name in ranges if name in fields), None):
        own = {key: list(ranges[key]), "pattern_0": weights[: count // PERIODS]}
    else:
        own = {"pattern_1": weights[:50], "pattern_0": weights[: count // 50]}
    return {f"signals.{kind}.{name}": values for name, values in own.items()}


def ours(
    bars: bw.Bars, ranges: Callable[[int], dict], kind: str = "ma", method: str = "grid", **settings: object
) -> Job:
    fixed = {"account.deposit": 1e6, "orders.stop_level": LEVEL, "orders.take_level": LEVEL} | settings
    spec = bw.assemble(signals=kind, symbol=bars.symbol, data=bars, settings=fixed)

    def job(count: int) -> float:
        search = bw.optimize(
            spec, ranges(count), jobs=1, method=method, passes=None if method == "grid" else count
        )
        assert search.pass_count == count
        return search.passes["trades"].mean()

    return job


def theirs(bars: bw.Bars, peer: Callable[..., float], by_period: bool) -> Job:
    frame, pip = bars.to_frame(), bw.find_instrument(bars.symbol).pip / bars.close.mean()

    def job(count: int) -> float:
        if by_period:
            return peer(frame, 2 + np.arange(count) % PERIODS, *np.full((2, count), LEVEL * pip))
        return peer(
            frame, np.full(count, 12), *np.reshape(np.meshgrid(*levels(count).values()), (2, -1)) * pip
        )

    return job


def cases(bars: bw.Bars) -> dict[str, dict[str, tuple[Job, int]]]:
    """By the kind of search, each job and the size of its large search."""
    kinds = [
        kind
        for kind, point in registered("signals").items()
        if ".standard." in point.module and kind != "itf"
    ]
    spreads = lambda count: {"account.spread": np.linspace(0, 5, count).tolist()}  # noqa: E731
    many_keys = lambda count: levels(20_000) | {"orders.threshold_open": (5, 60, 5)}  # noqa: E731
    by_levels, by_period = (
        {
            "raptorbt": (theirs(bars, peers.raptorbt, by_period), 2_000),
            "vectorbt, Rust": (theirs(bars, peers.vectorbt, by_period), 1_000),
        }
        for by_period in (False, True)
    )
    by_levels |= {
        "btwizard, long at crossings": (ours(bars, levels, **AS_THE_PEERS), 20_000),
        "btwizard": (ours(bars, levels), 20_000),
        "btwizard, `account.spread` instead": (ours(bars, spreads), 10_000),
        "btwizard, genetic": (ours(bars, many_keys, method="genetic"), 5_000),
    }
    for kind, pattern in RARE_PATTERNS.items():
        rare = {f"signals.{kind}.patterns": [pattern], "orders.sides": "long"}
        by_period[f"btwizard, `{kind}`, long on one pattern"] = (
            ours(bars, partial(own_settings, kind), kind, **rare),
            5_000,
        )
    by_period |= {
        f"btwizard, `{kind}`": (ours(bars, partial(own_settings, kind), kind), 5_000) for kind in kinds
    }
    return {"Stop and target": by_levels, "An indicator's period": by_period}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?")
    parser.add_argument("symbol", nargs="?", default="USDJPY")
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    bars = bw.load_bars(given.file or market_file("bars/USDJPY_D1.csv"), bw.find_instrument(given.symbol))
    for search, jobs in cases(bars).items():
        trades = {name: job(FEW) for name, (job, _) in jobs.items()}
        sized = {
            (name, size): partial(job, size) for name, (job, many) in jobs.items() for size in (FEW, many)
        }
        taken = side_by_side(sized, clock=time.process_time)
        each = {
            name: (taken[name, many] - taken[name, FEW]) / (many - FEW) for name, (_, many) in jobs.items()
        }
        fastest = min(seconds for name, seconds in each.items() if not name.startswith("btwizard"))
        print_table(
            [
                f"{search}, {len(bars):,} bars",
                "Trades a pass",
                "ms a pass",
                "Times as fast as the fastest peer",
            ],
            (
                [name, f"{trades[name]:,.0f}", f"{each[name] * 1e3:.3f}", f"{fastest / each[name]:.1f}"]
                for name in jobs
            ),
        )


if __name__ == "__main__":
    main()

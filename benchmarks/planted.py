"""How much of a planted edge each learner captures with its defaults, and what the regularisers do.

python -m benchmarks.planted [--series N] [LEARNER ...]
"""

import argparse
import math
from typing import Any

import numpy as np

from benchmarks.timing import print_table
from btwizard.learning.planted import JUDGED_BARS, SIDE_SERIES, Planted, plant
from btwizard.progress import progress
from btwizard.signal.composition import Voter
from btwizard.signal.contract import BAR_FIELDS, Context, History, Scores

# Defaults are tuned on seeds below 100.
FIRST_SEED = 1_000
# Evidence builds up slowly, so each series of noise is nearly a single trial.
NOISE_SEEDS = range(FIRST_SEED, FIRST_SEED + 20)

SERIES: dict[str, dict[str, Any]] = {
    "linear": {"kind": "linear"},
    "lag": {"kind": "lag"},
    "product": {"kind": "product"},
    "flip": {"kind": "flip"},
    "linear, -0.3": {"kind": "linear", "strength": -0.3},
    "linear, 0.15": {"kind": "linear", "strength": 0.15},
    "linear, price 150, moves of 2%": {"kind": "linear", "price": 150, "volatility": 0.02},
    "lag 3, +0.3": {"kind": "lag", "lag": 3, "strength": 0.3},
    "lag 5, price 0.006, moves of 0.02%": {"kind": "lag", "lag": 5, "price": 0.006, "volatility": 0.0002},
    "lag 8, -0.5": {"kind": "lag", "lag": 8, "strength": -0.5},
    "lag 4, after 2,500 bars of noise": {"kind": "lag", "lag": 4, "quiet": 2_500},
    "product, -0.5": {"kind": "product", "strength": -0.5},
    "product of lags 4 and 5": {"kind": "product", "lag": 4},
    "flip at lag 2": {"kind": "flip", "lag": 2},
}
FAINT = {"kind": "linear", "strength": 0.08}
POOL = ("GBPUSD", "AUDUSD", "NZDUSD", "USDCAD", "USDCHF", "EURGBP", "EURCHF")
# Each row's series, and the settings that differ from the defaults.
RESEARCH: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "side, among five useless series": ({"kind": "side"}, {"features": SIDE_SERIES}),
    "side, among five useless built-in features": (
        {"kind": "side"},
        {"features": ("change", "range", "rsi:14", "volatility:20", "ma:20", "x")},
    ),
    "lag 5, +0.3, over 5 bars": ({"kind": "lag", "lag": 5, "strength": 0.3}, {"horizon": 5}),
    "side at lag 5, over 5 bars": ({"kind": "side", "lag": 5}, {"horizon": 5, "features": ("change", "x")}),
    "linear, 0.08, alone": (FAINT, {}),
    "linear, 0.08, eight pairs pooled": (FAINT, {"train_on": POOL}),
    "product, with no patterns": ({"kind": "product"}, {"patterns": False}),
    **{
        f"{kind}, by evidence": ({"kind": kind}, {"scale": "evidence"})
        for kind in ("linear", "lag", "product", "flip")
    },
}
REGULARISERS: list[dict[str, Any]] = [
    {"regulariser": "none"},
    *({"regulariser": "l2", "lambda": strength} for strength in (0.00005, 0.0005, 0.005)),
    {"regulariser": "l2", "l2_norm": "frobenius", "lambda": 0.01},
    *({"regulariser": "l1", "lambda": strength} for strength in (0.0005, 0.005, 0.05)),
    {"regulariser": "elastic_net", "lambda": 0.001},
    {"regulariser": "dropout", "dropout": 0.5},
    {"regulariser": "none", "epochs": 5},
    {"regulariser": "early_stopping", "epochs": 5},
    {"regulariser": "l2", "penalty_gradient": "uniform"},
]


def scored(
    learner: str, recipe: dict[str, Any], seeds: range, **settings: Any
) -> list[tuple[Planted, Scores]]:
    """Each seed has its own series, and its own first weights."""
    planted = [plant(seed=seed, **recipe) for seed in seeds]
    signals = [Voter.from_table(learner, settings).build(Context(seed=seed)) for seed in seeds]
    histories = [
        History(series.bars, series={**series.series, **pool(recipe, seed, settings.get("train_on", ()))})
        for seed, series in zip(seeds, planted, strict=True)
    ]
    return list(zip(planted, type(signals[0]).score_side_by_side(signals, histories), strict=True))


def pool(recipe: dict[str, Any], seed: int, symbols: tuple[str, ...]) -> dict[str, Any]:
    """Other pairs with the same edge and their own noise, which close with the traded one."""
    others = {symbol: plant(seed=100 * seed + n, **recipe).bars for n, symbol in enumerate(symbols)}
    return {
        f"{symbol}/{field}": getattr(bars, field).astype(float)
        for symbol, bars in others.items()
        for field in ("time", *BAR_FIELDS)
    }


def captured(learner: str, seeds: range, recipe: dict[str, Any], settings: dict[str, Any]) -> str:
    runs, horizon = scored(learner, recipe, seeds, **settings), settings.get("horizon", 1)
    shares = [series.captured(scores, horizon=horizon) for series, scores in runs]
    return f"{np.mean(shares):.2f} ({min(shares):.2f})"


def hit_rate(learner: str, seeds: range) -> str:
    rate = np.mean([series.hit_rate(scores) for series, scores in scored(learner, {"kind": "noise"}, seeds)])
    return f"{rate:.3f} (z = {(rate - 0.5) * 2 * math.sqrt(JUDGED_BARS * len(seeds)):+.1f})"


def loud_bars(learner: str, seeds: range, scale: str) -> str:
    runs = scored(learner, {"kind": "noise"}, seeds, scale=scale)
    return f"{np.mean([np.abs(scores.long - scores.short) > 20 for _, scores in runs]):.1%}"


def regulariser_row(settings: dict[str, Any], seeds: range) -> list[str]:
    figures = []
    both = (scored("mlp", {"kind": kind}, seeds, **settings) for kind in ("noise", "linear"))
    for (_, on_noise), (linear, on_linear) in zip(*both, strict=True):
        late = {name: rows[-JUDGED_BARS:].mean() for name, rows in on_linear.diagnostics.items()}
        error = on_noise.diagnostics["loss"][-JUDGED_BARS:].mean()
        figures.append((error, linear.captured(on_linear), late["weight_norm"], late["sparsity"]))
    name = ", ".join(f"{key} = {value}" for key, value in settings.items())
    return [name, *(f"{figure:.3f}" for figure in np.mean(figures, 0))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("learners", nargs="*", default=["mlp", "transformer", "finagent"])
    parser.add_argument("--series", type=int, default=3, help="series of each kind")
    given = parser.parse_args()
    seeds = range(FIRST_SEED, FIRST_SEED + given.series)
    rows = []
    table = {name: (recipe, {}) for name, recipe in SERIES.items()} | RESEARCH
    with progress("Learning", len(table)) as advance:
        for name, row in table.items():
            rows.append([name, *(captured(learner, seeds, *row) for learner in given.learners)])
            advance(1)
        rows.append(["noise: hit rate", *(hit_rate(learner, seeds) for learner in given.learners)])
        for scale in ("rank", "evidence"):
            shares = (loud_bars(learner, NOISE_SEEDS, scale) for learner in given.learners)
            rows.append([f"noise: bars above 20, by {scale}", *shares])
    print(f"Share of the edge captured: the mean (and the worst) of {len(seeds)} series\n")
    print_table(["Series", *given.learners], rows)
    if "mlp" in given.learners:
        print_table(
            ["The mlp with", "Squared error on noise", "Share of `linear`", "Weight norm", "Zeros"],
            [regulariser_row(settings, seeds) for settings in REGULARISERS],
        )


if __name__ == "__main__":
    main()

"""How much of a planted edge each learner captures with its defaults, and what the regularisers do.

python -m benchmarks.planted [--series N] [LEARNER ...]
"""

import argparse
import math
from typing import Any

import numpy as np

from benchmarks.timing import print_table
from btwizard.learning.planted import JUDGED_BARS, Planted, plant
from btwizard.progress import progress
from btwizard.signal.composition import Voter
from btwizard.signal.contract import Context, History, Scores

# Defaults are tuned on seeds below 100.
FIRST_SEED = 1_000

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


def scored(learner: str, series: Planted, seed: int, **settings: Any) -> Scores:
    signal = Voter.from_table(learner, settings).build(Context(seed=seed))
    return signal.score_history(History(series.bars))


def captured(learner: str, recipe: dict[str, Any], seeds: range) -> str:
    planted = {seed: plant(seed=seed, **recipe) for seed in seeds}
    shares = [series.captured(scored(learner, series, seed)) for seed, series in planted.items()]
    return f"{np.mean(shares):.2f} ({min(shares):.2f})"


def hit_rate(learner: str, seeds: range) -> str:
    planted = {seed: plant("noise", seed) for seed in seeds}
    rate = np.mean([series.hit_rate(scored(learner, series, seed)) for seed, series in planted.items()])
    return f"{rate:.3f} (z = {(rate - 0.5) * 2 * math.sqrt(JUDGED_BARS * len(seeds)):+.1f})"


def regulariser_row(settings: dict[str, Any], seeds: range) -> list[str]:
    figures = []
    for seed in seeds:
        noise, linear = plant("noise", seed), plant("linear", seed)
        on_noise, on_linear = (scored("mlp", series, seed, **settings) for series in (noise, linear))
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
    with progress("Learning", len(SERIES)) as advance:
        for name, recipe in SERIES.items():
            rows.append([name, *(captured(learner, recipe, seeds) for learner in given.learners)])
            advance(1)
        rows.append(["noise: hit rate", *(hit_rate(learner, seeds) for learner in given.learners)])
    print(f"Share of the edge captured: the mean (and the worst) of {len(seeds)} series\n")
    print_table(["Series", *given.learners], rows)
    if "mlp" in given.learners:
        print_table(
            ["The mlp with", "Squared error on noise", "Share of `linear`", "Weight norm", "Zeros"],
            [regulariser_row(settings, seeds) for settings in REGULARISERS],
        )


if __name__ == "__main__":
    main()

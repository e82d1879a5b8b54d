"""How often a search's winner passes as skill: on noise, where none should, and on a planted edge.

python -m benchmarks.luck [SEARCHES]
"""

import sys

import numpy as np

import btwizard as bw
from benchmarks.timing import print_table
from btwizard.analysis.deflation import SharpeEstimate
from btwizard.learning.planted import plant
from btwizard.signal.contract import Scores

BARS = 1000
FREE = {"account.spread": 0, "account.swap_markup": 0, "account.interest": "none"}
FREE |= {"orders.stop_level": 0, "orders.take_level": 0}
THRESHOLDS = {"orders.threshold_open": (5, 95, 10), "orders.threshold_close": (5, 95, 10)}
WIDE = {**THRESHOLDS, "signals.Echo.lag": (1, 10, 1), "signals.Echo.invert": None}


class Echo(bw.Signal):
    """Follows the move of `lag` bars ago. A move of 1% scores 100."""

    class Settings(bw.Settings):
        lag: int = bw.setting(1, "Bars ago", ge=1)

    def start(self):
        self.closes = np.zeros(0)

    def update(self, bar):
        self.closes = np.append(self.closes, bar.close)

    def long_condition(self):
        return self._scores().long[-1]

    def short_condition(self):
        return self._scores().short[-1]

    def score_history(self, history):
        self.closes = np.append(self.closes, history.bars.close)
        return self._scores().select(slice(-len(history), None))

    def _scores(self):
        moves = np.append(np.zeros(self.settings.lag), np.diff(np.log(self.closes)))[: len(self.closes)]
        return Scores(np.clip(1e4 * moves, 0, 100), np.clip(-1e4 * moves, 0, 100))


def row(kind, ranges, searches):
    sharpes, plain, deflated, pbos = [], [], [], []
    for seed in range(searches):
        bars = plant(kind, seed, count=BARS).bars
        search = bw.optimize(None, ranges, signals=Echo, data=bars, settings=FREE)
        sharpes.append(search.best.stats["sharpe"])
        plain.append(SharpeEstimate.of(search.best.result.returns.to_numpy()).probability_above(0) > 0.95)
        deflated.append((search.deflated_sharpe or 0) > 0.95)
        pbos.append(search.pbo)
    return [
        *("noise" if kind == "noise" else "planted edge", f"{search.pass_count:,}", searches),
        *(
            f"{np.mean(sharpes):.2f}",
            f"{np.mean(plain):.1%}",
            f"{np.mean(deflated):.1%}",
            f"{np.mean(pbos):.2f}",
        ),
    ]


def main():
    searches = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    print_table(
        ["Prices", "Passes", "Searches", "Winner's Sharpe", "Passed undeflated", "Passed deflated", "PBO"],
        [
            row(kind, ranges, searches if kind == "noise" else max(1, searches // 5))
            for kind in ("noise", "linear")
            for ranges in (THRESHOLDS, WIDE)
        ],
    )


if __name__ == "__main__":
    main()

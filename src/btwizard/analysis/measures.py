"""Figures that the reports and the studies both work out from a run."""

import numpy as np

from btwizard.arrays import Floats
from btwizard.trading.statistics import Statistics

COSTS = ("spread", "swap", "commission", "slippage")


def costs_paid(statistics: Statistics) -> float:
    return float(sum(getattr(statistics, f"{kind}_paid") for kind in COSTS))


def hits(forecasts: Floats, closes: Floats) -> Floats:
    """For each bar, 1 if the last bar's forecast had its change's sign, else 0. NaN if either is flat."""
    called = np.sign(forecasts[:-1] * np.diff(closes))
    return np.append(np.nan, np.where(called == 0, np.nan, (called + 1) / 2))

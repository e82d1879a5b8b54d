"""The probabilistic and deflated Sharpe ratios of Bailey and Lopez de Prado. Ratios here are per period."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from scipy.special import betainc

from btwizard.arrays import Floats

_NORMAL = NormalDist()
_DIRECTIONS = 256
_TRIALS_AT_ONCE = 8192


class SharpeEstimate(NamedTuple):
    """A Sharpe ratio, and the moments of its returns that say how sure it is."""

    sharpe: float
    periods: int
    skewness: float = 0.0
    kurtosis: float = 3.0
    """Raw, not excess: 3 for a normal distribution."""

    @classmethod
    def of(cls, returns: Floats) -> "SharpeEstimate | None":
        # A Series would take another degree of freedom.
        returns = np.asarray(returns)
        if len(returns) < 3 or not returns.std() > 0:
            return None
        scaled = (returns - returns.mean()) / returns.std()
        sharpe = returns.mean() / returns.std(ddof=1)
        return cls(float(sharpe), len(returns), float(np.mean(scaled**3)), float(np.mean(scaled**4)))

    @property
    def scaled_variance(self) -> float:
        """The variance of the estimated ratio, times the periods."""
        return max(1 - self.skewness * self.sharpe + (self.kurtosis - 1) / 4 * self.sharpe**2, 1e-12)

    def probability_above(self, benchmark: float) -> float:
        """The probabilistic Sharpe ratio."""
        return _NORMAL.cdf((self.sharpe - benchmark) * math.sqrt((self.periods - 1) / self.scaled_variance))

    def periods_needed(self, benchmark: float, confidence: float = 0.95) -> float:
        """The minimum track record length: how long such returns must last to beat the benchmark."""
        if self.sharpe <= benchmark:
            return math.inf
        return 1 + self.scaled_variance * (_NORMAL.inv_cdf(confidence) / (self.sharpe - benchmark)) ** 2


def expected_maximum(trials: int) -> float:
    """Of so many independent standard normal values."""
    if trials < 2:
        return 0.0
    near, far = (_NORMAL.inv_cdf(1 - 1 / count) for count in (trials, trials * math.e))
    return (1 - np.euler_gamma) * near + np.euler_gamma * far


def lucky_sharpe(trials: int, variance: float) -> float:
    """What the best of so many trials with no skill is expected to reach."""
    return math.sqrt(variance) * expected_maximum(trials)


def effective_trials(sums: Floats) -> int:
    """How many independent trials would give as much to choose from as these rows of block returns.

    Less its mean, each row is a direction, and chance favours a random one. The more the rows fan out, the
    closer the nearest of them comes to it. The count is that of independent rows which come as close. That
    allows for the few blocks, which make even independent rows look alike.
    """
    count, blocks = sums.shape
    probes = np.random.default_rng(0).standard_normal((_DIRECTIONS, blocks))
    # In opposite pairs, so that a lone direction scores exactly 0.
    probes = _directions(np.concatenate([probes, -probes]))
    nearest = np.full(len(probes), -1.0)
    for first in range(0, count, _TRIALS_AT_ONCE):
        cosines = probes @ _directions(sums[first : first + _TRIALS_AT_ONCE]).T
        nearest = np.maximum(nearest, cosines.max(axis=1))
    edges = np.linspace(-1, 1, 2001)
    # The distribution of the cosine between two random directions, in one dimension fewer than the blocks.
    below = betainc(blocks / 2 - 1, blocks / 2 - 1, (edges + 1) / 2)
    fewest, most = 1, max(count, 1)
    while fewest < most:
        middle = (fewest + most) // 2
        enough = 1 - np.trapezoid(below**middle, edges) >= nearest.mean() - 1e-6
        fewest, most = (fewest, middle) if enough else (middle + 1, most)
    return fewest


def _directions(rows: Floats) -> Floats:
    centred = rows - rows.mean(axis=1, keepdims=True)
    return np.asarray(
        centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-300), np.float32
    )

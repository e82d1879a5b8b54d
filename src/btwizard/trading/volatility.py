"""What earlier bars tell of a bar's path: how straight it was or, between two closes, how far it strayed.

Prices are in ticks. A bar's value depends on that bar and the `MEMORY` before it.
"""

from typing import Any

import numpy as np

from btwizard.arrays import Floats
from btwizard.trading.hashing import mixed, uniform

_LENGTH_SPANS, _MOVE_SPANS, _SCATTER_SPAN, _RANGE_SPAN = (2, 5, 20, 60), (20, 60, 250), 250, 20
MEMORY = max(_LENGTH_SPANS) + _SCATTER_SPAN

# Fitted on simulated Brownian motion, and on hourly EURUSD to 2012 and GBPUSD and EURJPY to June 2017.
_STRAIGHT, _CHOPPY, _CHANCE_SCATTER = 4.6, 3.2, 0.32
# From an unsteady market to a steady one: the share of chance, what jumps add to straightness, and how much
# the shorter way is preferred.
_CHANCE, _JUMPY, _DIRECT = (0.65, 1), (0.18, 0), (5.5, 16)
_USUAL_SCATTER = 0.4
_BROWNIAN_LENGTH = 2.4
"""The mean of twice the range less the body, in deviations."""

FEWEST_MOVES, SHOCK = 5, 8
"""A close is bridged after so many earlier moves, unless its own is over so many deviations."""
# Fitted so that random votes gain nothing by near or far entries, on a Gaussian walk and ten pairs to 2013.
_PRIOR_MOVES, _FREEDOM = 29, 32
_BRIDGE_STEPS = 8


def shape_walks(legs: Any) -> None:
    """Set each leg's `straightness` and `low_first`.

    A bar that is long for its market either had more variance, or went straighter by chance. The steadier
    the earlier bars' lengths were, the more of it is chance.
    """
    lengths = _lengths(legs)
    surprise = np.nan_to_num(np.clip(np.log(lengths / _usual(lengths, _LENGTH_SPANS)), -1.5, 1.5))
    squares, count = _earlier_sums(surprise**2, _SCATTER_SPAN)
    scatter = (squares + 10 * _USUAL_SCATTER**2) / (count + 10)
    _shape(legs, surprise, np.minimum(_CHANCE_SCATTER**2 / scatter, 1))


def usual_ranges(ranges: Floats) -> Any:
    """The mean of the earlier ones, and at least a tick."""
    total, count = _earlier_sums(ranges, _RANGE_SPAN)
    return np.maximum(total / np.maximum(count, 1), 1)


def expected_variances(moves: Floats) -> Floats:
    """Of each move of the close, from those before it. NaN where the move is to be a jump."""
    # Unlike their squares, the moves' sizes are not swollen by jumps, which leave no path.
    variances = np.append(np.nan, np.pi / 2 * _usual(np.abs(moves[1:]), _MOVE_SPANS) ** 2)[: len(moves)]
    variances[: FEWEST_MOVES + 1] = np.nan
    return np.where((variances > 0) & (moves**2 <= SHOCK**2 * variances), variances.round(3), np.nan)


def with_bridges(legs: Any, variances: Floats, seed: int) -> Any:
    """A copy in which each leg that has a variance gets the high and low of a Brownian bridge."""
    rows = np.flatnonzero(variances > 0)
    drawn, legs = legs[rows], legs.copy()
    key, move = (
        mixed(mixed(seed, drawn["time"]), drawn["close"].astype(np.int64)),
        drawn["close"] - drawn["open"],
    )
    draws = (uniform(key, draw) for draw in range(100))
    # The variance is uncertain, and the leg's own move is evidence of it.
    chi_squared = -2 * sum(np.log(next(draws)) for _ in range(_FREEDOM // 2))
    variance = (_PRIOR_MOVES * variances[rows] + move**2) / chi_squared
    step, price = variance / _BRIDGE_STEPS, drawn["open"]
    drawn["high"], drawn["low"] = np.maximum(price, drawn["close"]), np.minimum(price, drawn["close"])
    for left in range(_BRIDGE_STEPS, 0, -1):
        normal = np.sqrt(-2 * np.log(next(draws))) * np.cos(2 * np.pi * next(draws))
        change = (drawn["close"] - price) / left + normal * np.sqrt(step * (left - 1) / left)
        up, down = (np.sqrt(change**2 - 2 * step * np.log(next(draws))) for _ in range(2))
        drawn["high"] = np.maximum(drawn["high"], np.rint(price + (change + up) / 2))
        drawn["low"] = np.minimum(drawn["low"], np.rint(price + (change - down) / 2).clip(1))
        price = price + change
    surprise = np.log(_lengths(drawn) / _BROWNIAN_LENGTH / np.sqrt(variance))
    _shape(drawn, surprise, 1.0)
    legs[rows] = drawn
    return legs


def _lengths(legs: Any) -> Any:
    """The shortest way from the open to the close that takes in both extremes."""
    return 2 * (legs["high"] - legs["low"] + 1) - np.abs(legs["close"] - legs["open"])


def _shape(legs: Any, surprise: Floats, chance: Floats | float) -> None:
    """Rounding hides the last bits, which vary with where the running sums began."""
    excess, span = (
        np.exp(2 * chance * surprise + np.interp(chance, _CHANCE, _JUMPY)),
        legs["high"] - legs["low"] + 1,
    )
    share = (span / _lengths(legs)) ** 2
    square = ((_STRAIGHT * excess) ** 2 - _CHOPPY**2) * share
    # A walk has no form at a straightness of 0, or below -pi.
    size = np.sqrt(np.abs(square)).clip(0.05, np.where(square > 0, 30, 2.8))
    legs["straightness"] = np.copysign(size, square).round(3)
    # Of the two orders of the extremes, the one with the shorter way is the likelier.
    decay = np.minimum(np.interp(chance, _CHANCE, _DIRECT) * excess * share, 30) / span
    low_first, high_first = (
        np.sinh(decay * (legs["high"] - legs[far] + 0.5)) * np.sinh(decay * (legs[near] - legs["low"] + 0.5))
        for far, near in (("open", "close"), ("close", "open"))
    )
    legs["low_first"] = (low_first / (low_first + high_first)).round(4)


def _usual(values: Floats, spans: tuple[int, ...]) -> Any:
    """A mean of the earlier values that favours the latest. NaN for the first."""
    with np.errstate(invalid="ignore"):
        return sum(np.divide(*_earlier_sums(values, span)) for span in spans) / len(spans)


def _earlier_sums(values: Floats, span: int) -> tuple[Floats, Any]:
    """The sum and the count of up to `span` values before each."""
    running, rows = np.append(0, np.cumsum(values)), np.arange(len(values))
    return running[rows] - running[np.maximum(rows - span, 0)], np.minimum(rows, span)

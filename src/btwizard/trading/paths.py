"""The price's path inside a bar, as a list of turning points.

`walk` draws Brownian motion given the open, high, low and close, with the variance unknown. It keeps only
what can change a fill: the new highs and lows in their order, and the deepest pull-back on the way to each.

Brownian motion stopped at a random, exponential time has closed forms for all of these. Its one parameter is
called `decay` here. Averaging over the decay is the same as averaging over the unknown variance.
"""

import math
from collections.abc import MutableSequence, Sequence

from btwizard.trading.records import LOW_FIRST, OHLC, WALK, Leg
from btwizard.trading.rule import rule

Points = MutableSequence[float]

RUNGS = 32
MAX_POINTS = 8 * RUNGS
STRAIGHTNESS = 1.2
"""Bars in which the path matters tend to be the wide ones, which got wide by going straighter than most.

This is the one fitted number. It was chosen on hourly EURUSD for 2007-2012.
"""
_DECAY_STEP, _DECAY_STEPS = 0.5, 32
_MASK = 0xFFFFFFFF


@rule
def draw_path(points: Points, leg: Leg, kind: int, seed: int) -> int:
    """Write the leg's path of this kind, and return its length."""
    if kind == WALK:
        return walk(points, leg, seed)
    low_first = leg.close >= leg.open if kind == OHLC else kind == LOW_FIRST
    points[0], points[3] = leg.open, leg.close
    points[1], points[2] = (leg.low, leg.high) if low_first else (leg.high, leg.low)
    return 4


@rule
def first_touch(path: Sequence[float], start: int, lower: float, upper: float) -> int:
    """The first point from `start` that reaches either level, or the path's length if none does."""
    for point in path[start:]:
        if not lower < point < upper:
            break
        start += 1
    return start


@rule
def walk(points: Points, leg: Leg, seed: int) -> int:
    key = seed
    for part in (leg.time, int(leg.open), int(leg.high), int(leg.low), int(leg.close)):
        key = _scramble(_scramble(key) ^ (part & _MASK))
    # Quotes are rounded, so the true extremes lie up to half a tick beyond them.
    up, down = leg.high - leg.open + 0.5, leg.open - leg.low + 0.5
    span = up + down
    shape = (up / span, (leg.close - leg.low + 0.5) / span)
    total = _weigh_decays(shape, math.inf)[0]
    _, decay, way = _weigh_decays(shape, total * _uniform(key, 0))
    first, second = (up, down) if way > 0 else (down, up)
    draws = (key, STRAIGHTNESS * decay / span, max(1.0, span / RUNGS))

    points[0] = 0.0
    count, reach = _go_to_first_extreme(points, draws, way, first, second)
    count = _climb(points, count, draws, -way, reach, second, -first)
    back = _last_swing(draws, count, second + way * (leg.close - leg.open), span)
    points[count], points[count + 1] = way * (back - second), leg.close - leg.open
    for index in range(count + 2):
        points[index] = min(max(leg.open + round(points[index]), leg.low), leg.high)
    return count + 2


@rule
def _weigh_decays(shape: tuple[float, float], enough: float) -> tuple[float, float, float]:
    """Add up the likelihood of each decay and first extreme (+1: the high), and stop where it is `enough`."""
    steps = math.exp(_DECAY_STEP * shape[0]), math.exp(_DECAY_STEP * shape[1]), math.exp(_DECAY_STEP)
    up, close, whole = math.sqrt(steps[0]), math.sqrt(steps[1]), math.sqrt(steps[2])
    total = decay = 0.0
    for step in range(_DECAY_STEPS):
        decay = (step + 0.5) * _DECAY_STEP
        # Each `x - 1 / x` is twice a sinh.
        scale = decay * decay / (whole - 1 / whole) ** 3
        total += scale * (up - 1 / up) * (close - 1 / close)
        if total >= enough:
            return total, decay, -1.0
        total += scale * (whole / up - up / whole) * (whole / close - close / whole)
        if total >= enough:
            break
        up, close, whole = up * steps[0], close * steps[1], whole * steps[2]
    return total, decay, 1.0


@rule
def _go_to_first_extreme(
    points: Points, draws: tuple[int, float, float], way: float, first: float, second: float
) -> tuple[int, float]:
    """Climb to `first`. Also return how far the pull-backs went the other way."""
    count, height, reach = 1, 0.0, 0.0
    while height < first:
        height, peak, dip = _rung(draws, count, height, first, -second)
        points[count] = way * peak
        if -dip > reach:
            count = _climb(points, count + 1, draws, -way, reach, -dip, -peak)
            reach = -dip
        else:
            points[count + 1] = way * dip
            count += 2
    points[count] = way * first
    return count + 1, reach


@rule
def _climb(
    points: Points,
    count: int,
    draws: tuple[int, float, float],
    way: float,
    height: float,
    top: float,
    floor: float,
) -> int:
    """Go from `height` to `top`, never reaching `floor`. Heights are distances from the open, along `way`."""
    while height < top:
        height, peak, dip = _rung(draws, count, height, top, floor)
        points[count], points[count + 1] = way * peak, way * dip
        count += 2
    points[count] = way * top
    return count + 1


@rule
def _rung(
    draws: tuple[int, float, float], count: int, height: float, top: float, floor: float
) -> tuple[float, float, float]:
    """One step of a climb: the new height, where the deepest pull-back began, and where it ended."""
    key, decay, step = draws
    above = min(height + step, top)
    start, end = _scale(decay, height - floor), _scale(decay, above - floor)
    dip = floor + _distance(decay, end + (start - end) / _uniform(key, 2 * count))
    return above, height + (above - height) * _uniform(key, 2 * count + 1), dip


@rule
def _last_swing(draws: tuple[int, float, float], count: int, close: float, span: float) -> float:
    """How far the price gets from the second extreme before it settles at the distance `close`."""
    key, decay, _ = draws
    near, far = _scale(decay, close), _scale(decay, span)
    return _distance(decay, far + (near - far) * _uniform(key, 2 * count))


@rule
def _scale(decay: float, distance: float) -> float:
    """The measure of distance from a floor under which a walk that avoids the floor is fair."""
    return 1 / math.expm1(2 * decay * distance)


@rule
def _distance(decay: float, scale: float) -> float:
    return math.log1p(1 / scale) / (2 * decay)


@rule
def _uniform(key: int, draw: int) -> float:
    """A uniform number inside 0..1. It is a hash, so that Python and compiled code draw alike."""
    return (_scramble(key + draw * 0x9E3779B9) + 0.5) / (_MASK + 1)


@rule
def _scramble(bits: int) -> int:
    bits &= _MASK
    bits = (bits >> 16 ^ bits) * 0x45D9F3B & _MASK
    bits = (bits >> 16 ^ bits) * 0x45D9F3B & _MASK
    return bits >> 16 ^ bits

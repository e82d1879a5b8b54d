"""The price's path inside a bar, as a list of turning points.

`walk` draws Brownian motion given the open, high, low and close. It keeps only what can change a fill: the
new highs and lows in their order, and the deepest pull-back on the way to each.

Brownian motion whose paths are weighted by `exp(-decay ** 2 * variance / 2)` has closed forms for all of
these. The higher the decay, the straighter the path. One below 0 stands for an imaginary one, which favours
choppy paths. A leg's `straightness` is its decay times its range.
"""

import math
from collections.abc import MutableSequence, Sequence

from btwizard.jit.rule import not_inlined, rule
from btwizard.trading.hashing import mixed, uniform
from btwizard.trading.records import LOW_FIRST, OHLC, WALK, Leg

Points = MutableSequence[float]

RUNGS = 32
MAX_POINTS = 8 * RUNGS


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
@not_inlined
def walk(points: Points, leg: Leg, seed: int) -> int:
    key = seed
    for part in (leg.time, int(leg.open), int(leg.high), int(leg.low), int(leg.close)):
        key = mixed(key, part)
    # Quotes are rounded, so the true extremes lie up to half a tick beyond them.
    up, down = leg.high - leg.open + 0.5, leg.open - leg.low + 0.5
    span = up + down
    way = -1.0 if uniform(key, 0) < leg.low_first else 1.0
    first, second = (up, down) if way > 0 else (down, up)
    draws = (key, leg.straightness / span, max(1.0, span / RUNGS))

    points[0] = 0.0
    count, reach = _go_to_first_extreme(points, draws, way, first, second)
    count = _climb(points, count, draws, -way, reach, second, -first)
    back = _last_swing(draws, count, second + way * (leg.close - leg.open), span)
    points[count], points[count + 1] = way * (back - second), leg.close - leg.open
    for index in range(count + 2):
        points[index] = min(max(leg.open + round(points[index]), leg.low), leg.high)
    return count + 2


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
    dip = floor + _distance(decay, end + (start - end) / uniform(key, 2 * count))
    return above, height + (above - height) * uniform(key, 2 * count + 1), dip


@rule
def _last_swing(draws: tuple[int, float, float], count: int, close: float, span: float) -> float:
    """How far the price gets from the second extreme before it settles at the distance `close`."""
    key, decay, _ = draws
    near, far = _scale(decay, close), _scale(decay, span)
    return _distance(decay, far + (near - far) * uniform(key, 2 * count))


@rule
def _scale(decay: float, distance: float) -> float:
    """The measure of distance from a floor under which a walk that avoids the floor is fair."""
    return 1 / math.expm1(2 * decay * distance) if decay > 0 else 1 / math.tan(-decay * distance)


@rule
def _distance(decay: float, scale: float) -> float:
    return math.log1p(1 / scale) / (2 * decay) if decay > 0 else math.atan2(1.0, scale) / -decay

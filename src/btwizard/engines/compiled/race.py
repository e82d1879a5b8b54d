"""Which of a position's two levels a leg's path touches first."""

import math
from typing import Any, NamedTuple

from btwizard.trading import costs, fills, paths
from btwizard.trading.records import BEST, STOP_LOSS, TAKE_PROFIT, WORST, Leg, Position, PricedBar, Terms
from btwizard.trading.rule import rule


class Walks(NamedTuple):
    """The paths drawn so far, end to end, so that they stay in the processor's cache."""

    places: Any
    """The leg, its start and its stop, at the leg's number modulo the rows, which are a power of two."""
    points: Any
    """The first `MAX_POINTS` are kept for fixed paths."""
    used: Any


class Levels(NamedTuple):
    came: float
    """The way to an entry inside this leg; 0 if there was none."""
    entry: float
    lower: float
    upper: float


@rule
def race(
    terms: Terms, walks: Walks, bar: PricedBar, leg: Leg, number: int, position: Position, levels: Levels
) -> float:
    """+1 for the upper level, -1 for the lower, 0 for neither."""
    points = walks.points
    if terms.intrabar in (WORST, BEST):
        low_first = _first_exit(points, paths.corners(points, leg, True), levels)
        high_first = _first_exit(points, paths.corners(points, leg, False), levels)
        low_gain = _gain(terms, bar, leg, position, low_first, levels)
        high_gain = _gain(terms, bar, leg, position, high_first, levels)
        return high_first if paths.takes_high_first(terms, low_gain, high_gain) else low_first
    place = walks.places[number & (len(walks.places) - 1)]
    if place[0] != number:
        _draw(terms, walks, leg, number, place)
    return _first_exit(points[place[1] :], place[2] - place[1], levels)


@rule
def _draw(terms: Terms, walks: Walks, leg: Leg, number: int, place: Any) -> None:
    if not paths.MAX_POINTS <= walks.used[0] <= len(walks.points) - paths.MAX_POINTS:
        walks.used[0] = paths.MAX_POINTS
        for row in range(len(walks.places)):
            walks.places[row, 0] = -1
    place[0], place[1] = number, walks.used[0]
    walks.used[0] = place[2] = place[1] + paths.draw_path(walks.points[place[1] :], terms, leg)


@rule
def _first_exit(points: Any, length: int, levels: Levels) -> float:
    start = 0
    if levels.came < 0:
        start = paths.first_touch(points, 0, length, levels.entry, math.inf)
    elif levels.came > 0:
        start = paths.first_touch(points, 0, length, -math.inf, levels.entry)
    at = paths.first_touch(points, start, length, levels.lower, levels.upper)
    last = points[min(at, length - 1)]
    return (1.0 if last >= levels.upper else 0.0) - (1.0 if last <= levels.lower else 0.0)


@rule
def _gain(terms: Terms, bar: PricedBar, leg: Leg, position: Position, way: float, levels: Levels) -> float:
    """What the position adds to equity at the leg's close, if it leaves by `way`."""
    if way == 0:
        return costs.open_profit(terms, bar, position, fills.quote(-position.side, leg.close, leg.spread))
    price = fills.quote(-position.side, levels.upper if way > 0 else levels.lower, leg.spread)
    fill = costs.exit_price(terms, bar, position, price, TAKE_PROFIT if way == position.side else STOP_LOSS)
    fee = costs.commission_on(terms, bar, position.lots, fill)
    return costs.open_profit(terms, bar, position, fill) - fee

"""Which of a position's two levels a leg's path touches first."""

import math
from typing import Any, NamedTuple

from btwizard.trading import account, fills, paths
from btwizard.trading.records import BEST, STOP_LOSS, TAKE_PROFIT, WORST, Leg, Period, Position, Terms
from btwizard.trading.rule import rule


class Walks(NamedTuple):
    """The paths drawn so far. A leg's slot is its number modulo the slots, which are a power of two."""

    leg: Any
    length: Any
    points: Any


class Levels(NamedTuple):
    came: float
    """The way to an entry inside this leg; 0 if there was none."""
    entry: float
    lower: float
    upper: float


@rule
def race(
    terms: Terms, walks: Walks, bar: Period, leg: Leg, number: int, position: Position, levels: Levels
) -> int:
    """+1 for the upper level, -1 for the lower, 0 for neither."""
    slot = number & (len(walks.leg) - 1)
    points = walks.points[slot]
    if terms.intrabar in (WORST, BEST):
        low_first = _first_exit(points, paths.corners(points, leg, True), levels)
        high_first = _first_exit(points, paths.corners(points, leg, False), levels)
        low_gain = _gain(terms, bar, leg, position, low_first, levels)
        high_gain = _gain(terms, bar, leg, position, high_first, levels)
        return high_first if paths.takes_high_first(terms, low_gain, high_gain) else low_first
    if walks.leg[slot] != number:
        walks.leg[slot], walks.length[slot] = number, paths.draw_path(points, terms, leg)
    return _first_exit(points, walks.length[slot], levels)


@rule
def _first_exit(points: Any, length: int, levels: Levels) -> int:
    start = 0
    if levels.came < 0:
        start = paths.first_touch(points, 0, length, levels.entry, math.inf)
    elif levels.came > 0:
        start = paths.first_touch(points, 0, length, -math.inf, levels.entry)
    at = paths.first_touch(points, start, length, levels.lower, levels.upper)
    return 0 if at == length else 1 if points[at] >= levels.upper else -1


@rule
def _gain(terms: Terms, bar: Period, leg: Leg, position: Position, way: int, levels: Levels) -> float:
    """What the position adds to equity at the leg's close, if it leaves by `way`."""
    if way == 0:
        return account.open_profit(terms, bar, position, fills.quote(-position.side, leg.close, leg.spread))
    price = fills.quote(-position.side, levels.upper if way > 0 else levels.lower, leg.spread)
    fill = account.exit_price(terms, bar, position, price, TAKE_PROFIT if way == position.side else STOP_LOSS)
    fee = account.commission_on(terms, bar, position.lots, fill)
    return account.open_profit(terms, bar, position, fill) - fee

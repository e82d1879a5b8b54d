"""The paths drawn so far. Passes share them, and end to end they stay in the processor's cache."""

from typing import Any, NamedTuple

import numpy as np

from btwizard.engines.compiled.memory import view
from btwizard.jit.rule import not_inlined, rule
from btwizard.trading.paths import MAX_POINTS, draw_path
from btwizard.trading.records import WALK, Leg

_MOST_WALKS = 2**17


class Walks(NamedTuple):
    places: Any
    """The leg, its start and its stop, at the leg's number modulo the rows, which are a power of two."""
    points: Any
    """The first `MAX_POINTS` are kept for fixed paths."""
    used: Any


def make_walks(legs: int) -> Walks:
    rows = min(1 << legs.bit_length(), _MOST_WALKS)
    return Walks(
        np.full((rows, 3), -1, np.int32), np.empty((rows // 2 + 2) * MAX_POINTS), np.zeros(1, np.int64)
    )


@rule
def path_of(walks: Walks, leg: Leg, number: int, kind: int, seed: int) -> Any:
    if kind != WALK:
        return view(walks.points, 0, draw_path(walks.points, leg, kind, seed))
    place = walks.places[number & (len(walks.places) - 1)]
    if place[0] != number:
        _draw(walks, leg, number, seed, place)
    return view(walks.points, place[1], place[2] - place[1])


@rule
@not_inlined
def _draw(walks: Walks, leg: Leg, number: int, seed: int, place: Any) -> None:
    if not MAX_POINTS <= walks.used[0] <= len(walks.points) - MAX_POINTS:
        walks.used[0] = MAX_POINTS
        for row in range(len(walks.places)):
            walks.places[row, 0] = -1
    place[0], place[1] = number, walks.used[0]
    walks.used[0] = place[2] = place[1] + draw_path(walks.points[place[1] :], leg, WALK, seed)

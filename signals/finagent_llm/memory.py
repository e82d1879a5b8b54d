"""One of the agent's three memories: notes, each with what followed it."""

from collections import deque
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from btwizard.learning.embedding import Embedder

from ..finagent.constants import HORIZONS

CAPACITY = 2_000


@dataclass
class Note:
    bar: int
    text: str
    key: str
    """What it is searched by."""
    level: float
    """The price or the equity when it was made. The model never sees it."""
    followed: list[float] = field(default_factory=list)
    """The level's change in percent, over each of `HORIZONS` that has passed."""


class Memory:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder, self._notes = embedder, deque[Note](maxlen=CAPACITY)
        self._vectors: dict[str, Any] = {}

    def add(self, note: Note) -> None:
        self._notes.append(note)

    def follow(self, bar: int, level: float) -> None:
        """Take in a close."""
        for note in reversed(self._notes):
            if bar - note.bar > HORIZONS[-1]:
                break
            if bar - note.bar in HORIZONS:
                note.followed.append(percent(level / note.level - 1))

    def recall(self, query: str, horizon: int, count: int) -> list[Note]:
        """The nearest of the notes whose outcome over this horizon is known. Of two alike, the later."""
        known = [note for note in reversed(self._notes) if len(note.followed) > HORIZONS.index(horizon)]
        if not known:
            return []
        keys = [query, *(note.key for note in known)]
        new = [key for key in keys if key not in self._vectors]
        self._vectors |= zip(new, self._embedder.vectors(new), strict=True)
        if len(self._vectors) > 2 * CAPACITY:
            self._vectors = {key: self._vectors[key] for key in keys}
        # Whole numbers, so that every machine recalls the same.
        vectors = np.array([self._vectors[key] for key in keys], np.int32)
        return [known[place] for place in np.argsort(-(vectors[1:] @ vectors[0]), kind="stable")[:count]]

    def state(self) -> list[dict[str, Any]]:
        return list(map(asdict, self._notes))

    def restore(self, state: list[dict[str, Any]]) -> None:
        self._notes = deque((Note(**note) for note in state), CAPACITY)


def percent(share: float) -> float:
    return round(100 * float(share), 3) + 0.0

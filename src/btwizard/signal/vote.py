"""The weighted vote."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from btwizard.arrays import Bools, Floats, Times
from btwizard.signal.composition import Composition, Seat
from btwizard.signal.contract import Scores


def term(seat: Seat, long: Any, short: Any) -> Any:
    """One signal's weighted net score, for a bar or an array of bars."""
    return (-seat.weight if seat.invert else seat.weight) * (long - short)


def tally(terms: list[Any]) -> Any:
    """The mean of the terms: the divisor is the count, not the sum of weights.

    It is rounded so that a vote which equals a threshold on paper also does in floating point.
    """
    return np.round(sum(terms) / len(terms), 9) + 0.0


@dataclass(frozen=True, eq=False)
class Votes:
    """A composition's scores, a row a traded bar. Pass it as `signals=` to reuse them over many passes."""

    composition: Composition
    time: Times
    scores: Mapping[str, Scores]
    """By name, for at least the active voters. A group's are its own vote, split by sign."""

    @property
    def vote(self) -> Floats:
        voters = self.composition.active
        terms = [term(v.seat, self.scores[v.name].long, self.scores[v.name].short) for v in voters]
        return np.asarray(tally(terms), float)

    @property
    def veto(self) -> Bools:
        vetoes = (self.scores[voter.name].veto for voter in self.composition.active)
        return np.any(
            [np.zeros(len(self.time), bool), *(veto for veto in vetoes if veto is not None)], axis=0
        )

    def select(self, rows: slice) -> "Votes":
        return Votes(
            self.composition, self.time[rows], {name: s.select(rows) for name, s in self.scores.items()}
        )

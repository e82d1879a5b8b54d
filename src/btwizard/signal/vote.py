"""The weighted vote."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from btwizard.arrays import Bools, Floats, Times
from btwizard.signal.composition import CommonSettings, Composition
from btwizard.signal.contract import SIDES, Answer, Proposal, Scores, Side


def term(common: CommonSettings, long: Any, short: Any) -> Any:
    """One signal's weighted net score, for a bar or an array of bars."""
    return (-common.weight if common.invert else common.weight) * (long - short)


def tally(terms: list[Any]) -> Any:
    """The mean of the terms: the divisor is the count, not the sum of weights.

    It is rounded so that a vote which equals a threshold on paper also does in floating point.
    """
    return np.round(sum(terms) / len(terms), 9) + 0.0


def with_groups(
    composition: Composition, scores: Mapping[str, Scores], prefix: str = ""
) -> dict[str, Scores]:
    """The scores of every active signal and group. A member of a group is named `group.member`."""
    found: dict[str, Scores] = {}
    for voter in composition.active:
        name = prefix + voter.name
        if voter.members is None:
            found[name] = scores[name]
            continue
        members = with_groups(voter.members, scores, f"{name}.")
        vote, veto = _count(voter.members, members, f"{name}.")
        found |= {name: Scores(np.maximum(vote, 0), np.maximum(-vote, 0) + 0.0, veto), **members}
    return found


def _count(composition: Composition, scores: Mapping[str, Scores], prefix: str = "") -> tuple[Floats, Bools]:
    seated = [(voter.common, scores[prefix + voter.name]) for voter in composition.active]
    vote = np.asarray(tally([term(common, own.long, own.short) for common, own in seated]), float)
    veto = np.zeros(len(vote), bool)
    for _, own in seated:
        if own.veto is not None:
            veto |= own.veto
    return vote, veto


@dataclass(frozen=True, eq=False)
class Votes:
    """A composition's scores, a row a traded bar. Pass it as `signals=` to reuse them over many passes."""

    composition: Composition
    time: Times
    scores: Mapping[str, Scores]
    """By name, for at least the active voters. A group's are its own vote, split by sign, and its members'
    are there as `group.member`."""

    @property
    def vote(self) -> Floats:
        return _count(self.composition, self.scores)[0]

    @property
    def veto(self) -> Bools:
        return _count(self.composition, self.scores)[1]

    def select(self, rows: slice) -> "Votes":
        scores = {name: own.select(rows) for name, own in self.scores.items()}
        return Votes(self.composition, self.time[rows], scores)


@dataclass(frozen=True)
class Ballot:
    """The vote on one bar."""

    vote: float
    veto: bool
    answers: Mapping[str, Answer]

    @classmethod
    def of(cls, composition: Composition, answers: Mapping[str, Answer], prefix: str = "") -> "Ballot":
        terms, veto = [], False
        for voter in composition.active:
            if voter.members is None:
                answer = answers[prefix + voter.name]
            else:
                group = cls.of(voter.members, answers, f"{prefix}{voter.name}.")
                answer = Answer(max(group.vote, 0.0), max(-group.vote, 0.0), group.veto)
            terms.append(term(voter.common, float(answer.long), float(answer.short)))
            veto |= answer.veto
        return cls(float(tally(terms)), veto, answers)

    def proposal(self, name: str, side: Side) -> Proposal:
        """The named signal's stop, target and size for an entry on `side`; NaN where it offers none."""
        return self.answers.get(name, Answer()).proposals[SIDES.index(side)] or Proposal()

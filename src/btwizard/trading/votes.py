"""From votes to the cues that decisions read."""

import math

import numpy as np

from btwizard.errors import WizardError
from btwizard.signal.contract import Side
from btwizard.signal.vote import Ballot, Votes
from btwizard.trading.pricing import Records
from btwizard.trading.records import BarVote, layout
from btwizard.trading.settings import Orders


def bar_votes(votes: Votes, orders: Orders) -> Records:
    """A `BarVote` a bar. Only the vote's own side can be entered, so only its proposals are kept."""
    cues = np.empty(len(votes.time), layout(BarVote))
    cues["vote"] = np.where(votes.veto, 0.0, votes.vote)
    rows, sides = np.arange(len(cues)), (cues["vote"] < 0).astype(int)
    for field, (name, key) in enumerate(
        (("stop", "levels_from"), ("take", "levels_from"), ("size", "size_from"))
    ):
        source = getattr(orders, key)
        if source is None:
            cues[name] = np.nan
        elif source not in votes.scores or (proposals := votes.scores[source].proposals) is None:
            raise WizardError(f"orders.{key} = '{source}', but that signal proposes no levels or size.")
        else:
            cues[name] = proposals[rows, sides, field]
    return cues


def bar_vote(ballot: Ballot, orders: Orders) -> BarVote:
    side: Side = "short" if ballot.vote < 0 else "long"
    stop, take, _ = ballot.proposal(orders.levels_from, side) if orders.levels_from else [math.nan] * 3
    size = ballot.proposal(orders.size_from, side).size if orders.size_from else math.nan
    return BarVote(0.0 if ballot.veto else ballot.vote, stop, take, size)

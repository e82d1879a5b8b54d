"""The keys whose values may differ from pass to pass inside one call of the compiled engine.

Thresholds and levels always may. With these too, a new value costs a column of votes or a few numbers, and
not a strategy of its own.
"""

from typing import Any, NamedTuple

import numpy as np

from btwizard.arrays import Floats, Ints
from btwizard.search.axes import Axis, Role
from btwizard.search.space import Space
from btwizard.signal.quick import is_quick
from btwizard.spec.strategy import StrategySpec
from btwizard.trading.pricing import COST_TERMS, Pricer

_SPREAD = "account.spread"


class Swept(NamedTuple):
    """Columns of a space."""

    votes: tuple[int, ...] = ()
    costs: tuple[int, ...] = ()

    @classmethod
    def of(cls, space: Space) -> "Swept":
        columns = range(len(space.axes))
        votes = tuple(c for c in columns if all(_recounts(own, own.axes[c]) for own in space.members))
        return cls(
            votes, () if space.spec.basket else tuple(c for c in columns if _is_cost(space, space.axes[c]))
        )

    def vote_starts(self, points: Ints) -> Ints:
        """The rows at which the votes change, and the first."""
        return run_starts(points[:, self.votes])

    def costs_of(
        self, space: Space, spec: StrategySpec, points: Ints
    ) -> tuple[dict[str, Any], Floats | None]:
        """The `terms` and the `spreads` of `Passes`, for passes that are otherwise priced as `spec` is."""
        if not self.costs:
            return {}, None
        pricer, axes = Pricer(spec.instrument, spec.account, spec.fills, spec.seed), space.axes
        given = {
            axes[c].key.removeprefix("account."): axes[c].values[points[:, c]].astype(float)
            for c in self.costs
        }
        spreads = given.pop("spread", None)
        return pricer.cost_terms(given), None if spreads is None else pricer.cost_ticks(spreads)


def run_starts(places: Ints) -> Ints:
    """The first row, and each that differs from the one before."""
    return np.flatnonzero(np.append(True, (places[1:] != places[:-1]).any(axis=1)))


def own_settings(space: Space, name: str) -> set[int]:
    """The columns of a quick signal's own settings. There are none if its kind or its bars are searched."""
    voter = next(voter for voter in space.spec.signals.voters if voter.name == name)
    if voter.members is not None or not is_quick(voter):
        return set()
    own = space.under(*(f"signals.{name}.{key}" for key in voter.signal_class().Settings.model_fields))
    return set() if (space.under(f"signals.{name}") - own) & space.having(Role.SIGNAL) else own


def _recounts(space: Space, axis: Axis) -> bool:
    if axis.role == Role.VOTE:
        return axis.key.endswith((".weight", ".invert"))
    quick = (own_settings(space, voter.name) for voter in space.spec.signals.voters)
    return axis.role == Role.UNUSED or any(space.axes.index(axis) in columns for columns in quick)


def _is_cost(space: Space, axis: Axis) -> bool:
    # A spread is flat unless the data's own are used.
    is_flat = not (space.spec.account.spread_from_data or space.under("account.spread_from_data"))
    return axis.is_ordered and (
        axis.key in [f"account.{key}" for key in COST_TERMS] or (axis.key == _SPREAD and is_flat)
    )

"""The bars that a strategy names."""

from typing import NamedTuple

from btwizard.errors import WizardError
from btwizard.market.bars import Bars
from btwizard.market.loading import load_bars
from btwizard.spec.strategy import StrategySpec


class MarketData(NamedTuple):
    bars: Bars
    """All of them up to the period's end."""
    first_row: int
    """Where trading starts."""


def load_market(spec: StrategySpec, fewest: int = 2) -> MarketData:
    bars = load_bars(spec.data, spec.instrument, spec.read, since=spec.start, until=spec.end)
    rows = bars.rows_between(spec.start, spec.end)
    period = f"from {spec.start or 'the start'} to {spec.end or 'the end'}"
    if rows.start == rows.stop:
        last = (
            f"the last one before that in {bars.source} is {bars.labels()[-1]}"
            if len(bars)
            else "there are none"
        )
        raise WizardError(f"The period is empty: there are no bars {period}; {last}.")
    if rows.stop - rows.start < fewest:
        raise WizardError(
            f"Too few bars: {rows.stop - rows.start} {period}, and at least {fewest} are needed."
        )
    return MarketData(bars, rows.start)

"""Dated texts and economic releases, each with the time from which it may be read."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from btwizard.arrays import Bools, Floats, Ints, Times
from btwizard.market.instrument import Instrument, plain_symbol
from btwizard.wording import counted

IMPACTS = ("none", "low", "medium", "high")
Texts = NDArray[np.object_]


@dataclass(frozen=True, eq=False, repr=False)
class News:
    """Items in the order in which they became known. Times are in UTC."""

    known: Times
    """The latest at which the item may have come out. It is read only after that."""
    earliest: Times
    """The earliest. It is the same where the stamp has a time of day and a zone."""
    text: Texts
    """A release's is its name."""
    subject: Texts
    """The currencies or symbols that it is about, with spaces between them. Empty: any."""
    is_release: Bools
    impact: Ints
    """A place in `IMPACTS`."""
    surprise: Floats
    """The actual figure less the forecast, or NaN. `read_news` gives it in the release's usual surprises."""

    def __repr__(self) -> str:
        return f"<News: {counted(len(self), 'item')}>"

    def __len__(self) -> int:
        return len(self.known)

    def columns(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def select(self, rows: slice | Bools | Ints) -> Self:
        return replace(self, **{name: values[rows] for name, values in self.columns().items()})

    def about(self, instrument: Instrument) -> Self:
        own = {plain_symbol(instrument.symbol), instrument.base, instrument.quote}
        wanted = {subject: not subject or bool(own & {*subject.split()}) for subject in {*self.subject}}
        return self.select(np.array([wanted[subject] for subject in self.subject], bool))

    def known_before(self, seconds: Any) -> Any:
        """How many items. One that comes out as a bar closes is too late for that bar's order."""
        return np.searchsorted(self.known.astype(float), seconds, "left")

    def weight_within(self, weights: Floats, start: Any, end: Any) -> Any:
        """The sum of the weights of the items that may come out from `start` to before `end`, in seconds.

        It reads the schedule alone, so it may look ahead.
        """
        order = np.argsort(self.earliest, kind="stable")
        begun = np.searchsorted(self.earliest[order].astype(float), end, "left")
        totals = (np.append(0, np.cumsum(values)) for values in (weights[order], weights))
        return next(totals)[begun] - next(totals)[self.known_before(start)]

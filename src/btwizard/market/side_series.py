"""Dated numbers, joined to bars on the time at which each became known."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from btwizard.arrays import Floats, Times
from btwizard.frames import Frame


@dataclass(frozen=True, eq=False)
class DatedSeries:
    """Values, oldest first."""

    dates: Times
    """The `datetime64[D]` that each value is dated."""
    values: Floats
    known: Times
    """The UTC time from which each value may be used."""

    def __len__(self) -> int:
        return len(self.values)

    def at(self, utc_times: Times) -> Floats:
        """The latest value known at each time. NaN before the first."""
        return self._padded()[np.searchsorted(self.known, utc_times, "right")]

    def delayed(self, days: float) -> Self:
        return replace(self, known=self.known + np.timedelta64(round(days * 86_400), "s"))

    def before(self, days: Times) -> Floats:
        """The latest value dated before each day. NaN before the first."""
        return self._padded()[np.searchsorted(self.dates, days.astype("datetime64[D]"), "left")]

    def _padded(self) -> Floats:
        return np.concatenate([[np.nan], self.values])


def read_series(
    path: Path | str | Frame,
    column: str | None = None,
    lag_days: float | None = None,
    tz: str | None = None,
    *,
    published: bool = True,
) -> DatedSeries:
    """A file of dates and values. Each is known `lag_days` after its stamp, or else as its period ends.

    A `published` figure, unlike a market's price, then waits for the slowest usual publication.
    """
    from btwizard.market.reading.series import read_dated_values

    file = path if isinstance(path, Frame) else Path(path)
    return DatedSeries(*read_dated_values(file, column, lag_days, tz, published))

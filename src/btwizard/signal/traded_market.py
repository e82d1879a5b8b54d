"""The traded market, and the other bars and series that signals read beside it."""

from typing import Any, NamedTuple

import numpy as np

from btwizard.arrays import Ints
from btwizard.errors import WizardError
from btwizard.market.bars import Bars
from btwizard.market.instrument import Instrument, find_instrument
from btwizard.market.loading import load_bars, names_a_source
from btwizard.market.source import ReadOptions
from btwizard.signal.composition import CommonSettings
from btwizard.signal.contract import SideSeries


class OtherBars:
    def __init__(self, bars: Bars, same_zone: bool, lag_days: float) -> None:
        """`same_zone`: the user gave them the traded file's time zone."""
        self.bars, self._same_zone = bars, same_zone
        # A lag may hold a close back, but never brings it forward.
        held_back = bars.time + np.timedelta64(round(lag_days * 86_400), "s")
        self._earliest, self._latest = (
            np.maximum.accumulate(np.maximum(closed, held_back) if lag_days else closed)
            for closed in (bars.known_from, bars.known_by)
        )

    def closed(self, traded: Bars) -> Ints:
        """How many have closed, as each traded bar does. Bars of one kind, in one zone, close together."""
        surely = np.searchsorted(self._latest, traded.known_from, "right")
        if not self._same_zone or (self.bars.period, self.bars.close_only) != (
            traded.period,
            traded.close_only,
        ):
            return surely
        ends = (self._earliest, traded.known_from), (self._latest, traded.known_by)
        return np.minimum(*(np.searchsorted(ours, theirs, "right") for ours, theirs in ends))


class TradedMarket(NamedTuple):
    """The traded instrument, and where its bars come from."""

    instrument: Instrument
    data: Any = "ecb"
    reading: ReadOptions | None = None

    @property
    def is_a_source(self) -> bool:
        return isinstance(self.data, str) and names_a_source(self.data)

    def instrument_for(self, common: CommonSettings) -> Instrument:
        if common.symbol is None or common.symbol == self.instrument.symbol:
            return self.instrument
        found = find_instrument(common.symbol)
        return self.instrument if found.symbol == self.instrument.symbol else found

    def read_by(self, common: CommonSettings) -> "TradedMarket":
        """The market whose bars a signal reads. It is this one unless the signal names another."""
        instrument = self.instrument_for(common)
        if common.data is not None and not (isinstance(self.data, str) and common.data == self.data):
            # The strategy's time zone belongs to its own file, and could date these bars too early.
            return TradedMarket(instrument, common.data, ReadOptions(tz=common.tz))
        if instrument is self.instrument:
            return self
        if not self.is_a_source:
            raise WizardError(
                f"it reads {instrument.symbol}, but the strategy's data is {self.instrument.symbol}'s. "
                "Give the signal its own `data`."
            )
        return self._replace(instrument=instrument)

    def market_of(self, series: SideSeries) -> "TradedMarket":
        """Where the bars of a series with a symbol come from."""
        instrument = find_instrument(str(series.symbol))
        if series.path is None and not series.source and self.is_a_source:
            return self._replace(instrument=instrument)
        return TradedMarket(instrument, series.path or series.source or "ecb", ReadOptions(tz=series.tz))

    def bars_of(self, other: "TradedMarket", lag_days: float | None = None) -> OtherBars:
        ours, theirs = ((market.reading or ReadOptions()).tz for market in (self, other))
        same_zone = ours is not None and ours.lower() == str(theirs).lower()
        return OtherBars(load_bars(other.data, other.instrument, other.reading), same_zone, lag_days or 0)

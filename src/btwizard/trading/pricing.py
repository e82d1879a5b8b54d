"""Bars made ready for trading: whole ticks, spreads, swaps and rates, in the form that both engines read."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from btwizard.arrays import Floats, Ints, Times
from btwizard.errors import WizardError
from btwizard.market.bars import DAY, Bars, end_to_end
from btwizard.market.instrument import Instrument
from btwizard.market.next_bar import following
from btwizard.market.source import ReadOptions
from btwizard.trading.records import PATH_RULES, Leg, PricedBar, Terms, layout
from btwizard.trading.settings import Account, Fills

Records = NDArray[Any]
YEAR = 365.25 * DAY
MISSED_RANGE = 0.03
"""Yahoo's ranges leave out touches that then turned back. This share of the range makes up for them."""


@dataclass(frozen=True, eq=False)
class PricedBars:
    terms: Terms
    periods: Records
    """A `PricedBar` a bar."""
    legs: Records

    def __len__(self) -> int:
        return len(self.periods)

    @property
    def fine_bars(self) -> int:
        """How many bars are made of finer ones."""
        first, stop = self.periods["first_leg"], self.periods["stop_leg"]
        return int(np.sum(self.legs["time"][first] != self.legs["time"][stop - 1]))

    def select(self, rows: slice) -> "PricedBars":
        return PricedBars(self.terms, self.periods[rows], self.legs)

    @property
    def bars_per_year(self) -> float:
        return bars_per_year(
            self.periods["time"].astype("datetime64[s]"), np.timedelta64(self.terms.period, "s")
        )


def usual_bars_per_year(period: np.timedelta64) -> float:
    """For a market that trades round the clock on weekdays."""
    return float(YEAR / period * (5 / 7 if period <= DAY else 1))


def bars_per_year(times: Times, period: np.timedelta64) -> float:
    """Counted from the bars, unless they span so little that where the weekends fall would matter."""
    span = times[-1] - times[0]
    return float((len(times) - 1) * (YEAR / span)) if span >= 90 * DAY else usual_bars_per_year(period)


class Venue:
    """Where one instrument is traded: its contract, the account's terms, and the fill rule."""

    def __init__(
        self,
        instrument: Instrument,
        account: Account,
        fills: Fills,
        seed: int = 0,
        reading: ReadOptions | None = None,
    ) -> None:
        # Imported here because it brings in pandas, which listing the plug-ins doesn't need.
        from btwizard.trading.rates import Rates

        self.instrument, self.account, self.fills = instrument, account, fills
        self._seed = seed if fills.path_seed is None else fills.path_seed
        self._reading = reading or ReadOptions()
        self._rates = Rates(instrument, account)

    def terms(self, period: np.timedelta64) -> Terms:
        instrument, account = self.instrument, self.account
        return Terms(
            tick=instrument.tick,
            pip=float(instrument.ticks_per_pip),
            period=int(period / np.timedelta64(1, "s")),
            inverse=self._rates.inverse,
            deposit=account.deposit,
            margin_share=1 / account.leverage,
            stop_out=account.stop_out / 100,
            commission=account.commission,
            commission_share=account.commission_percent / 100,
            slippage=self._cost_ticks(account.slippage),
            stop_distance=self._cost_ticks(instrument.stop_distance),
            min_lots=instrument.min_lots,
            lot_step=instrument.lot_step,
            max_lots=instrument.max_lots,
            intrabar=PATH_RULES.index(self.fills.intrabar),
            path_seed=self._seed,
        )

    def tape(self, bars: Bars) -> PricedBars:
        pieces, first_piece = self._pieces(bars)
        legs, leg_starts = self._legs(pieces)
        first_legs = leg_starts[first_piece]
        if not bars.close_only and self.account.spread is None:
            new_day = np.append(True, bars.trading_day[1:] != bars.trading_day[:-1])
            at = first_legs[new_day]
            legs["open_spread"][at] = np.maximum(
                legs["spread"][at], self._cost_ticks(self.instrument.rollover_spread or 0)
            )
        periods = np.zeros(len(bars), layout(PricedBar))
        periods["time"], periods["next_time"] = (
            bars.time.astype(np.int64),
            following(bars).time.astype(np.int64),
        )
        periods["first_leg"], periods["stop_leg"] = first_legs, np.append(first_legs[1:], len(legs))
        periods["close"], periods["spread"] = self.ticks(bars.close), legs["spread"][periods["stop_leg"] - 1]
        periods["worth"] = self._rates.worth(bars)
        periods["long_swap"], periods["short_swap"] = self._rates.swaps(
            bars, periods["close"], periods["worth"]
        )
        if bars.short_ranges:
            daily_ranges = (bars.high - bars.low) / np.sqrt(bars.period / DAY)
            periods["overshoot"] = self.ticks(MISSED_RANGE * daily_ranges)
        return PricedBars(self.terms(bars.period), periods, legs)

    def ticks(self, prices: Floats) -> Floats:
        return np.rint(prices * 10.0**self.instrument.digits)

    def _cost_ticks(self, pips: float) -> float:
        """A part of a tick is charged as a whole one."""
        return float(np.ceil(round(pips * self.instrument.ticks_per_pip, 6)))

    def _pieces(self, bars: Bars) -> tuple[Bars, Ints]:
        """The finest bars that there are, and the first of them in each of `bars`."""
        if self.fills.fine_data is None:
            return bars, np.arange(len(bars))
        from btwizard.market.fine_bars import fine_rows

        fine = self._fine_bars
        start, stop = fine_rows(bars, fine, self.instrument.tick)
        # A bar that the finer ones don't cover stands for itself.
        start = np.where(stop > start, start, len(fine) + np.arange(len(bars)))
        counts = np.maximum(stop - start, 1)
        first_piece = np.cumsum(counts) - counts
        both = end_to_end([fine, bars])
        return both.select(np.repeat(start - first_piece, counts) + np.arange(counts.sum())), first_piece

    @cached_property
    def _fine_bars(self) -> Bars:
        from btwizard.market.loading import load_bars

        assert self.fills.fine_data is not None
        return load_bars(
            self.fills.fine_data, self.instrument, self._reading.model_copy(update={"timeframe": None})
        )

    def _legs(self, bars: Bars) -> tuple[Records, Ints]:
        """A leg a bar, and a second, flat one where the bar jumps to its close."""
        jumps = ~np.isnan(bars.jump_from)
        starts = np.arange(len(bars)) + np.cumsum(jumps) - jumps
        own = np.zeros(len(bars), layout(Leg))
        own["time"], own["open"] = bars.time.astype(np.int64), self.ticks(bars.open)
        own["close"] = self.ticks(np.where(jumps, bars.jump_from, bars.close))
        for name, outer, way in (("high", np.maximum, 1), ("low", np.minimum, -1)):
            jumps_out = way * (bars.close - bars.jump_from) > 0
            own[name] = np.where(jumps_out, outer(own["open"], own["close"]), self.ticks(getattr(bars, name)))
        own["spread"] = own["open_spread"] = self._spreads(bars)
        legs = np.repeat(own, 1 + jumps)
        for name in ("open", "high", "low", "close"):
            legs[name][starts[jumps] + 1] = self.ticks(bars.close[jumps])
        return legs, starts

    def _spreads(self, bars: Bars) -> Floats:
        account = self.account
        usual = self._cost_ticks(self.instrument.spread if account.spread is None else account.spread)
        if not account.spread_from_data:
            return np.full(len(bars), usual)
        own = self.ticks(bars.spread)
        if not (own > 0).any():
            raise WizardError(
                f"account.spread_from_data is on, but {bars.source} gives no spreads in this period."
            )
        return np.where(own > 0, own, usual)

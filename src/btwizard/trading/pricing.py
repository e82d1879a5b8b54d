"""Bars made ready for trading: whole ticks, spreads, swaps and rates, in the form that both engines read."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from btwizard.arrays import Floats, Ints, Times
from btwizard.errors import WizardError
from btwizard.market.bars import DAY, Bars, end_to_end
from btwizard.market.instrument import Instrument
from btwizard.market.next_bar import following
from btwizard.trading.records import PATH_RULES, Leg, PricedBar, Terms, layout
from btwizard.trading.settings import Account, Fills

Records = NDArray[Any]
YEAR = 365.25 * DAY
SWAP_YEAR = 360
MISSED_RANGE = 0.03
"""Yahoo's ranges leave out touches that then turned back. This share of the range makes up for them."""


@dataclass(frozen=True, eq=False)
class PricedBars:
    terms: Terms
    bars: Records
    """A `PricedBar` a bar."""
    legs: Records

    def __len__(self) -> int:
        return len(self.bars)

    @property
    def fine_bars(self) -> int:
        """How many bars are made of finer ones."""
        first, stop = self.bars["first_leg"], self.bars["stop_leg"]
        return int(np.sum(self.legs["time"][first] != self.legs["time"][stop - 1]))

    def select(self, rows: slice) -> "PricedBars":
        return PricedBars(self.terms, self.bars[rows], self.legs)

    @property
    def bars_per_year(self) -> float:
        return bars_per_year(
            self.bars["time"].astype("datetime64[s]"), np.timedelta64(self.terms.period, "s")
        )


def usual_bars_per_year(period: np.timedelta64) -> float:
    """For a market that trades round the clock on weekdays."""
    return float(YEAR / period * (5 / 7 if period <= DAY else 1))


def bars_per_year(times: Times, period: np.timedelta64) -> float:
    """Counted from the bars, unless they span so little that where the weekends fall would matter."""
    span = times[-1] - times[0]
    return float((len(times) - 1) * (YEAR / span)) if span >= 90 * DAY else usual_bars_per_year(period)


@dataclass(frozen=True)
class Pricer:
    """One instrument's contract, the account's terms, and the fill rule."""

    instrument: Instrument
    account: Account
    fills: Fills
    seed: int

    def terms(self, period: np.timedelta64) -> Terms:
        instrument, account = self.instrument, self.account
        return Terms(
            tick=instrument.tick,
            pip=float(instrument.ticks_per_pip),
            period=int(period / np.timedelta64(1, "s")),
            inverse=account.currency == instrument.base,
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
            path_seed=self.seed if self.fills.path_seed is None else self.fills.path_seed,
        )

    def price(self, bars: Bars, conversion: Floats, interest: Floats, fine: Bars | None) -> PricedBars:
        """By bar, `conversion` is the quote currency's worth, and `interest` what a long earns after it."""
        terms = self.terms(bars.period)
        pieces, first_piece = self._pieces(bars, fine)
        legs, leg_starts = self._legs(pieces)
        first_legs = leg_starts[first_piece]
        if not bars.close_only and self.account.spread is None:
            new_day = np.append(True, bars.trading_day[1:] != bars.trading_day[:-1])
            at = first_legs[new_day]
            legs["open_spread"][at] = np.maximum(
                legs["spread"][at], self._cost_ticks(self.instrument.rollover_spread or 0)
            )
        priced = np.zeros(len(bars), layout(PricedBar))
        priced["time"] = bars.time.astype(np.int64)
        priced["next_time"] = following(bars).time.astype(np.int64)
        priced["first_leg"], priced["stop_leg"] = first_legs, np.append(first_legs[1:], len(legs))
        priced["close"], priced["spread"] = self.ticks(bars.close), legs["spread"][priced["stop_leg"] - 1]
        size, digits = self.instrument.contract_size, self.instrument.digits
        priced["worth"] = size if terms.inverse else conversion * size / 10**digits
        tick_values = priced["worth"] / priced["close"] if terms.inverse else priced["worth"]
        priced["long_swap"][1:], priced["short_swap"][1:] = self._swaps(
            bars.trading_day, priced["close"][:-1], tick_values[:-1], interest
        )
        if bars.short_ranges:
            daily_ranges = (bars.high - bars.low) / np.sqrt(bars.period / DAY)
            priced["overshoot"] = self.ticks(MISSED_RANGE * daily_ranges)
        return PricedBars(terms, priced, legs)

    def _swaps(
        self, days: Times, closes: Floats, tick_values: Floats, interest: Floats
    ) -> tuple[Floats, Floats]:
        """What a long and a short lot pay between each bar and the next."""
        account, triple = self.account, self.account.triple_swap_day.title()
        nights = np.busday_count(days[:-1], days[1:]) + 2 * np.busday_count(days[:-1], days[1:], triple)
        if account.swap_long is not None and account.swap_short is not None:
            return nights * (-account.swap_long * tick_values), nights * (-account.swap_short * tick_values)
        one_percent = closes * tick_values / 100 / SWAP_YEAR
        long, short = account.swap_markup - interest, account.swap_markup + interest
        return nights * (long * one_percent), nights * (short * one_percent)

    def ticks(self, prices: Floats) -> Floats:
        return np.rint(prices * 10.0**self.instrument.digits)

    def _cost_ticks(self, pips: float) -> float:
        """A part of a tick is charged as a whole one."""
        return float(np.ceil(round(pips * self.instrument.ticks_per_pip, 6)))

    def _pieces(self, bars: Bars, fine: Bars | None) -> tuple[Bars, Ints]:
        """The finest bars that there are, and the first of them in each of `bars`."""
        if fine is None:
            return bars, np.arange(len(bars))
        from btwizard.market.fine_bars import fine_rows

        start, stop = fine_rows(bars, fine, self.instrument.tick)
        # A bar that the finer ones don't cover stands for itself.
        start = np.where(stop > start, start, len(fine) + np.arange(len(bars)))
        counts = np.maximum(stop - start, 1)
        first_piece = np.cumsum(counts) - counts
        both = end_to_end([fine, bars])
        return both.select(np.repeat(start - first_piece, counts) + np.arange(counts.sum())), first_piece

    def _legs(self, bars: Bars) -> tuple[Records, Ints]:
        """A leg a bar, and a second, flat one where the bar jumps to its close."""
        jumps = ~np.isnan(bars.jump_from)
        starts = np.arange(len(bars)) + np.cumsum(jumps) - jumps
        moves = np.zeros(len(bars), layout(Leg))
        moves["time"], moves["open"] = bars.time.astype(np.int64), self.ticks(bars.open)
        moves["close"] = self.ticks(np.where(jumps, bars.jump_from, bars.close))
        for name, outer, way in (("high", np.maximum, 1), ("low", np.minimum, -1)):
            jumps_out = way * (bars.close - bars.jump_from) > 0
            moves[name] = np.where(
                jumps_out, outer(moves["open"], moves["close"]), self.ticks(getattr(bars, name))
            )
        moves["spread"] = moves["open_spread"] = self._spreads(bars)
        legs = np.repeat(moves, 1 + jumps)
        for name in ("open", "high", "low", "close"):
            legs[name][starts[jumps] + 1] = self.ticks(bars.close[jumps])
        return legs, starts

    def _spreads(self, bars: Bars) -> Floats:
        account = self.account
        usual = self._cost_ticks(self.instrument.spread if account.spread is None else account.spread)
        if not account.spread_from_data:
            return np.full(len(bars), usual)
        given = self.ticks(bars.spread)
        if not (given > 0).any():
            raise WizardError(
                f"account.spread_from_data is on, but {bars.source} gives no spreads in this period."
            )
        return np.where(given > 0, given, usual)

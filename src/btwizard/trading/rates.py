"""The dated rates behind an account: currency conversion and swap."""

from functools import cached_property
from pathlib import Path

import numpy as np

from btwizard.arrays import Floats, Times
from btwizard.errors import WizardError
from btwizard.market.bars import Bars
from btwizard.market.instrument import Instrument
from btwizard.market.loading import fixing_rates
from btwizard.market.side_series import DatedSeries, read_series
from btwizard.trading.settings import Account

OLDEST_RATE = np.timedelta64(62, "D")
SWAP_YEAR = 360
_GIVE_RATES = "Give rates with account.conversion and account.conversion_pair"


class Rates:
    """Reads each file once."""

    def __init__(self, instrument: Instrument, account: Account) -> None:
        self._instrument, self._account = instrument, account
        self._interest_files: dict[Path, DatedSeries] = {}
        self.inverse = account.currency == instrument.base
        if instrument.base and (account.base_rates is None) != (account.quote_rates is None):
            raise WizardError("A pair's swap needs both account.base_rates and account.quote_rates.")

    def worth(self, bars: Bars) -> Floats:
        """`PricedBar.worth` for each bar."""
        instrument = self._instrument
        if self.inverse:
            return np.full(len(bars), instrument.contract_size)
        rate = (
            1.0 if self._account.currency == instrument.quote else self._conversion_before(bars.trading_day)
        )
        return np.full(len(bars), rate * instrument.contract_size / 10**instrument.digits)

    def swaps(self, bars: Bars, closes: Floats, worth: Floats) -> tuple[Floats, Floats]:
        """What a long and a short lot pay before each bar, valued at the previous one's close, in ticks."""
        account, days = self._account, bars.trading_day
        triple = account.triple_swap_day.title()
        nights = np.busday_count(days[:-1], days[1:]) + 2 * np.busday_count(days[:-1], days[1:], triple)
        tick_value = (worth / closes if self.inverse else worth)[:-1]
        if account.swap_long is not None and account.swap_short is not None:
            long, short = -account.swap_long * tick_value, -account.swap_short * tick_value
        else:
            known = bars.known_from[:-1]
            earned = self._interest("base_rates", known) - self._interest("quote_rates", known)
            one_percent = closes[:-1] * tick_value / 100 / SWAP_YEAR
            long, short = (
                (account.swap_markup - earned) * one_percent,
                (account.swap_markup + earned) * one_percent,
            )
        return np.append(0.0, nights * long), np.append(0.0, nights * short)

    def _interest(self, key: str, times: Times) -> Floats:
        path = getattr(self._account, key)
        if path is None:
            return np.zeros(len(times))
        if path not in self._interest_files:
            self._interest_files[path] = read_series(path)
        series = self._interest_files[path]
        rates = series.at(times)
        if np.isnan(rates).any():
            first = series.known[0].astype("datetime64[D]")
            raise WizardError(
                f"account.{key} has no rate known before {first}. Trade from later, with --from."
            )
        return rates

    def _conversion_before(self, days: Times) -> Floats:
        series, upside_down = self._conversion
        rates = series.before(days)
        ages = days - series.dates[np.searchsorted(series.dates, days) - 1]
        if (unusable := ~(rates > 0) | (ages > OLDEST_RATE)).any():
            source = self._account.conversion or "The ECB"
            raise WizardError(
                f"{source} has no rate from {self._instrument.quote} to {self._account.currency} in the"
                f" two months before {days[unusable][0]}; its rates run from {series.dates[0]} to"
                f" {series.dates[-1]}. {_GIVE_RATES}, or narrow the period with --from and --to."
            )
        return 1 / rates if upside_down else rates

    @cached_property
    def _conversion(self) -> tuple[DatedSeries, bool]:
        quote, currency = self._instrument.quote, self._account.currency
        if self._account.conversion is None:
            try:
                return fixing_rates(quote, currency), False
            except WizardError as error:
                raise WizardError(
                    f"Profit in {quote} can't be converted to account.currency = '{currency}'."
                    f" {error} {_GIVE_RATES}."
                ) from None
        pair = (self._account.conversion_pair or "").upper().replace("/", "")
        if pair not in (quote + currency, currency + quote):
            raise WizardError(
                f"Say which way round {self._account.conversion} is quoted:"
                f" account.conversion_pair is either {quote + currency} or {currency + quote}."
            )
        return read_series(self._account.conversion), pair == currency + quote

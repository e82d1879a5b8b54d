"""Where a strategy trades. It reads the files that `[account]` and `[fills]` name, each once."""

from functools import cached_property
from pathlib import Path

import numpy as np

from btwizard.arrays import Floats, Times
from btwizard.errors import WizardError
from btwizard.market.bars import Bars
from btwizard.market.instrument import Instrument
from btwizard.market.loading import fixing_rates, load_bars
from btwizard.market.side_series import DatedSeries, read_series
from btwizard.market.source import ReadOptions
from btwizard.trading.pricing import PricedBars, Pricer
from btwizard.trading.settings import Account, Fills

OLDEST_RATE = np.timedelta64(62, "D")
_GIVE_RATES = "Give rates with account.conversion and account.conversion_pair"


class Venue:
    def __init__(
        self,
        instrument: Instrument,
        account: Account,
        fills: Fills,
        seed: int = 0,
        reading: ReadOptions | None = None,
    ) -> None:
        if instrument.base and (account.base_rates is None) != (account.quote_rates is None):
            raise WizardError("A pair's swap needs both account.base_rates and account.quote_rates.")
        self.instrument, self.account = instrument, account
        self.pricer = Pricer(instrument, account, fills, seed)
        self._reading = reading or ReadOptions()
        self._interest_files: dict[Path, DatedSeries] = {}

    def price(self, bars: Bars) -> PricedBars:
        fine, known = self._fine_bars, bars.known_from[:-1]
        converts = self.account.currency not in (self.instrument.base, self.instrument.quote)
        conversion = self._conversion_before(bars.trading_day) if converts else np.ones(len(bars))
        earned = self._interest("base_rates", known) - self._interest("quote_rates", known)
        return self.pricer.price(bars, conversion, earned, fine)

    @cached_property
    def _fine_bars(self) -> Bars | None:
        path = self.pricer.fills.fine_data
        return (
            load_bars(path, self.instrument, self._reading.model_copy(update={"timeframe": None}))
            if path
            else None
        )

    def _interest(self, key: str, times: Times) -> Floats:
        path = getattr(self.account, key)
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
            source = self.account.conversion or "The ECB"
            raise WizardError(
                f"{source} has no rate from {self.instrument.quote} to {self.account.currency} in the"
                f" two months before {days[unusable][0]}; its rates run from {series.dates[0]} to"
                f" {series.dates[-1]}. {_GIVE_RATES}, or narrow the period with --from and --to."
            )
        return 1 / rates if upside_down else rates

    @cached_property
    def _conversion(self) -> tuple[DatedSeries, bool]:
        quote, currency = self.instrument.quote, self.account.currency
        if self.account.conversion is None:
            try:
                return fixing_rates(quote, currency), False
            except WizardError as error:
                raise WizardError(
                    f"Profit in {quote} can't be converted to account.currency = '{currency}'."
                    f" {error} {_GIVE_RATES}."
                ) from None
        pair = (self.account.conversion_pair or "").upper().replace("/", "")
        if pair not in (quote + currency, currency + quote):
            raise WizardError(
                f"Say which way round {self.account.conversion} is quoted:"
                f" account.conversion_pair is either {quote + currency} or {currency + quote}."
            )
        return read_series(self.account.conversion), pair == currency + quote

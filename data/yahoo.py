"""Yahoo Finance's daily and hourly bars, through a cache on disk."""

from datetime import date

import numpy as np

from btwizard import Instrument, Quotes, Request, Source, WizardError
from btwizard.errors import print_notes
from btwizard.market.instrument import is_currency
from btwizard.market.timeframes import DAY, MINUTE, period_of
from btwizard.market.zones import HOUR, dates_of, find_zone

from . import yahoo_download
from .yahoo_cache import YahooRows, open_cache

# Yahoo keeps 730 days of hourly bars, and refuses a request that reaches a moment further.
_HOURLY_REACH = 729 * DAY
_FRESH_FOR = 15 * MINUTE


class YahooSource(Source):
    """Daily bars, or hourly ones when the time frame is under a day. Only missing dates are downloaded."""

    def read(self, request: Request) -> Quotes:
        ticker, interval = ticker_of(request.instrument), _interval(request.options.timeframe)
        history = _up_to_date(ticker, interval, request)
        utc = history.time
        clock = find_zone(history.zone).from_utc(utc)
        daily = interval == "1d"
        prices = history.values[:4].copy()
        # Of the latest row, which may be unfinished, the open is what matters.
        prices[:, -1] = np.nan_to_num(prices[:, -1], nan=prices[0, -1])
        return Quotes(
            f"Yahoo Finance {ticker}",
            dates_of(clock).astype("datetime64[s]") if daily else clock,
            prices,
            None if daily else utc,
            history.zone,
            np.nan_to_num(history.values[4]),
            as_of=history.fetched,
            from_yahoo=True,
            notes=(f"downloaded: {history.fetched} UTC",),
        )


def ticker_of(instrument: Instrument) -> str:
    if is_currency(instrument.base) and is_currency(instrument.quote):
        return f"{instrument.base.replace('USD', '')}{instrument.quote}=X"
    return instrument.symbol.upper()


def _interval(timeframe: str | None) -> str:
    period = period_of(timeframe or "D1")
    if period % HOUR:
        raise WizardError(
            f"Yahoo keeps minute bars for a few weeks, too few for a test, so {timeframe} is not offered."
            " Ask for H1 or coarser, or give a file of minute bars."
        )
    return "1h" if period < DAY else "1d"


def _up_to_date(ticker: str, interval: str, request: Request) -> YahooRows:
    """The cached history, first brought up to date if the request needs later bars."""
    now = yahoo_download.utc_now()
    earliest = now - _HOURLY_REACH if interval == "1h" else np.datetime64("1970-01-02", "s")
    with open_cache(ticker, interval) as cache:
        held = cache.load()
        if interval == "1h":
            _refuse_beyond_reach(request, earliest if held is None else min(earliest, held.time[0]))
        if held is not None and (now - held.fetched < _FRESH_FOR or _covers(held, request.until)):
            return held
        # The last two rows are fetched again: one or both may have been unfinished.
        start = earliest if held is None else max(earliest, held.time[-2:][0])
        try:
            new = yahoo_download.download(ticker, interval, start)
            if held is not None and held.scale_of(new) != 1:
                # After a split, Yahoo rescales the whole history.
                new = yahoo_download.download(ticker, interval, earliest)
        except WizardError as error:
            if held is None:
                raise
            last = held.fetched.astype("datetime64[D]")
            if request.until is not None and np.datetime64(request.until) >= last:
                raise WizardError(
                    f"{error} The cache has the dates before {last}; they work offline."
                ) from None
            if request.current:
                raise
            print_notes(f"{error} Using the bars that were cached on {last}.")
            return held
        merged = new if held is None else held.updated(new)
        try:
            cache.save(merged)
        except WizardError as error:
            # Filling the cache is what `data fetch` is for. To a run it is only a convenience.
            if request.current:
                raise
            print_notes(f"the download is not kept. {error}")
        return merged


def _covers(held: YahooRows, until: date | None) -> bool:
    """Whether there is a bar after `until`: its open is the close of the bar before."""
    last = dates_of(find_zone(held.zone).from_utc(held.time[-1:]))[0]
    return until is not None and bool(last > np.datetime64(until))


def _refuse_beyond_reach(request: Request, earliest: np.datetime64) -> None:
    asked = request.since or request.until
    if asked is not None and np.datetime64(asked) < (first := earliest.astype("datetime64[D]")):
        raise WizardError(
            f"Yahoo's hourly bars reach back 730 days, so they start on {first}, after {asked}."
            " Ask for later dates or for daily bars, or give a file of hourly bars."
        )

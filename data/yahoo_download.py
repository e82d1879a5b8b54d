"""One download through yfinance, with each way of failing told apart."""

from datetime import UTC
from time import sleep, time
from typing import Any

import numpy as np

from btwizard import WizardError
from btwizard.progress import progress

from .yahoo_cache import YahooRows

PAUSES = (1, 2, 4)
"""Seconds before each further try."""

_FIELDS = ["Open", "High", "Low", "Close", "Volume"]


class _TransientError(Exception):
    """A failure that another try may not meet. Its text is the message for when all tries fail."""


def utc_now() -> np.datetime64:
    return np.datetime64(int(time()), "s")


def download(ticker: str, interval: str, start: np.datetime64) -> YahooRows:
    """The rows from `start`, a UTC time, to now. There is at least one."""
    pauses = iter(PAUSES)
    with progress(f"Downloading {ticker}"):
        while True:
            try:
                return _try_once(ticker, interval, start)
            except _TransientError as fault:
                if (pause := next(pauses, None)) is None:
                    raise WizardError(f"{fault} (tried {len(PAUSES) + 1} times).") from None
                sleep(pause)


def _try_once(ticker: str, interval: str, start: np.datetime64) -> YahooRows:
    import yfinance
    from yfinance.data import YfData
    from yfinance.exceptions import YFRateLimitError, YFTickerMissingError

    # yfinance remembers replies, failures too, and by default turns a failure into an empty frame.
    YfData.cache_get.cache_clear()
    hidden, yfinance.config.debug.hide_exceptions = yfinance.config.debug.hide_exceptions, False
    fetched = utc_now()
    try:
        frame = _history(yfinance.Ticker(ticker), interval, start)
    except YFRateLimitError:
        raise _TransientError(
            "Yahoo's rate limit refused the download: too many requests. Try again in a few minutes"
        ) from None
    except YFTickerMissingError as error:
        raise _explain_absence(ticker, getattr(error, "yahoo_reason", None)) from None
    except Exception as error:
        # The transport's errors have no common base, and a broken reply can raise anything.
        raise _TransientError(
            f"Yahoo can't be reached or is down: {type(error).__name__}."
            " Check the network, or try again later"
        ) from None
    finally:
        yfinance.config.debug.hide_exceptions = hidden
    frame = frame.dropna(subset=["Open"]).sort_index() if len(frame) else frame
    if not len(frame):
        raise _explain_absence(ticker, None)
    utc = frame.index.tz_convert(None).to_numpy("datetime64[s]")
    return YahooRows(utc, frame[_FIELDS].to_numpy(float).T, str(frame.index.tz), fetched)


def _history(ticker: Any, interval: str, start: np.datetime64) -> Any:
    from yfinance.exceptions import YFTzMissingError

    since = start.astype("datetime64[s]").item().replace(tzinfo=UTC)
    try:
        return ticker.history(start=since, interval=interval, auto_adjust=False, actions=False)
    except YFTzMissingError:
        # An outage and an unknown symbol both end here. A request with no dates fails with Yahoo's reason.
        ticker.history(period="5d")
        raise


def _explain_absence(ticker: str, reason: str | None) -> Exception:
    said = (reason or "").lower()
    if "delisted" in said or "not found" in said or "no data found" in said:
        return WizardError(
            f"Yahoo doesn't know the symbol {ticker}. Check --symbol, or give a file of prices."
        )
    if "must be within" in said or "doesn't exist for" in said:
        return WizardError(f"The dates are beyond Yahoo's reach for {ticker}. Yahoo says: {reason}")
    if reason:
        return _TransientError(f"Yahoo is down, and says: {reason[:200].rstrip('.')}. Try again later")
    return _TransientError(f"Yahoo sent no prices for {ticker}. Try again later")

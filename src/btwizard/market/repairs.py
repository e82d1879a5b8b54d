"""Yahoo's faults: a daily close that is really the day's open, and false prices."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from btwizard.arrays import Bools, Floats
from btwizard.errors import WizardError
from btwizard.market.bars import Bars
from btwizard.market.damage import false_wicks, lying_apart, median_around, usual_level
from btwizard.market.quotes import Quotes, count_dated
from btwizard.market.zones import dates_of

_WINDOW = 21
# The median body, as a share of the range: at most 0.06 on Yahoo, and at least 0.15 at brokers.
_SMALL_BODY = 0.1
_FALSE_BAR = 0.04


def has_yahoo_leak(open: Floats, high: Floats, low: Floats, close: Floats) -> bool:
    """Whether some stretch of these daily bars closes at its open, and so gives away the next close."""
    return bool(leaking_rows(np.array([open, high, low, close], float)).any())


def leaking_rows(prices: Floats, from_yahoo: bool = False) -> Bools:
    """The bars whose close is a start-of-day price. Unless known to be Yahoo's, they must show the leak."""
    open, high, low, close = prices
    leaking = np.zeros(len(close), bool)
    rows = np.flatnonzero((high > low)[:-1])
    if len(rows) < (1 if from_yahoo else 8):
        return leaking
    span, onward = (high - low)[rows], open[rows + 1] - close[rows]
    body, gap = np.abs(close - open)[rows] / span, np.abs(onward) / span
    # A pegged pair has small bodies too, but its next open is as near to its close.
    usual_body = median_around(body, _WINDOW)
    suspect = (usual_body < _SMALL_BODY) & (median_around(gap, _WINDOW) > np.maximum(2 * usual_body, 0.05))
    lean = np.round(((high + low) / 2 - close)[rows] / span, 6)
    for start, stop in _stretches(suspect, body < gap):
        count, calls = stop - start, np.mean(lean[start:stop] * onward[start:stop] > 0)
        needed = np.clip(0.7 - count**-0.5, 0.5, 0.6)
        inside = np.median(gap[start:stop]) < 1.5
        if inside and (from_yahoo or (count >= 8 and calls > needed)):
            leaking[rows[start] : rows[stop - 1] + 1] = True
    leaking[rows[-1] + 1 :] = leaking[rows[-1]]
    return leaking


def _stretches(suspect: Bools, leans_to_open: Bools) -> list[tuple[int, int]]:
    """Runs of suspect bars. A rolling median blurs their ends, which each bar's own evidence then settles."""
    half = _WINDOW // 2
    near = sliding_window_view(np.pad(suspect, half), _WINDOW).any(axis=1)
    edges = np.flatnonzero(np.diff(near, prepend=False, append=False)).reshape(-1, 2)
    votes, found = np.where(leans_to_open, 1, -1), []
    for start, stop in edges.tolist():
        if not suspect[start]:
            start += int(np.argmin(np.append(0, np.cumsum(votes[start:stop][:_WINDOW]))))
        if not suspect[stop - 1]:
            stop -= int(np.argmin(np.append(0, np.cumsum(votes[start:stop][::-1][:_WINDOW]))))
        if stop > start:
            found.append((start, stop))
    return found


def borrow_closes(bars: Bars, leaking: Bools) -> Bars:
    """Take each leaking bar's close from the next open, and count it as known only then."""
    if not leaking.any():
        return bars
    rows = np.flatnonzero(leaking[:-1])
    close, jump_from = bars.close.copy(), bars.jump_from.copy()
    close[rows] = bars.open[rows + 1]
    # Across a weekend or a hole, nothing traded between the bar's own range and the next open.
    skipped = np.diff(bars.time)[rows] - bars.period
    across = rows[skipped > np.timedelta64(0)]
    edge = np.clip(close[across], bars.low[across], bars.high[across])
    jump_from[across] = np.where(edge == close[across], np.nan, edge)
    known_from, known_by = bars.known_from.copy(), bars.known_by.copy()
    known_from[rows] += skipped
    known_by[rows] += skipped
    # At a broker, the next open is hardly ever beyond the day's range.
    beyond = ((close > bars.high) | (close < bars.low))[np.setdiff1d(rows, across)]
    short_ranges = bool(beyond.sum() > max(2, 0.1 * len(beyond)))
    high, low = np.maximum(bars.high, close), np.minimum(bars.low, close)
    bars = replace(bars, high=high, low=low, close=close, jump_from=jump_from, short_ranges=short_ranges)
    where = count_dated(bars.time[leaking], "bar")
    repair = f"Yahoo's close is the day's open: took the close from the next open in {where}."
    bars = bars.repaired(repair, known_from=known_from, known_by=known_by)
    if not leaking[-1]:
        return bars
    repair = f"Dropped the last bar ({bars.trading_day[-1]}): no next open tells its close."
    return bars.select(slice(-1)).repaired(repair)


def refuse_stale_closes(quotes: Quotes) -> None:
    """A week's close that is really its last day's open lies far from the next open."""
    if quotes.close_only or len(quotes) < 5:
        return
    open, high, low, close = quotes.prices
    if np.median(np.abs(open[1:] - close[:-1])) > 0.1 * np.median(high - low):
        raise WizardError(
            f"{quotes.source} holds Yahoo's weekly or monthly FX bars, whose closes are a day old."
            " Give its daily bars, which can be repaired, and set read.timeframe to W1 or MN1."
        )


def mend_false_prices(quotes: Quotes) -> Quotes:
    """Drop Yahoo's bars that lie apart from both neighbours, and cut impossible wicks to the body."""
    if len(quotes) < 3:
        return quotes
    quotes = quotes.without(_false_bars(quotes), "bar", "of false prices")
    if quotes.close_only or len(quotes) < 3:
        return quotes
    false = false_wicks(quotes.prices)
    if not false.any():
        return quotes
    prices = quotes.prices.copy()
    body = prices[[0, 3]]
    prices[1:3] = np.where(false, [body.max(axis=0), body.min(axis=0)], prices[1:3])
    where = count_dated(quotes.clock[false.any(axis=0)], "bar")
    return quotes.repaired(f"Cut a false high or low back to the body in {where}.", prices=prices)


def _false_bars(quotes: Quotes) -> Bools:
    logs = np.log(quotes.prices)
    apart = lying_apart(quotes.prices, _FALSE_BAR)

    # In 2008 day and month were swapped: the 8th of other months holds a day of August.
    days = dates_of(quotes.clock + np.timedelta64(12, "h"))
    swapped = np.isin(days, dates_of(np.arange("2008-01", "2009-01", dtype="datetime64[M]")) + 7)
    arrives, leaves = logs[0, 1:-1] - logs[-1, :-2], logs[-1, 1:-1] - logs[0, 2:]
    astray = (arrives * leaves > 0) & (np.minimum(np.abs(arrives), np.abs(leaves)) > 0.005)
    apart[1:-1] |= swapped[1:-1] & astray & (not quotes.close_only)
    wild = np.abs(logs[[0, -1]] - np.log(usual_level(quotes.close))).max(axis=0) > 0.4
    return apart | wild  # type: ignore[no-any-return]

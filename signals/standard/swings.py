"""An oscillator's peaks and troughs, and their divergence from the price's.

Extrema are numbered from 0 for the newest. Each is the older end of a run of steps in one direction.
"""

from math import inf
from typing import NamedTuple

import numpy as np

from btwizard.arrays import Bools, Floats, Ints
from btwizard.jit.loops import Loop
from btwizard.jit.rule import rule
from btwizard.market.indicators import Candles, Lookback

MEMORY = 1024
"""Bars looked back over, as many as MetaTrader's buffers hold."""


class Swings(NamedTuple):
    """A value a bar."""

    run: Ints
    """The steps in the run that ends at the bar: positive if it rises, negative if it falls."""
    extremum_0: Floats
    extremum_1: Floats
    extremum_2: Floats
    diverges: Bools
    """The price went beyond the previous extremum of the newest one's kind, and the oscillator did not."""
    diverges_twice: Bools
    head_and_shoulders: Bools
    """The head is extremum 2, and the neckline runs through 1 and 3."""


class Trace(NamedTuple):
    """The columns, with the remembered bars before the new ones."""

    values: Floats
    runs: Ints
    highs: Floats
    lows: Floats


class Extremum(NamedTuple):
    row: int
    way: float
    """+1 for a peak, and -1 for a trough."""


class SwingFinder:
    def __init__(self, reach: int = 2) -> None:
        """So many bars before each of the two newest extrema count towards its price."""
        self._reach, self._streaks = reach, np.zeros(2, np.int64)
        self._values, self._runs = Lookback(MEMORY - 1), Lookback(MEMORY - 1, 0)
        self._highs, self._lows = Lookback(MEMORY - 1, -inf), Lookback(MEMORY - 1, inf)

    def update(self, values: Floats, bars: Candles) -> Swings:
        count = len(values)
        runs = self._runs.extend(np.empty(count, np.int64))
        trace = Trace(
            self._values.extend(values), runs, self._highs.extend(bars.high), self._lows.extend(bars.low)
        )
        swings = Swings(runs[MEMORY - 1 :], *np.empty((3, count)), *np.empty((3, count), bool))
        _find_swings(count, trace, self._reach, self._streaks, swings)
        return swings


@Loop
def _find_swings(trace: Trace, reach: int, streaks: Ints, swings: Swings) -> None:
    values, not_falling, not_rising = trace.values, streaks[0], streaks[1]
    for now in range(MEMORY - 1, len(values)):
        step = values[now] - values[now - 1]
        not_falling, not_rising = (not_falling + 1) * (step >= 0), (not_rising + 1) * (step <= 0)
        # Flat steps count only once the run has gone on beyond them.
        is_flat = not abs(step) > 0
        trace.runs[now] = not_falling * (step > 0) - not_rising * (step < 0) + trace.runs[now - 1] * is_flat
    streaks[0], streaks[1] = not_falling, not_rising
    for row in range(len(swings.run)):
        _describe(trace, row, reach, swings)


@rule
def _describe(trace: Trace, oldest: int, reach: int, swings: Swings) -> None:
    """The bar for which `oldest` is the oldest remembered row. That is also its row in `swings`."""
    e0 = _extremum_before(trace, oldest + MEMORY - 1, oldest)
    e1 = _extremum_before(trace, e0.row, oldest)
    e2 = _extremum_before(trace, e1.row, oldest)
    e3 = _extremum_before(trace, e2.row, oldest)
    e4 = _extremum_before(trace, e3.row, oldest)
    swings.extremum_0[oldest], swings.extremum_1[oldest] = trace.values[e0.row], trace.values[e1.row]
    swings.extremum_2[oldest] = trace.values[e2.row]
    newest_holds, head_leads = not _outdoes(trace, e0, e2), _outdoes(trace, e2, e4)
    diverges = twice = shoulders = False
    if newest_holds:
        middle = _price_at(trace, e2, 2, 2, oldest)
        diverges = e2.way * (_price_at(trace, e0, reach, 1, oldest) - middle) > 0
        twice = diverges and not head_leads and e4.way * (middle - _price_at(trace, e4, 2, 2, oldest)) > 0
    if newest_holds & head_leads & _outdoes(trace, e1, e3):
        e5 = _extremum_before(trace, e4.row, oldest)
        e6 = _extremum_before(trace, e5.row, oldest)
        shoulders = _outdoes(trace, e4, e6) and not _outdoes(trace, e3, e5)
    swings.diverges[oldest], swings.diverges_twice[oldest] = diverges, twice
    swings.head_and_shoulders[oldest] = shoulders


@rule
def _extremum_before(trace: Trace, row: int, oldest: int) -> Extremum:
    # Where the values run out, MetaTrader sees a peak at the same bar.
    run = trace.runs[row] * (row > oldest)
    return Extremum(max(row - abs(run), oldest), -1.0 if run > 0 else 1.0)


@rule
def _outdoes(trace: Trace, newer: Extremum, older: Extremum) -> bool:
    is_beyond: bool = older.way * (trace.values[newer.row] - trace.values[older.row]) > 0
    return is_beyond


@rule
def _price_at(trace: Trace, extremum: Extremum, before: int, after: int, oldest: int) -> float:
    """The lowest low around a trough, or the highest high around a peak."""
    prices, furthest = trace.highs if extremum.way > 0 else trace.lows, -inf
    for offset in range(-before, after + 1):
        price = extremum.way * prices[min(max(extremum.row + offset, oldest), oldest + MEMORY - 1)]
        furthest = price if price > furthest else furthest
    return extremum.way * furthest

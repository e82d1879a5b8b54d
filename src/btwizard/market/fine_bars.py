"""Finer bars that show what happened inside the traded ones."""

from collections.abc import Iterator

import numpy as np

from btwizard.arrays import Bools, Floats, Ints, Times
from btwizard.errors import WizardError
from btwizard.market.bars import PRICES, Bars
from btwizard.market.timeframes import DAY, MONTH, timeframe_name
from btwizard.market.zones import FX_CLOCK, dates_of, fx_days


def fine_rows(coarse: Bars, fine: Bars, tick: float) -> tuple[Ints, Ints]:
    """For each coarse bar, the start and stop of its rows in `fine`, which must rebuild its prices.

    The two are equal where the fine bars don't cover the coarse one: before them, after them, or in a hole.
    """
    if fine.period >= coarse.period:
        raise WizardError(
            f"{fine.source} has {timeframe_name(fine.period)} bars, which are no finer than the"
            f" {timeframe_name(coarse.period)} bars that are traded."
        )
    if coarse.close_only or fine.close_only:
        raise WizardError(
            f"{(coarse if coarse.close_only else fine).source} has closes alone, so the finer bars can't be"
            " matched to the traded ones. Give the fine file as the data too, and set read.timeframe."
        )
    # Vendors end the day at different hours. The right hour is the one that rebuilds the bars.
    fits = [_fit(coarse, fine, keys, tick) for keys in _clocks(coarse, fine)]
    start, stop, wrong, rebuilt = max(fits, key=lambda fit: np.sum((fit[1] > fit[0]) & ~fit[2].any(axis=0)))
    covered = np.flatnonzero(stop > start)
    if not len(covered):
        raise WizardError(f"{fine.source} has no bars inside those of {coarse.source}.")
    faulty = covered[wrong[:, covered].any(axis=0)]
    # Either file may begin or end in the middle of a bar.
    edges = np.intersect1d(faulty, covered[[0, -1]]) if len(faulty) < len(covered) else faulty[:0]
    if len(faulty) > len(edges):
        row = np.setdiff1d(faulty, edges)[0]
        field = int(wrong[:, row].argmax())
        raise WizardError(
            f"The bars of {fine.source} don't rebuild those of {coarse.source}: {len(faulty):,} of"
            f" {len(covered):,} differ. The {PRICES[field]} of {coarse.labels()[row]} is"
            f" {getattr(coarse, PRICES[field])[row]:.10g},"
            f" and the finer bars give {rebuilt[field, row]:.10g}."
            " Use one broker's prices for both, or give the fine file as the data too and set read.timeframe."
        )
    stop[edges] = start[edges]
    return start, stop


def _clocks(coarse: Bars, fine: Bars) -> Iterator[Times]:
    """Ways to place each fine bar among the names of the coarse ones."""
    if coarse.period < DAY:
        yield fine.time
        return
    yield fine.trading_day
    if fine.period < DAY:
        yield fx_days(fine.time)
        yield fx_days(fine.known_by - fine.period)
        yield fx_days(FX_CLOCK.from_utc(fine.time))


def _fit(coarse: Bars, fine: Bars, keys: Times, tick: float) -> tuple[Ints, Ints, Bools, Floats]:
    ends = coarse.time + coarse.period
    if coarse.period == MONTH:
        ends = dates_of(coarse.time.astype("datetime64[M]") + 1)
    keys = keys.astype("datetime64[s]")
    start, stop = np.searchsorted(keys, coarse.time), np.searchsorted(keys, ends)
    # Every other segment lies between two bars' rows. The padding lets the last one stop at the very end.
    bounds = np.column_stack([start, stop]).ravel()
    high = np.maximum.reduceat(np.append(fine.high, 0), bounds)[::2]
    low = np.minimum.reduceat(np.append(fine.low, 0), bounds)[::2]
    rebuilt = np.array([fine.open[np.minimum(start, len(fine) - 1)], high, low, fine.close[stop - 1]])
    wrong = np.abs(rebuilt - [getattr(coarse, field) for field in PRICES]) > tick / 2
    return start, stop, wrong, rebuilt

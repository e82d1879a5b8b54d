"""What one signal reads as the traded bars go by. Everything is joined on when it became known."""

from dataclasses import replace
from typing import Any

import numpy as np

from btwizard.arrays import Ints
from btwizard.market.bars import Bars, end_to_end
from btwizard.market.next_bar import following
from btwizard.market.resampling import bar_names, join_bars, resample
from btwizard.market.timeframes import DAY, MONTH, period_of
from btwizard.signal.composition import CommonSettings
from btwizard.signal.contract import History, Needs, State
from btwizard.signal.side_inputs import SideInputs
from btwizard.signal.traded_market import OtherBars, TradedMarket


class Feed:
    """Hands a signal its bars. Giving the traded bars in pieces changes nothing."""

    def __init__(self, common: CommonSettings, needs: Needs, market: TradedMarket) -> None:
        self._stages: list[_ClosedBars | _CoarserBars] = []
        if (read := market.read_by(common)) is not market:
            self._stages.append(_ClosedBars(market.bars_of(read)))
        if common.timeframe is not None:
            self._stages.append(_CoarserBars(common.timeframe))
        self._next_time = needs.next_time
        self.side = SideInputs(needs, read)
        self.saved_series: State = {}
        """What the side series were on the bars to come, when those are taken in again from a checkpoint."""
        self.last_series: State = {}

    @property
    def reads_traded_bars(self) -> bool:
        return not self._stages

    def take(self, traded: Bars) -> tuple[History, Ints]:
        """The signal's new bars, and for each traded bar how many of those had closed by then."""
        bars, closed = traded, np.arange(1, len(traded) + 1)
        for stage in self._stages:
            bars, counts = stage.take(bars)
            closed = np.concatenate([[0], counts])[closed]
        series = self.side.at(bars)
        for name, saved in self.saved_series.items():
            fresh = series.get(name, np.full(len(bars), np.nan))
            series[name] = np.concatenate([saved[: len(bars)], fresh[len(saved) :]])
        self.saved_series = {
            name: v[len(bars) :] for name, v in self.saved_series.items() if len(v) > len(bars)
        }
        if len(bars):
            self.last_series = {name: values[-1:] for name, values in series.items()}
        series = {name: _read_only(values) for name, values in series.items()}
        next_time = following(bars).time if self._next_time else None
        bars = replace(bars, **{name: _read_only(values) for name, values in bars.columns().items()})
        return History(bars, next_time, series), closed


class _ClosedBars:
    """Lets each bar of another series through once it has surely closed."""

    def __init__(self, other: OtherBars) -> None:
        self._other, self._passed = other, 0

    def take(self, traded: Bars) -> tuple[Bars, Ints]:
        first = self._passed
        known = np.maximum.accumulate(np.maximum(self._other.closed(traded), first))
        self._passed = int(known.max(initial=first))
        return self._other.bars.select(slice(first, self._passed)), known - first


class _CoarserBars:
    """Builds coarser bars. One closes when the calendar ends it or, after a holiday, as the next begins."""

    def __init__(self, timeframe: str) -> None:
        self._timeframe, self._period = timeframe, period_of(timeframe)
        self._unfinished: list[Bars] = []
        self._last_name = np.datetime64("0001-01-01", "s")

    def take(self, new: Bars) -> tuple[Bars, Ints]:
        if self._period == new.period or not len(new):
            return new, np.arange(1, len(new) + 1)
        if not self._unfinished:
            # For its refusal of a time frame that these bars can't make.
            resample(new, self._timeframe)
        fine = end_to_end([*self._unfinished, new])
        names = bar_names(fine, self._timeframe)
        ends = names.astype("datetime64[M]") + 1 if self._period == MONTH else names + self._period
        upcoming = following(fine)
        on_time = (upcoming.time if self._period < DAY else upcoming.trading_day) >= ends
        overtaken = np.append(names[1:] != names[:-1], False)
        # A bar that comes after its period was closed, as on a Saturday, joins the next period.
        candidates = np.flatnonzero((on_time | overtaken) & (names > self._last_name))
        last = candidates[np.unique(names[candidates], return_index=True)[1]]
        bounds = np.concatenate([[0], last + 1])
        finished = fine.select(slice(bounds[-1]))
        self._unfinished = [fine.select(slice(bounds[-1], None))]
        if not len(last):
            return finished, np.zeros(len(new), np.int64)
        self._last_name, closing = names[last[-1]], last + ~on_time[last]
        coarse = replace(
            join_bars(finished, bounds[:-1]),
            time=names[last],
            known_from=fine.known_from[closing],
            known_by=fine.known_by[closing],
            period=self._period,
        )
        return coarse, np.searchsorted(closing, np.arange(len(fine) - len(new), len(fine)), "right")


def _read_only(values: Any) -> Any:
    """A view through which a signal can't alter the prices that the account will be settled on."""
    view = values.view()
    view.flags.writeable = False
    return view

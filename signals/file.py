"""Scores from any outside model, read from a file."""

from pathlib import Path

import numpy as np

import btwizard as bw
from btwizard import Bar, Bars, History, Scores, Signal, WizardError, setting
from btwizard.arrays import Floats, Times
from btwizard.frames import Frame
from btwizard.market.quotes import stamp_text
from btwizard.market.reading.table import DatedTable, read_table
from btwizard.market.source import DateOrder
from btwizard.market.timeframes import DAY, timeframe_name
from btwizard.market.zones import dates_of
from btwizard.signal.contract import SIDES


class FileSignal(Signal):
    """Scores from a file with the columns time, long and short. It is silent on a bar with no row."""

    class Settings(bw.Settings):
        path: Path | Frame = setting(..., "The file; a row's time is that of the bar at whose close it votes")
        date_order: DateOrder | None = setting(None, "How to read a date such as 01/02/2024")

    def start(self) -> None:
        table = read_table(self.settings.path)
        stamps = table.stamps(self.settings.date_order, "Set the signal's date_order to dmy or mdy.")
        # Midnights are dates, in whatever zone. Other stamps with a zone go by UTC, as bars do.
        dates_alone = (stamps.clock == dates_of(stamps.clock)).all()
        times = stamps.clock if stamps.utc is None or dates_alone else stamps.utc
        scores = np.array([_scores(table, column) for column in _side_columns(table)])
        rows = table.distinct_rows(times, scores, np.ones(len(times), bool))
        self._table, self._rows = table, rows
        self._times, self._scores = times[rows], scores[:, rows]
        self._in_utc = stamps.utc is not None and not dates_alone
        self._timeless = bool(dates_alone) and not stamps.has_time
        self._long = self._short = 0.0

    def update(self, bar: Bar) -> None:
        self._look_up(np.array([bar.time], "datetime64[s]"))

    def long_condition(self) -> float:
        return self._long

    def short_condition(self) -> float:
        return self._short

    def score_history(self, history: History) -> Scores:
        if not len(history):
            return Scores.silent(0)
        self._refuse_other_clock(history.bars)
        return Scores(*self._look_up(history.bars.time))

    def _look_up(self, times: Times) -> tuple[Floats, Floats]:
        places = np.minimum(np.searchsorted(self._times, times), len(self._times) - 1)
        long, short = np.where(self._times[places] == times, self._scores[:, places], 0.0)
        self._long, self._short = float(long[-1]), float(short[-1])
        return long, short

    def _refuse_other_clock(self, bars: Bars) -> None:
        """Rows on another clock than the bars' would go unheard or, worse, vote before they were made."""
        within = np.flatnonzero((self._times >= bars.time[0]) & (self._times <= bars.time[-1]))
        if not len(within):
            return
        times, frame = self._times[within], timeframe_name(bars.period)
        if bars.period >= DAY:
            astray, cause = times != dates_of(times), "a bar's name is its trading date, with no time of day"
        elif self._timeless:
            astray, cause = np.ones(len(times), bool), "each row needs the time at which its bar opens"
        elif self._in_utc and (bars.known_by - bars.period != bars.time).any():
            astray = np.ones(len(times), bool)
            cause = "the bars' times aren't known to be UTC. Write times as the price file does, with no zone"
        else:
            astray = np.full(len(times), len(times) > 3 and not np.isin(times, bars.time).any())
            cause = "nor does any other row. A row's time is that at which its bar opens"
        if astray.any():
            at = int(astray.argmax())
            raise self._table.fault(
                self._rows[within[at]], f"{stamp_text(times[at])} names none of the {frame} bars: {cause}."
            )


def _side_columns(table: DatedTable) -> list[int]:
    if any(table.names.values()):
        return [table.column_named(side) for side in SIDES]
    if len(columns := table.numeric_columns()) != len(SIDES):
        raise WizardError(f"{table.source} needs the header time,long,short.")
    return columns


def _scores(table: DatedTable, column: int) -> Floats:
    values = np.nan_to_num(table.numbers(column))
    if (outside := (values < 0) | (values > 100)).any():
        row = int(outside.argmax())
        raise table.fault(row, f"the score {values[row]:g} in {table.label(column)} is outside 0..100.")
    return values

"""Rows with a time and numbers, from a file or a frame. Prices, side series and votes are all read so."""

import io
import re
import warnings
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from btwizard.arrays import Bools, Floats, Ints, Times
from btwizard.errors import WizardError, suggest
from btwizard.frames import Frame
from btwizard.market.quotes import stamp_text
from btwizard.market.reading.layout import SEPARATORS, find_layout, find_stamp_columns
from btwizard.market.reading.names import plain, role_of
from btwizard.market.reading.numbers import BLANKS, decimal_mark, is_number, parse_numbers
from btwizard.market.reading.stamps import Stamps, Text, parse_stamps
from btwizard.market.reading.text import decode_start, is_wrapped, read_bytes, unwrap
from btwizard.progress import progress

MAX_ROWS = 25_000_000
MAX_CELLS = 300_000_000

_SLOW_BYTES = 20_000_000
_DATE_LIKE = re.compile(rb"\s*(\d|[A-Za-z]{3,9}\.? \d\d?,? \d{4}\s*$)")
_BLANK_CELLS = sorted(
    {spelling for word in BLANKS for spelling in (word, word.upper(), word.title())} | {"NaN"}
)


@dataclass(frozen=True, eq=False)
class DatedTable:
    """Cells by column number."""

    source: str
    cells: pd.DataFrame
    names: dict[int, str]
    """Every column but the stamps'. A column with no name has an empty one."""
    times: "Text | pd.DatetimeIndex"
    """Each row's stamp, unparsed unless a frame had it so."""
    stamp_column: int
    stamp_name: str = ""
    lines: Ints | None = None
    tickers: dict[int, str] = field(default_factory=dict)
    decimal: str = "."
    decimal_is_sure: bool = True
    separator: str = ""
    notes: tuple[str, ...] = ()

    def place(self, row: int) -> str:
        return f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"

    def fault(self, row: int, cause: str) -> WizardError:
        return WizardError(f"{self.source}, {self.place(row)}: {cause}")

    def select(self, rows: Bools) -> "DatedTable":
        lines = None if self.lines is None else self.lines[rows]
        return replace(self, cells=self.cells[rows], times=self.times[rows], lines=lines)

    def label(self, column: int) -> str:
        return f"'{self.names[column]}'" if self.names[column] else f"column {column + 1}"

    def column_named(self, name: str) -> int:
        for column, known in self.names.items():
            if plain(known) == plain(name):
                return column
        hint = suggest(name, filter(None, self.names.values()))
        raise WizardError(f"{self.source} has no column '{name}'. {hint}")

    def numeric_columns(self) -> list[int]:
        """The columns of numbers, but for an unnamed count of the rows."""
        found = []
        for column, name in self.names.items():
            sample = self.cells[column].dropna().head(20)
            index = column < self.stamp_column and re.fullmatch(r"(unnamed\d*|index|id)?", plain(name))
            if len(sample) and not index and np.mean([is_number(str(cell)) for cell in sample]) >= 0.5:
                found.append(column)
        return found

    def numbers(self, column: int, strict: bool = True) -> Floats:
        """A column's values, NaN where blank. Other text is refused, or else counts as blank."""
        values, wrong = parse_numbers(self.cells[column], self.decimal)
        if strict and wrong.any():
            row = int(wrong.argmax())
            cell = str(self.cells[column].iloc[row])[:60]
            raise self.fault(row, f"'{cell}' in {self.label(column)} is not a number.")
        return np.where(wrong, np.nan, values)

    def sure_numbers(self, column: int) -> Floats:
        """As `numbers`, for values that nothing checks later: 1,234 must have only one reading."""
        values = self.numbers(column)
        if not self.decimal_is_sure and (marked := values % 1 > 0).any():
            row = int(marked.argmax())
            cell = f"{values[row]:.3f}".replace(".", ",")
            raise self.fault(
                row, f"the comma in '{cell}' could mark decimals or thousands. Use a decimal point."
            )
        return values

    def distinct_rows(self, times: Times, values: Floats, wanted: Bools) -> Ints:
        """The wanted rows, oldest first and each time once. Rows that contradict each other are refused."""
        rows = np.flatnonzero(wanted)
        rows = rows[np.argsort(times[rows], kind="stable")]
        repeats = times[rows[1:]] == times[rows[:-1]]
        if (differs := repeats & np.diff(values[:, rows]).any(axis=0)).any():
            one, other = rows[differs.argmax() :][:2]
            cause = f"{stamp_text(times[one])} is also the time of {self.place(one)}, with other values."
            raise self.fault(other, f"{cause} Remove the wrong row.")
        return np.delete(rows, np.flatnonzero(repeats))

    def stamps(self, order: str | None, way_out: str, likely_order: str | None = None) -> Stamps:
        if not len(self.cells):
            raise WizardError(f"{self.source} has no rows with a date and a number.")
        if isinstance(self.times, pd.DatetimeIndex):
            return self._ready_stamps(self.times)
        return parse_stamps(self.times, self.fault, order, likely_order, way_out)

    def _ready_stamps(self, index: pd.DatetimeIndex) -> Stamps:
        if index.hasnans:
            raise self.fault(int(index.isna().argmax()), "the time is missing.")
        utc = None if index.tz is None else index.tz_convert(None).to_numpy("datetime64[s]")
        return Stamps(index.tz_localize(None).to_numpy("datetime64[s]"), utc)


def read_table(path: Path | Frame, content: bytes | None = None) -> DatedTable:
    if isinstance(path, Frame):
        return frame_table(path.contents, path.noun)
    content = read_bytes(path) if content is None else content
    encoding, start = decode_start(content, path)
    if "\n" not in start:
        # After an old Mac's line ends, pandas miscounts the empty lines that it skips.
        content, encoding = content.decode(encoding, "replace").replace("\r", "\n").encode(), "utf-8"
        start = start.replace("\r", "\n")
    if is_wrapped(start):
        content = unwrap(content.decode(encoding, "replace")).encode()
        encoding, start = "utf-8", unwrap(start)
    layout = find_layout(start, str(path))
    _check_size(content.count(b"\n"), len(layout.names), str(path))
    try:
        with (
            warnings.catch_warnings(),
            progress(f"Reading {path.name}") if len(content) > _SLOW_BYTES else nullcontext(),
        ):
            # A column of mixed cells is parsed cell by cell later on.
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            cells = pd.read_csv(
                io.BytesIO(content),
                sep=layout.separator,
                names=range(len(layout.names)),
                skiprows=layout.skipped_rows,
                skip_blank_lines=False,
                skipinitialspace=True,
                dtype=dict.fromkeys(layout.stamp_columns, f"S{layout.stamp_width}"),
                decimal=layout.decimal,
                na_values=_BLANK_CELLS,
                keep_default_na=False,
                encoding=encoding,
                encoding_errors="replace",
            )
    except pd.errors.ParserError as error:
        raise WizardError(f"{path}{_explain(error)}") from None
    names = dict(enumerate(layout.names))
    # Stamps are read as bytes, which spares making a Python string for each.
    times = _one_stamp(*(cells.pop(column).to_numpy().astype("S") for column in layout.stamp_columns))
    table = DatedTable(
        str(path),
        cells,
        {column: name for column, name in names.items() if column not in layout.stamp_columns},
        times,
        layout.stamp_columns[0],
        names[layout.stamp_columns[0]],
        np.arange(len(cells)) + layout.first_line,
        dict(enumerate(layout.tickers)),
        layout.decimal,
        layout.decimal_is_sure,
        layout.separator,
        (
            f"text: {encoding.removesuffix('-sig')}, {SEPARATORS[layout.separator]},"
            f" decimal {'commas' if layout.decimal == ',' else 'points'}, data from line {layout.first_line}",
        ),
    )
    return _refuse_surplus(_without_remarks(table), layout.value_count)


def frame_table(frame: Any, source: str) -> DatedTable:
    """A pandas frame or series, with its times in the index or in a column."""
    if isinstance(frame, pd.Series):
        frame = frame.to_frame("close")
    if not isinstance(frame, pd.DataFrame):
        raise WizardError(f"{source}: expected a pandas DataFrame, not {type(frame).__name__}.")
    if frame.empty:
        raise WizardError(f"{source}: the frame has no rows.")
    _check_size(len(frame), len(frame.columns), source)
    levels = [list(map(str, frame.columns.get_level_values(level))) for level in range(frame.columns.nlevels)]
    levels.sort(key=lambda names: -len({role_of(name)[0] for name in names}))
    index = frame.index.to_frame(index=False)
    names = [*(str(name or "") for name in frame.index.names), *levels[0]]
    cells = pd.concat([index, frame.reset_index(drop=True)], axis=1, ignore_index=True)
    stamp_columns = find_stamp_columns(names, [str(cells[column].iloc[0]) for column in cells])
    if not stamp_columns:
        raise WizardError(f"{source}: the frame has no dates, in its index or in a column.")
    skipped = {*stamp_columns, *range(index.shape[1] * (frame.index.nlevels == 1))}
    text = [cell for cell in cells.head(50).to_numpy().ravel() if isinstance(cell, str)]
    return DatedTable(
        source,
        cells,
        {column: name for column, name in enumerate(names) if column not in skipped},
        _frame_times(*(cells[column] for column in stamp_columns)),
        stamp_columns[0],
        names[stamp_columns[0]],
        tickers=dict(enumerate(levels[1], index.shape[1])) if len(levels) > 1 else {},
        decimal=decimal_mark(text) or ".",
    )


def _frame_times(date: pd.Series, *time: pd.Series) -> "Text | pd.DatetimeIndex":
    if pd.api.types.is_datetime64_any_dtype(date) and not time:
        return pd.DatetimeIndex(date)
    columns = (cells.astype(str).fillna("").tolist() for cells in (date, *time))
    return _one_stamp(
        *(np.array([cell.encode(errors="replace")[:65] for cell in cells]) for cells in columns)
    )


def _one_stamp(date: Text, time: Text | None = None) -> Text:
    """A date and its time of day as one text, no wider than the longest."""
    if time is not None:
        # A spreadsheet takes 000100 for a number, and saves it as 100.
        compact = np.strings.isdigit(time)
        if compact.any():
            digits = 6 if np.strings.str_len(time[compact]).max() > 4 else 4
            time = np.where(compact, np.strings.zfill(time, digits), time)
        date = np.strings.add(np.strings.add(_one_stamp(date), b" "), _one_stamp(time))
    return date.astype(f"S{np.strings.str_len(date).max(initial=1)}")


def _without_remarks(table: DatedTable) -> DatedTable:
    """Leave out rows with neither a date nor a number: empty ones, footers and repeated headers."""
    lacking = np.ones(len(table.cells), bool)
    for column in table.names:
        if lacking.any():
            values, _ = parse_numbers(table.cells[column][lacking], table.decimal)
            lacking[lacking] = np.isnan(values)
    lacking[lacking] = [not _DATE_LIKE.match(cell) for cell in table.times[lacking]]
    return table.select(~lacking) if lacking.any() else table


def _refuse_surplus(table: DatedTable, value_count: int) -> DatedTable:
    extra = table.cells[[column for column in table.names if column >= value_count]].notna().to_numpy()
    if extra.any():
        hint = " A number with a comma in it needs quotes, or semicolons between the values."
        cause = f"the row has more than the {value_count} values expected.{hint * (table.separator == ',')}"
        raise table.fault(int(extra.any(axis=1).argmax()), cause)
    return table


def _check_size(rows: int, columns: int, source: str) -> None:
    if rows > MAX_ROWS:
        raise WizardError(f"{source} has more rows than the limit of {MAX_ROWS:,}.")
    if rows * columns > MAX_CELLS:
        raise WizardError(f"{source} has more cells than the limit of {MAX_CELLS:,}.")


def _explain(error: Exception) -> str:
    if ragged := re.search(r"Expected (\d+) fields in line (\d+), saw (\d+)", str(error)):
        return f", line {ragged[2]}: the row has {ragged[3]} values, and the rows above have {ragged[1]}."
    if unclosed := re.search(r"EOF inside string starting at row (\d+)", str(error)):
        return f", line {int(unclosed[1]) + 1}: a quotation mark is never closed."
    return f" can't be read as a table: {error}"

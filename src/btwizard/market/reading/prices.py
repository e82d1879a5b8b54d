"""One reader for every vendor's prices, in a file or in a frame."""

import json
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from btwizard.arrays import Floats, Times
from btwizard.errors import WizardError
from btwizard.market.bars import PRICES, REPAIR_COLUMNS
from btwizard.market.instrument import Instrument
from btwizard.market.quotes import FurtherColumns, Quotes
from btwizard.market.reading.columns import keep_symbol, price_columns
from btwizard.market.reading.names import plain
from btwizard.market.reading.stamps import Stamps
from btwizard.market.reading.table import DatedTable, frame_table, read_table
from btwizard.market.reading.text import read_bytes
from btwizard.market.source import ReadOptions
from btwizard.market.zones import dates_of, find_zone

_YAHOO_ZONE = "Europe/London"
_YAHOO_NAMES = {"adjclose", "stocksplits"}
_ZONE_IN_NAME = re.compile(r"[A-Z]\w+/[\w/+-]+|\b[CE]ET\b|(?i:gmt|utc)([-+][\d:]+)?")
_HISTDATA_STAMP = re.compile(rb"\d{8} \d{6}")


def read_prices(path: Path, instrument: Instrument, options: ReadOptions) -> Quotes:
    content = read_bytes(path)
    if content[:100].lstrip().startswith(b"{"):
        return frame_prices(_chart_reply(content, path), str(path), instrument, options)
    table = read_table(path, content)
    quotes = _quotes(table, instrument, options, path.name)
    last_cell = content[-40:].replace(b"\0", b"").split(table.separator.encode())[-1].replace(b",", b".")
    is_number = bool(re.fullmatch(rb"\d+\.?\d*", last_cell))
    return replace(quotes, ends_in_close=is_number and float(last_cell) == quotes.close[-1])


def frame_prices(frame: Any, source: str, instrument: Instrument, options: ReadOptions) -> Quotes:
    return _quotes(frame_table(frame, source), instrument, options)


def _quotes(table: DatedTable, instrument: Instrument, options: ReadOptions, file_name: str = "") -> Quotes:
    table = keep_symbol(table, instrument, options.check_prices)
    names = {plain(name) for name in table.names.values()}
    repair_columns = None
    if names >= set(map(plain, REPAIR_COLUMNS)):
        repair_columns = np.nan_to_num([table.numbers(table.column_named(name)) for name in REPAIR_COLUMNS])
    stamps = table.stamps(
        options.date_order,
        "Set read.date_order to dmy or mdy (--date-order in the data commands).",
        likely_order="mdy" if {"price", "change"} <= names else None,
    )
    if (rates := _rates_per_euro(table, instrument)) is not None:
        columns, prices = {}, rates[np.newaxis]
    else:
        columns = price_columns(table, instrument, stamps.clock)
        prices = np.array([table.numbers(columns[field]) for field in PRICES if field in columns])
    used = [role for role in (*PRICES, "volume", "spread", "ask open", "ask close") if role in columns]
    labelled = bool(names & _YAHOO_NAMES) or any(
        ticker.upper().endswith("=X") for ticker in (*table.tickers.values(), Path(file_name).stem)
    )
    from_yahoo, zone = labelled or _single_precision(prices), _zone(table, file_name)
    if from_yahoo and instrument.base and (dates := _london_dates(stamps, labelled)) is not None:
        stamps, zone = Stamps(dates, None, stamps.note), _YAHOO_ZONE
    roles = ", ".join(f"{role} = {table.label(columns[role])}" for role in used)
    volume = table.numbers(columns["volume"], strict=False) if "volume" in columns else None
    return Quotes(
        table.source,
        stamps.clock,
        prices,
        stamps.utc,
        zone,
        None if volume is None else np.nan_to_num(volume),
        _spread(table, columns, prices, instrument),
        table.lines,
        from_yahoo=from_yahoo and repair_columns is None,
        repair_columns=repair_columns,
        further=_further(table, [columns[field] for field in PRICES if field in columns]),
        notes=tuple(filter(None, (*table.notes, stamps.note, roles and f"columns: {roles}"))),
    )


def _further(table: DatedTable, used: Collection[int]) -> FurtherColumns:
    def read(column: int, strict: bool) -> Floats:
        return table.sure_numbers(column) if strict else table.numbers(column, strict=False)

    names = table.names.items()
    return {name: partial(read, column) for column, name in names if name and column not in used}


def _rates_per_euro(table: DatedTable, instrument: Instrument) -> Floats | None:
    """The ECB's own table has a column of rates for each currency."""
    columns = {name.upper(): column for column, name in table.names.items()}
    pair = instrument.base, instrument.quote
    if "EUR" in columns or not {"USD", "JPY", "GBP", *pair} <= {*columns, "EUR"}:
        return None
    base, quote = (1.0 if code == "EUR" else table.numbers(columns[code]) for code in pair)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.nan_to_num(quote / base, posinf=0)


def _zone(table: DatedTable, file_name: str) -> str | None:
    """The zone that a vendor's form implies."""
    if named := _ZONE_IN_NAME.search(table.stamp_name):
        with suppress(WizardError):
            find_zone(named[0])
            return named[0]
    first = table.times[0]
    if file_name.upper().startswith(("DAT_ASCII_", "DAT_MT_", "HISTDATA_COM_")) or (
        table.separator == ";" and not any(table.names.values()) and _HISTDATA_STAMP.fullmatch(first)
    ):
        return "UTC-5"
    return None


def _single_precision(prices: Floats) -> bool:
    """Whether the prices are float32 values written out in full, which is Yahoo's mark."""
    sample = prices[:, :500][(prices[:, :500] > 0) & (prices[:, :500] < 1e9)]
    inexact = sample[np.abs(sample.round(6) - sample) > 1e-12 * sample]
    return len(inexact) > max(3, len(sample) / 2) and np.allclose(inexact.astype("f4"), inexact, 1e-13, 0)


def _london_dates(stamps: Stamps, labelled: bool) -> Times | None:
    """Yahoo's daily stamps are London's midnight, but for a live quote's, which has the time of day."""
    if stamps.utc is None and not labelled:
        return None
    london = stamps.clock if stamps.utc is None else find_zone(_YAHOO_ZONE).from_utc(stamps.utc)
    if np.sum(london != dates_of(london)) > min(1, len(london) - 1):
        return None
    return dates_of(london).astype("datetime64[s]")


def _spread(
    table: DatedTable, columns: dict[str, int], prices: Floats, instrument: Instrument
) -> Floats | None:
    ends = {"ask open": prices[0], "ask close": prices[-1]}
    if gaps := [table.numbers(columns[role]) - bid for role, bid in ends.items() if role in columns]:
        spread = np.mean(gaps, axis=0).round(instrument.digits + 1)
    elif "spread" in columns:
        spread = table.numbers(columns["spread"], strict=False)
        if not (spread % 1 > 0).any():
            spread = (spread * instrument.tick).round(instrument.digits)
        elif np.nanmedian(spread) > np.nanmedian(prices[-1]) / 1000:
            return None  # Too wide for a price, and not whole ticks: its unit can't be told.
    else:
        return None
    return np.where(spread > 0, spread, np.nan)


def _chart_reply(content: bytes, path: Path) -> pd.DataFrame:
    """A saved reply of Yahoo's chart service, however it is wrapped."""
    charts: list[Any] = []

    def note_chart(node: dict[str, Any]) -> dict[str, Any]:
        if {"meta", "timestamp", "indicators"} <= node.keys():
            charts.append(node)
        return node

    try:
        json.loads(content, object_hook=note_chart)
        chart = charts[0]
        frame = pd.DataFrame(
            chart["indicators"]["quote"][0], pd.to_datetime(chart["timestamp"], unit="s", utc=True)
        )
        return pd.concat({chart["meta"]["symbol"]: frame}, axis=1)
    except (ValueError, LookupError, TypeError, RecursionError):
        raise WizardError(
            f"{path} is neither a table nor a chart reply of Yahoo's. Save it as CSV."
        ) from None

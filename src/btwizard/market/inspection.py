"""Bars described for a person, and written out as the engines see them."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from btwizard.market.bars import REPAIR_COLUMNS, Bars
from btwizard.market.instrument import Instrument
from btwizard.market.quotes import count_dated
from btwizard.market.timeframes import DAY, timeframe_name
from btwizard.market.zones import HOUR, SATURDAY, weekdays_of
from btwizard.storage import first_line

_CONVERTED_HEADER = "time,open,high,low,close"
_LISTED_GAPS = 10
_LONGEST_HOLIDAY = 12 * DAY
_CHUNK = 100_000


def describe(bars: Bars, instrument: Instrument) -> dict[str, Any]:
    """What was read, how, what was mended and where the gaps are, as plain values."""
    first, last = bars.select(np.array([0, -1])).labels()
    spreads = bars.spread[~np.isnan(bars.spread)]
    return {
        "source": bars.source,
        "symbol": bars.symbol,
        "timeframe": timeframe_name(bars.period),
        "bars": len(bars),
        "first": first,
        "last": last,
        "close_only": bars.close_only,
        "lowest": float(bars.low.min()),
        "highest": float(bars.high.max()),
        "bars_with_spread": len(spreads),
        "median_spread_pips": round(float(np.median(spreads)) / instrument.pip, 2) if len(spreads) else None,
        "read": list(bars.notes),
        "repairs": list(bars.repairs),
        "remarks": _remarks(bars),
        "gaps": find_gaps(bars, fx_hours=bool(instrument.base)),
    }


def find_gaps(bars: Bars, fx_hours: bool) -> list[dict[str, Any]]:
    """Where bars are missing, longest first. Weekends, a share's nights and short lulls don't count."""
    days, time = bars.trading_day, bars.time
    if bars.period > DAY:
        missing = np.rint(np.diff(time) / bars.period).astype(int) - 1
    else:
        week = "1111111" if (weekdays_of(days) >= SATURDAY).any() else "1111100"
        missing = np.maximum(np.busday_count(days[:-1] + 1, days[1:], week), 0)
    if bars.period < DAY:
        lost, day_steps = np.diff(time) - bars.period, np.diff(days)
        unbroken = (day_steps <= DAY) & (lost >= max(HOUR, bars.period))
        if not fx_hours:
            unbroken &= day_steps < DAY
        missing = np.where(unbroken, lost // bars.period, missing * (DAY // bars.period))
    rows = np.flatnonzero(missing > 0)
    rows = rows[np.argsort(-missing[rows], kind="stable")]
    edges = zip(
        bars.select(rows).labels(), bars.select(rows + 1).labels(), missing[rows].tolist(), strict=True
    )
    return [{"after": after, "before": before, "missing": count} for after, before, count in edges]


def long_gaps(bars: Bars) -> list[dict[str, str]]:
    """Holes that no holiday explains, oldest first."""
    rows = np.flatnonzero(np.diff(bars.time) > bars.period + _LONGEST_HOLIDAY)
    edges = zip(bars.select(rows).labels(), bars.select(rows + 1).labels(), strict=True)
    return [{"after": after, "before": before} for after, before in edges]


def _remarks(bars: Bars) -> list[str]:
    if bars.close_only:
        return ["Closes only: orders, stops and targets fill on a path that is drawn between them."]
    flat = bars.high == bars.low
    if flat.mean() < 0.01:
        return []
    return [f"There is no range in {count_dated(bars.time[flat], 'bar')}: orders fill at their one price."]


def description_text(facts: dict[str, Any]) -> str:
    gaps = [f"{gap['missing']:,} missing between {gap['after']} and {gap['before']}" for gap in facts["gaps"]]
    if len(gaps) > _LISTED_GAPS:
        gaps[_LISTED_GAPS:] = [f"and {len(gaps) - _LISTED_GAPS:,} more, none longer; --json lists them all"]
    spread = f"median {facts['median_spread_pips']} pips, in {facts['bars_with_spread']:,} bars"
    sections = {
        "Source": [facts["source"]],
        "Bars": ["{bars:,} {timeframe} of {symbol}, {first} to {last}".format_map(facts)],
        "Prices": [f"{facts['lowest']:.10g} to {facts['highest']:.10g}", *facts["remarks"]],
        "Spread": [spread] if facts["bars_with_spread"] else ["not in the data"],
        "Read as": facts["read"],
        "Repairs": facts["repairs"] or ["none"],
        "Gaps": gaps or ["none"],
    }
    return "\n".join(
        f"{'' if index else title:9}{line}"
        for title, lines in sections.items()
        for index, line in enumerate(lines)
    )


def csv_text(bars: Bars, instrument: Instrument) -> Iterator[str]:
    """`time,open,high,low,close` and any `repair_columns`, in pieces.

    A close-only bar opens at the close before it.
    """
    extras, price = bars.repair_columns(), f"%.{instrument.digits}f"
    yield ",".join([_CONVERTED_HEADER, *extras]) + "\n"
    row_format = ",".join(["%s", *[price] * 4, *["%.12g"] * len(extras)]) + "\n"
    columns = [bars.open, bars.high, bars.low, bars.close, *extras.values()]
    for start in range(0, len(bars), _CHUNK):
        rows = slice(start, start + _CHUNK)
        cells = zip(bars.select(rows).labels(), *(values[rows].tolist() for values in columns), strict=True)
        yield "".join(row_format % row for row in cells)


def is_conversion_of(bars: Bars, instrument: Instrument, path: Path) -> bool:
    """Whether `csv_text` wrote this file from the same prices. Its header alone could be any price file's."""
    if first_line(path) not in (_CONVERTED_HEADER, ",".join([_CONVERTED_HEADER, *REPAIR_COLUMNS])):
        return False
    with path.open(encoding="utf-8", errors="replace") as file:
        written = {_prices_of(line) for line in islice(file, 1, _CHUNK)}
    shared = bars.select(np.isin(bars.labels(), [line.partition(",")[0] for line in written]))
    lines = "".join(csv_text(shared, instrument)).splitlines()[1:]
    # A source may have revised a few.
    return 2 * sum(_prices_of(line) in written for line in lines) > len(lines)


def _prices_of(line: str) -> str:
    return ",".join(line.rstrip().split(",")[:5])

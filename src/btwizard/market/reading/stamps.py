"""Dates and times from text. pandas parses each distinct date and each distinct time of day once."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from btwizard.arrays import Bools, Ints, Times
from btwizard.errors import WizardError
from btwizard.market.reading.stamp_forms import date_fields, form_of, iso_time

Fault = Callable[[int, str], WizardError]
Text = NDArray[np.bytes_]

_NO_DATE = "is not a date. Write dates as 2024-01-31, and times as 2024-01-31 17:00."
_ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_SHAPE = bytes.maketrans(b"012345678", b"999999999")
_EPOCH, _EARLIEST, _LATEST = np.array(["1970", "1900", "2200"], "datetime64[s]")


class Stamps(NamedTuple):
    clock: Times
    """As written."""
    utc: Times | None = None
    """Where the stamps name their zone."""
    note: str = ""
    has_time: bool = True
    """Whether a time of day is written, be it only 00:00."""


def parse_stamps(
    text: Text, fault: Fault, order: str | None, likely_order: str | None, way_out: str
) -> Stamps:
    """Parse text cells. `order` is the user's word, and `likely_order` the vendor's habit."""

    def refuse(rows: Bools, cause: str) -> WizardError:
        row = int(rows.argmax())
        return fault(row, f"'{_decoded(text[row]).strip()}' {cause}")

    # Stamps that differ only in their digits are cut into date and time at the same place.
    shapes, examples = _distinct(text, by=np.frombuffer(text.tobytes().translate(_SHAPE), text.dtype))
    forms = [form_of(example) for example in examples]
    if None in forms:
        raise refuse(shapes == forms.index(None), _NO_DATE)
    kinds, starts, ends, has_time = map(np.array, zip(*filter(None, forms), strict=True))
    dates = np.strings.slice(text, starts[shapes], ends[shapes])
    times = np.strings.slice(text, np.where(kinds == "date", ends, text.itemsize)[shapes], text.itemsize)
    clock, utc = _times_of_day(times)
    if np.isnat(clock).any():
        raise refuse(np.isnat(clock), _NO_DATE)
    if (rows := (kinds == "epoch")[shapes]).any():
        clock[rows] = utc[rows] = _EPOCH + dates[rows].astype(np.int64)
    if (rows := (kinds == "serial")[shapes]).any():
        # A spreadsheet rounds the fraction of a day that is the time.
        days = np.strings.replace(dates[rows], b",", b".").astype(float)
        clock[rows] = np.datetime64("1899-12-30") + np.rint(days * 1440).astype("timedelta64[m]")
    date_rows, written = _distinct(np.where((kinds == "date")[shapes], dates, b"19700101"))

    fields = [date_fields(date) for date in written]
    unsettled = [date for date, (_, sure_order) in zip(written, fields, strict=True) if not sure_order]
    orders = [order or "dmy"]
    if unsettled and not order:
        orders = ["dmy", "mdy"] if any(date[-4:].isdigit() for date in unsettled) else list(_ORDER_NAMES)
    readings = {name: _midnights(fields, name)[date_rows] + (clock - _EPOCH) for name in orders}
    faulty = {name: ~((read >= _EARLIEST) & (read < _LATEST)) for name, read in readings.items()}
    valid = {name: readings[name] for name in orders if not faulty[name].any()}
    if not valid:
        best = max(orders, key=lambda name: faulty[name].argmax())
        raise refuse(faulty[best], f"is not a date{f' when read {_ORDER_NAMES[best]}' * bool(unsettled)}.")
    name = _choose(valid, "dmy" if all("." in date[:3] for date in unsettled) else likely_order)
    if name is None:
        one, other, *_ = valid.values()
        raise refuse(one != other, f"could be read {' or '.join(_ORDER_NAMES[n] for n in valid)}. {way_out}")
    zoned = ~np.isnat(utc)
    if zoned.any() and not zoned.all():
        raise refuse(zoned != zoned[0], "and the first row don't both name their time zone.")
    note = f"dates: such as {_decoded(text[0]).strip()}" + f", {_ORDER_NAMES[name]}" * bool(unsettled)
    return Stamps(valid[name], valid[name] + (utc - clock) if zoned[0] else None, note, bool(has_time.any()))


def _decoded(cell: bytes) -> str:
    return cell.decode(errors="replace")


def _distinct(text: Text, by: Text | None = None) -> tuple[Ints, list[str]]:
    """Each cell's group among those that are equal, or whose `by` is, and the first cell of each group."""
    keys = text if by is None else by
    # Taken eight bytes at a time, a million cells need no Python object each.
    words = keys.astype(f"S{np.strings.str_len(keys).max() // 8 * 8 + 8}").view(np.uint64)
    table = pd.DataFrame(words.reshape(len(keys), -1))
    groups = table.groupby(list(table), sort=False).ngroup()
    return groups.to_numpy(), [_decoded(cell) for cell in text[~groups.duplicated()]]


def _times_of_day(times: Text) -> tuple[Times, Times]:
    """On the first day of 1970: as written, and in UTC. NaT for a time that can't be, or with no zone."""
    rows, written = _distinct(times)
    clocks, offsets = zip(*map(iso_time, written), strict=True)
    utc = _parsed(np.strings.add(clocks, offsets), "mixed")
    clock = np.where(np.isnat(utc), utc, _parsed(clocks, "mixed"))
    return clock[rows], np.where(np.array(offsets) != "", utc, np.datetime64("NaT"))[rows]


def _midnights(dates: list[tuple[list[str], str | None]], order: str) -> Times:
    """The dates, with the unsettled ones read in this order. NaT where that makes no date."""
    texts = np.array([" ".join(fields) for fields, _ in dates])
    formats = np.array([_format(fields, sure_order or order) for fields, sure_order in dates])
    midnights = np.empty(len(dates), "datetime64[s]")
    for form in np.unique(formats):
        midnights[formats == form] = _parsed(texts[formats == form], form)
    return midnights


def _format(fields: list[str], order: str) -> str:
    year = "Y" if len(fields[order.index("y")]) > 2 else "y"
    return " ".join(f"%{letter}" for letter in order.replace("y", year))


def _parsed(texts: Any, form: str) -> Times:
    moments = pd.to_datetime(list(map(str, texts)), format=str(form), errors="coerce", utc=True)
    return np.asarray(moments.tz_localize(None), "datetime64[s]")


def _choose(valid: dict[str, Times], likely: str | None) -> str | None:
    """The one order that the dates allow, or None."""
    if "ymd" in valid and len(valid) > 1:
        # With day and year swapped, neighbouring rows fall years apart.
        spans = {name: np.ptp(clock.view(np.int64)) for name, clock in valid.items()}
        year_first = spans.pop("ymd")
        if year_first * 10 < min(spans.values()):
            return "ymd"
        if year_first >= min(spans.values()):
            valid = {name: valid[name] for name in spans}
    first, *others = valid
    if all((valid[name] == valid[first]).all() for name in others):
        return first
    if likely in valid:
        return likely
    # Over a year of firsts of the month is monthly data, not the first twelve days of each January.
    monthly = [
        name
        for name, clock in valid.items()
        if (clock == clock.astype("datetime64[M]")).all() and np.ptp(clock) >= np.timedelta64(365, "D")
    ]
    return monthly[0] if len(monthly) == 1 else None

"""Dates and times from text. Stamps are grouped by form, so a million parse as fast as a few sums."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from btwizard.arrays import Bools, Ints, Times
from btwizard.errors import WizardError
from btwizard.market.reading.stamp_forms import FORM_OF, Form, read_form

Fault = Callable[[int, str], WizardError]
Text = NDArray[np.bytes_]
Codes = NDArray[np.uint8]

_ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_MAX_FORMS = 1000
_SPREADSHEET_EPOCH = 25_569
_EARLIEST, _LATEST = np.datetime64("1900", "s"), np.datetime64("2200", "s")


class Stamps(NamedTuple):
    clock: Times
    """As written."""
    utc: Times | None = None
    """Where the stamps name their zone."""
    note: str = ""
    has_time: bool = True
    """Whether a time of day is written, be it only 00:00."""


@dataclass
class _Parts:
    """A value a row. Where `unsettled`, the date's three numbers stand in their written order."""

    date: Ints
    seconds: Ints
    offset: Ints
    zoned: Bools
    unsettled: Bools
    short_year: Bools
    bad: Bools
    dotted: bool = False
    has_time: bool = False


def parse_stamps(
    text: Text, fault: Fault, order: str | None, likely_order: str | None, way_out: str
) -> Stamps:
    """Parse text cells. `order` is the user's word, and `likely_order` the vendor's habit."""
    parts = _split(text)

    def refuse(rows: Bools, cause: str) -> WizardError:
        row = int(rows.argmax())
        return fault(row, f"'{_shown(text[row])}' {cause}")

    if parts.bad.any():
        raise refuse(parts.bad, "is not a date. Write dates as 2024-01-31, and times as 2024-01-31 17:00.")
    orders = [order or "dmy"]
    if parts.unsettled.any() and not order:
        orders = ["dmy", "mdy", "ymd"] if parts.short_year[parts.unsettled].all() else ["dmy", "mdy"]
    readings = {name: _calendar(parts, name) for name in orders}
    valid = {name: clock for name, clock in readings.items() if not np.isnat(clock).any()}
    if not valid:
        best = max(readings, key=lambda name: np.isnat(readings[name]).argmax())
        how = f" when read {_ORDER_NAMES[best]}" if parts.unsettled.any() else ""
        raise refuse(np.isnat(readings[best]), f"is not a date{how}.")
    name = _choose(valid, "dmy" if parts.dotted else likely_order)
    if name is None:
        one, other, *_ = valid.values()
        raise refuse(
            one != other, f"could be read {' or '.join(map(_ORDER_NAMES.__getitem__, valid))}. {way_out}"
        )
    if parts.zoned.any() and not parts.zoned.all():
        raise refuse(parts.zoned != parts.zoned[0], "and the first row don't both name their time zone.")
    note = f"dates: such as {_shown(text[0])}" + f", {_ORDER_NAMES[name]}" * bool(parts.unsettled.any())
    return Stamps(valid[name], valid[name] - parts.offset if parts.zoned[0] else None, note, parts.has_time)


def _shown(cell: bytes) -> str:
    return cell.decode(errors="replace").strip()


def _split(text: Text) -> _Parts:
    count = len(text)
    parts = _Parts(
        np.zeros((3, count), np.int64), *np.zeros((2, count), np.int64), *np.zeros((4, count), bool)
    )
    codes = text.view(np.uint8).reshape(count, -1)
    forms = np.frombuffer(text.tobytes().translate(FORM_OF), text.dtype)
    left = np.arange(count)
    for _ in range(_MAX_FORMS):
        form = read_form(bytes(forms[0]), bytes(text[left[0]])[:2])
        if form is None:
            break
        same = forms == forms[0]
        rows = slice(None) if len(left) == count and same.all() else left[same]
        _fill(parts, rows, codes[rows], form)
        left, forms = left[~same], forms[~same]
        if not len(left):
            return parts
    parts.bad[left[0]] = True
    return parts


def _fill(parts: _Parts, rows: slice | Ints, codes: Codes, form: Form) -> None:
    def number(name: str, default: int = 0) -> Any:
        if name not in form.spans:
            return default
        start, stop = form.spans[name]
        value = np.zeros(len(codes), np.int64)
        for column in range(start, stop):
            value *= 10
            value += codes[:, column] & 15
        return value

    words = form.words
    parts.has_time |= "hour" in words or len(words.get("count", b"")) > 5
    if "count" in words:
        digits, count = len(words["count"]), number("count")
        parts.date[:, rows] = [[1970], [1], [1]]
        if digits == 5:
            fraction = number("fraction") / 10 ** len(words.get("fraction", b""))
            # A spreadsheet counts days, and rounds the fraction that is the time.
            parts.seconds[rows] = (count - _SPREADSHEET_EPOCH) * 86_400 + np.rint(fraction * 1440) * 60
        else:
            parts.seconds[rows], parts.zoned[rows] = count // 1000 ** ((digits - 8) // 3), True
        return
    if "first" in words:
        date = number("first"), number("second"), number("year") + number("third")
        parts.unsettled[rows], parts.dotted = True, words["gap"].startswith(b".")
    else:
        date = number("year"), form.month or number("month"), number("day", 1)
    parts.short_year[rows] = len(words.get("year", b"")) < 4
    for place, value in enumerate(date):
        parts.date[place, rows] = value
    hour, minute, second = number("hour"), number("minute"), number("seconds")
    parts.bad[rows] = (hour > (12 if "half" in words else 24)) | (minute > 59) | (second > 59)
    if "half" in words:
        hour = hour % 12 + 12 * (words["half"] == b"p")
    parts.seconds[rows] = hour * 3600 + minute * 60 + second
    if "utc" in words or "sign" in words:
        sign = -1 if words.get("sign") == b"-" else 1
        parts.offset[rows], parts.zoned[rows] = (
            sign * (number("zone_hour") * 60 + number("zone_minute")) * 60,
            True,
        )


def _calendar(parts: _Parts, order: str) -> Times:
    """The stamps with unsettled dates read in this order. NaT where that makes no date."""
    date = parts.date
    if parts.unsettled.any():
        date = np.where(parts.unsettled, date[[order.index(letter) for letter in "ymd"]], date)
    year, month, day = date
    if parts.short_year.any():
        year = year + parts.short_year * np.where(year < 70, 2000, 1900)
    month_starts = np.arange("1900-01", "2200-02", dtype="datetime64[M]").astype("datetime64[s]")
    index = np.clip((year - 1900) * 12 + month - 1, 0, len(month_starts) - 2)
    midnight = month_starts[index] + (day - 1) * 86_400
    clock = midnight + parts.seconds
    sound = (month >= 1) & (month <= 12) & (day >= 1) & (midnight < month_starts[index + 1])
    sound &= (year >= 1900) & (year < 2200) & (clock >= _EARLIEST) & (clock < _LATEST)
    return np.where(sound, clock, np.datetime64("NaT"))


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

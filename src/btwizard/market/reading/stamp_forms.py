"""The ways to write a date and a time, and their respelling for pandas."""

import re
from typing import NamedTuple

from btwizard.market.reading.names import plain

_MONTHS = (
    "jan ene gen sty oca",
    "feb fev lut sub",
    "mar mrz mrt maa",
    "apr abr avr kwi nis",
    "may mai mag maj mei",
    "jun giu cze haz juin",
    "jul lug lip tem juil",
    "aug ago aou sie agu",
    "sep set wrz eyl",
    "oct okt out ott paz eki",
    "nov lis kas",
    "dec dez dic gru ara",
)
_MONTH_NUMBERS = {name: str(number) for number, names in enumerate(_MONTHS, 1) for name in names.split()}

_NAME = r"((?:[a-z]|[^\0-\x7f]){3,12})\.?"
_GAP = "[-./ ,年月년월]{1,3}"
_NTH = "(?:st|nd|rd|th|[日일.])?"
_DATES = {
    rf"(\d{{4}}){_GAP}(\d\d?){_GAP}(\d\d?){_NTH}": "ymd",
    rf"(\d\d?){_GAP}(\d\d?){_GAP}(\d{{4}}|\d\d)\.?": None,
    rf"(\d\d?){_NTH}[-/ ]?{_NAME}[-/ ,]{{0,2}}(\d{{4}}|\d\d)": "dmy",
    rf"{_NAME}[-/ ](\d\d?){_NTH}[-/ ,]{{1,2}}(\d{{4}}|\d\d)": "mdy",
    rf"(\d{{4}})[-/ ]{_NAME}[-/ ](\d\d?)": "ymd",
    r"(\d{4})(\d\d)(\d\d)(?:\.\d)?": "ymd",
    r"(\d{4})[-/m](\d\d)": "ym",
    rf"{_NAME}[- ](\d{{4}})": "my",
}
"""Each pattern, and the order of its fields where it has but one."""
_TIME = re.compile(
    r"(?P<clock>[t_ ,-]+\d\d?[:.]\d\d(?:[:.]\d\d(?:[.,:]\d+)?)?|[t_ ]*\d{4}(?:\d\d|\d{5})?)?"
    r"(?:[ \u202f]?(?P<half>[ap])\.?m\.?)?"
    r" ?(?P<utc>z|utc|gmt)? ?(?:(?P<sign>[-+])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?)? *",
    re.ASCII,
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
# The digits after an epoch's seconds are left out. 202401311200 is a date, though as long as an epoch.
_EPOCH_DIGITS = r"(?!(?:19|20)\d{10}\b|\d{15}\b)(?P<date>\d{9,10})(?:\d{3}){0,3}"
_KINDS = {
    "serial": re.compile(r" *(?P<date>\d{5}(?:[.,]\d+)?) *", re.ASCII),
    "epoch": re.compile(rf" *{_EPOCH_DIGITS}(?:[.,]\d+)? *", re.ASCII),
    "date": re.compile(rf"[ ']*{_WEEKDAY}(?P<date>{'|'.join(_DATES)}){_TIME.pattern}", re.ASCII),
}


class StampForm(NamedTuple):
    kind: str
    """`date`, `serial` for a spreadsheet's count of days, or `epoch` for a count of seconds."""
    start: int
    end: int
    """The date or the count lies between these bytes. A date's time and zone follow it."""
    has_time: bool


def form_of(cell: str) -> StampForm | None:
    """None for what doesn't look like a date."""
    for kind, pattern in _KINDS.items():
        match = pattern.fullmatch(cell.lower()) if len(cell) <= 64 else None
        if match and (kind != "date" or all(date_fields(match["date"])[0])):
            start, end = (len(cell[:place].encode(errors="replace")) for place in match.span("date"))
            return StampForm(kind, start, end, kind == "epoch" or bool(match.groupdict().get("clock")))
    return None


def date_fields(date: str) -> tuple[list[str], str | None]:
    """A date's numbers as written, with none for an unknown month's name, and their order if it is sure."""
    for pattern, order in _DATES.items():
        if match := re.fullmatch(pattern, date.lower(), re.ASCII):
            return [field.zfill(2) if field.isdigit() else _month(field) for field in match.groups()], order
    raise ValueError(date)


def iso_time(time: str) -> tuple[str, str]:
    """What follows a date, as that time of the first day of 1970, and its zone's offset if it names one."""
    match = _TIME.fullmatch(time.lower())
    assert match is not None
    hour, minute, second, *_ = *re.findall(r"\d\d?", match["clock"] or ""), "00", "00", "00"
    day, hour = ("02", "00") if hour == "24" and not match["half"] else ("01", hour)
    clock = f"1970-01-{day} {hour:0>2}:{minute}:{second}" + (f" {match['half']}m" if match["half"] else "")
    offset = f"{match['sign'] or '+'}{match['hours'] or 0:0>2}:{match['minutes'] or '00'}"
    return clock, offset if match["utc"] or match["sign"] else ""


def _month(name: str) -> str:
    return _MONTH_NUMBERS.get(plain(name)[:4]) or _MONTH_NUMBERS.get(plain(name)[:3], "")

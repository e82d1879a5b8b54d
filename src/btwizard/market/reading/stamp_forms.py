"""The ways to write a date and a time. A form is a stamp with every digit written as 9."""

import re
from dataclasses import dataclass
from functools import lru_cache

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
_MONTH_NUMBERS = {name: number for number, names in enumerate(_MONTHS, 1) for name in names.split()}

_WORD = r"(?:[a-z]|[\x80-\xff]){3,12}\.?"
_GAP = r"(?:[-./ ,]|\xe5\xb9\xb4|\xe6\x9c\x88|\xeb\x85\x84|\xec\x9b\x94){1,3}"
_NTH = r"(?:st|nd|rd|th|\xe6\x97\xa5|\xec\x9d\xbc|\.)?"
_DATES = (
    rf"(?P<year>9999){_GAP}(?P<month>99?){_GAP}(?P<day>99?){_NTH}",
    rf"(?P<first>99?)(?P<gap>{_GAP})(?P<second>99?){_GAP}(?:(?P<year>9999)|(?P<third>99))\.?",
    rf"(?P<day>99?){_NTH}[-/ ]?(?P<name>{_WORD})[-/ ,]{{0,2}}(?P<year>9999|99)",
    rf"(?P<name>{_WORD})[-/ ](?P<day>99?){_NTH}[-/ ,]{{1,2}}(?P<year>9999|99)",
    rf"(?P<year>9999)[-/ ](?P<name>{_WORD})[-/ ](?P<day>99?)",
    r"(?P<year>9999)(?P<month>99)(?P<day>99)(?:\.9)?",
    r"(?P<year>9999)[-/m](?P<month>99)",
    rf"(?P<name>{_WORD})[- ](?P<year>9999)",
)
_TIMES = (
    r"(?:[t_ ,-]+(?P<hour>99?)[:.](?P<minute>99)(?:[:.](?P<seconds>99)(?:[.,:]9+)?)?)?",
    r"[t_ ]*(?P<hour>99)(?P<minute>99)(?:(?P<seconds>99)(?:999)?)?",
)
_HALF = r"(?:(?: |\xe2\x80\xaf)?(?P<half>[ap])\.?m\.?)?"
_ZONE = r" ?(?P<utc>z|utc|gmt)? ?(?:(?P<sign>[-+])(?P<zone_hour>99?)(?::?(?P<zone_minute>99))?)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_PATTERNS = [
    re.compile(rf"[ ']*{_WEEKDAY}{date}{time}{_HALF}{_ZONE} *".encode()) for time in _TIMES for date in _DATES
]
_COUNT = re.compile(rb" *(?P<count>9{5}|9{9,10}|9{12,13}|9{16}|9{18,19})(?:[.,](?P<fraction>9{1,12})9*)? *")

FORM_OF = bytes.maketrans(b"012345678ABCDEFGHIJKLMNOPQRSTUVWXYZ", b"999999999abcdefghijklmnopqrstuvwxyz")


@dataclass(frozen=True)
class Form:
    """Where a stamp's numbers stand, and its words."""

    spans: dict[str, tuple[int, int]]
    words: dict[str, bytes]
    month: int | None = None


@lru_cache(maxsize=4096)
def read_form(form: bytes, first_digits: bytes = b"") -> Form | None:
    """None for what is no date. `first_digits` tell 202401311200 from a count of milliseconds."""
    counted = _COUNT.fullmatch(form)
    if counted and len(counted["count"]) == 12 and first_digits in (b"19", b"20"):
        counted = None
    match = counted or next(filter(None, (pattern.fullmatch(form) for pattern in _PATTERNS)), None)
    if match is None:
        return None
    found = {name: text for name, text in match.groupdict().items() if text}
    spans = {name: match.span(name) for name, text in found.items() if text.isdigit()}
    if "name" not in found:
        return Form(spans, found)
    name = plain(found["name"].decode(errors="replace"))
    month = _MONTH_NUMBERS.get(name[:4]) or _MONTH_NUMBERS.get(name[:3])
    return Form(spans, found, month) if month else None


def form_of(cell: str) -> Form | None:
    written = cell.encode(errors="replace")
    return read_form(written.translate(FORM_OF), written[:2]) if len(written) <= 64 else None

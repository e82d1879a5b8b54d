"""What a page is made of. Every text here is plain: the template and the script escape it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

Width = Literal["full", "half", "third"]


@dataclass(frozen=True)
class Tile:
    """One headline figure."""

    key: str
    """Its name in the JSON output."""
    label: str
    value: str
    remark: str = ""
    beside: str = ""
    """The same figure for whatever the result is compared with."""
    sign: float = 0


class Interval(NamedTuple):
    label: str
    low: float
    value: float
    high: float


class Shaded(NamedTuple):
    """A table's cell, from red at -1 to green at 1."""

    text: str
    shade: float


@dataclass(frozen=True, kw_only=True)
class Block:
    title: str = ""
    note: str = ""
    width: Width = "full"

    @property
    def kind(self) -> str:
        return type(self).__name__.lower()


@dataclass(frozen=True)
class Chart(Block):
    """A plotly figure. Plotly reads its texts as HTML, so users' words go through `charts.literal`."""

    traces: Sequence[Mapping[str, Any]]
    layout: Mapping[str, Any] = field(default_factory=dict)
    height: int = 280
    view: tuple[int, int] | None = None
    """For a chart along the page's bars: the first and last row in view when it opens."""
    first_row: int = 0
    """Where its own bars begin among the page's."""
    skipped: Sequence[int] = ()
    """The page's rows, after that, on which it has no bar."""
    prices: bool = False
    """This is the chart on which a trade that is listed in its section is shown."""


@dataclass(frozen=True)
class Table(Block):
    """A few rows of figures, each led by its label."""

    rows: Sequence[Sequence[str | Shaded]]
    header: Sequence[str] = ()
    words: bool = False
    """The cells hold sentences, and not figures."""


class Column(NamedTuple):
    label: str
    decimals: int | None = None
    """None shows the value as it is."""
    signed: bool = False


@dataclass(frozen=True)
class Listing(Block):
    """Any number of rows, which the reader sorts and pages through."""

    columns: Sequence[Column]
    rows: Sequence[Sequence[Any]]
    spans: Sequence[tuple[int, int]] = ()
    """For each row, the bars that a click on it brings into the price chart."""
    details: Sequence[str] = ()
    """For each row, what is then said about it."""


@dataclass(frozen=True)
class Notes(Block):
    sentences: Sequence[str]


@dataclass(frozen=True)
class Code(Block):
    text: str


class Section(NamedTuple):
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Page:
    kind: str
    title: str
    subtitle: str
    verdict: str
    tiles: Sequence[Tile]
    sections: Sequence[Section]
    """Those with no blocks are left out."""
    findings: Sequence[str] = ()
    intervals: Sequence[Interval] = ()
    """Of Sharpe ratios."""
    times: Sequence[str] = ()
    """The names of the bars that charts run along."""

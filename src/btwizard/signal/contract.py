"""What a signal is given, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from btwizard.arrays import Bools, Floats, Times
from btwizard.market.bars import Bars
from btwizard.market.instrument import Instrument, find_instrument
from btwizard.plugins import Plugin
from btwizard.settings import Settings, setting

Side = Literal["long", "short"]
SIDES: tuple[Side, Side] = ("long", "short")
State = dict[str, NDArray[Any]]


class AccountView(NamedTuple):
    """The real account at a bar's close. Money is in the account's currency."""

    balance: float
    equity: float
    lots: float
    """Positive when long, negative when short."""
    exposure: float
    """The position's value over the balance, signed like `lots`."""
    open_profit: float
    bars_held: int


class Bar(NamedTuple):
    """One closed bar of bid prices. The last three fields are filled when `Signal.needs` asks for them."""

    time: datetime
    open: float
    high: float
    low: float
    close: float
    volume: float = 0.0
    next_time: datetime | None = None
    """When the next bar opens by the calendar, weekends passed over. It never comes from later bars."""
    series: Mapping[str, float] = MappingProxyType({})
    """The latest published value of each side series, NaN before the first."""
    account: AccountView | None = None


class SideSeries(Settings):
    """A dated series of numbers, such as an interest rate or another pair's closes."""

    name: str = setting(..., "The key of its value in `bar.series`")
    path: Path | None = setting(None, "A file with dates and values")
    column: str | None = setting(None, "The column to read, when the file has several")
    symbol: str | None = setting(None, "Read this symbol's closes: from `path`, or else from `source`")
    source: str = setting("ecb", "The data source for a symbol with no `path`")
    lag_days: float | None = setting(
        None, "Days from a value's date to its publication; unset: one period", ge=0
    )


@dataclass(frozen=True)
class Needs:
    """What a signal wants with each bar besides prices."""

    next_time: bool = False
    series: tuple[SideSeries, ...] = ()
    account: bool = False
    """The real account. Such a signal runs bar by bar, on backtrader alone."""


@dataclass(frozen=True)
class Context:
    """What a signal knows before its first bar."""

    instrument: Instrument = field(default_factory=lambda: find_instrument("EURUSD"))
    seed: int = 0


class Proposal(NamedTuple):
    """A signal's own levels and size for an entry. NaN leaves one to the strategy."""

    stop: float = np.nan
    """The distance from the entry, as a price."""
    take: float = np.nan
    size: float = np.nan
    """The share, 0..1, of the money rule's lots."""


@dataclass(frozen=True, eq=False)
class History:
    """Many bars at once, with a value a bar of whatever else the signal needs."""

    bars: Bars
    next_time: Times | None = None
    series: Mapping[str, Floats] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.bars)

    def __iter__(self) -> Iterator[Bar]:
        bars = self.bars
        prices = (
            values.tolist() for values in (bars.time, bars.open, bars.high, bars.low, bars.close, bars.volume)
        )
        next_times = [None] * len(bars) if self.next_time is None else self.next_time.tolist()
        for row, values in enumerate(zip(*prices, next_times, strict=True)):
            bar = Bar(*values)
            if self.series:
                latest = {name: float(series[row]) for name, series in self.series.items()}
                bar = bar._replace(series=MappingProxyType(latest))
            yield bar

    def select(self, rows: slice) -> "History":
        next_time = None if self.next_time is None else self.next_time[rows]
        return History(self.bars.select(rows), next_time, {name: v[rows] for name, v in self.series.items()})


@dataclass(frozen=True, eq=False)
class Scores:
    """A signal's answers, a row a bar."""

    long: Floats
    short: Floats
    veto: Bools | None = None
    proposals: Floats | None = None
    """Shaped (bar, side, field): long then short, and the fields of `Proposal`."""
    diagnostics: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """Anything else worth showing, such as a learner's loss. The first axis is the bar."""

    def select(self, rows: Any) -> "Scores":
        veto, proposals = (None if values is None else values[rows] for values in (self.veto, self.proposals))
        diagnostics = {name: values[rows] for name, values in self.diagnostics.items()}
        return Scores(self.long[rows], self.short[rows], veto, proposals, diagnostics)


class Signal(Plugin, ABC):
    """A voter. Declare settings in a nested `Settings` class, set up in `start`, and write three methods."""

    learns = False
    """Whether past outcomes shape the scores. A saved learner is never tested on dates it has seen."""

    def __init__(self, context: Context | None = None, /, **settings: Any) -> None:
        super().__init__(**settings)
        self.context = context or Context()
        self.frozen = False
        """While true, a learner keeps its weights, and its inputs and recurrent state keep moving."""
        self.start()

    def start(self) -> None:
        """Set up the state. `self.settings` and `self.context` are ready."""

    def needs(self) -> Needs:
        return Needs()

    def warm_up(self) -> int:
        """How many bars pass before the signal can speak. A run with no more than these is refused."""
        return 0

    @abstractmethod
    def update(self, bar: Bar) -> None:
        """Take in one closed bar."""

    @abstractmethod
    def long_condition(self) -> float:
        """The case for buying, 0..100. It changes nothing."""

    @abstractmethod
    def short_condition(self) -> float:
        """The case for selling, 0..100. It changes nothing."""

    def veto(self) -> bool:
        """Whether to forbid opening and closing by signal at this close."""
        return False

    def proposal(self, side: Side) -> Proposal | None:
        """The signal's own stop, target and size for an entry on `side`."""
        return None

    def diagnostics(self) -> Mapping[str, Any]:
        """The latest bar's row of `Scores.diagnostics`, with the same keys and shapes on every bar."""
        return {}

    def score_history(self, history: History) -> Scores:
        """Take in many bars, exactly as `update` would one by one. Override it only to be faster."""
        recorder = Recorder()
        for bar in history:
            self.update(bar)
            recorder.note(self)
        return recorder.scores()

    def state(self) -> State | None:
        """Everything needed to go on from here, as arrays. With None, a checkpoint replays its bars instead."""
        return None

    def restore(self, state: State) -> None:
        """Take back what `state` gave."""
        raise NotImplementedError(f"{type(self).__name__} gives a state, so it must define restore()")


class Recorder:
    """Gathers a signal's answers, bar by bar, into `Scores`."""

    def __init__(self) -> None:
        self._rows: list[tuple[Any, ...]] = []

    def note(self, signal: Signal) -> None:
        proposals = signal.proposal("long"), signal.proposal("short")
        answers = signal.long_condition(), signal.short_condition(), signal.veto()
        self._rows.append((*answers, proposals, signal.diagnostics()))

    def scores(self) -> Scores:
        if not self._rows:
            return Scores(np.zeros(0), np.zeros(0))
        long, short, veto, proposals, diagnostics = zip(*self._rows, strict=True)
        proposes = any(pair != (None, None) for pair in proposals)
        return Scores(
            np.array(long, float),
            np.array(short, float),
            np.array(veto, bool) if any(veto) else None,
            np.array([[own or Proposal() for own in pair] for pair in proposals], float)
            if proposes
            else None,
            {name: np.array([row[name] for row in diagnostics]) for name in diagnostics[0]},
        )

"""What a signal is given, and what it gives back."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from btwizard.arrays import Bools, Floats, Times
from btwizard.errors import WizardError
from btwizard.market.bars import Bars
from btwizard.market.instrument import Instrument, find_instrument
from btwizard.plugins import Plugin
from btwizard.settings import Settings, setting

Side = Literal["long", "short"]
SIDES: tuple[Side, Side] = ("long", "short")
State = dict[str, NDArray[Any]]

IMPORTED_AT = datetime.now().timestamp()
"""No signal's class is older than this."""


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


class Answer(NamedTuple):
    """All that a signal says about one bar. The default is silence."""

    long: float = 0.0
    short: float = 0.0
    veto: bool = False
    proposals: tuple[Proposal | None, Proposal | None] = (None, None)
    diagnostics: Mapping[str, Any] = MappingProxyType({})

    def checked(self) -> "Answer":
        for side, score, proposal in zip(SIDES, (self.long, self.short), self.proposals, strict=True):
            if not (hasattr(score, "__float__") and 0 <= score <= 100):
                raise WizardError(f"its {side} score is {score}, and must be a number from 0 to 100.")
            if proposal is not None:
                _check_proposal(side, proposal)
        return self


def _check_proposal(side: Side, proposal: Proposal) -> None:
    if not isinstance(proposal, Proposal):
        raise WizardError(f"its {side} proposal is {proposal!r}, and must be a Proposal or None.")
    for name, value in proposal._asdict().items():
        if value < 0 or value == np.inf or (name == "size" and value > 1):
            allowed = "a share from 0 to 1" if name == "size" else "a distance of 0 or more"
            raise WizardError(f"its proposed {side} {name} is {value}, and must be {allowed}.")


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
        columns = bars.time, bars.open, bars.high, bars.low, bars.close, bars.volume
        prices = (values.tolist() for values in columns)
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

    @classmethod
    def of(cls, answers: Sequence[Answer]) -> "Scores":
        if not answers:
            return cls.silent(0)
        long, short, veto, pairs, diagnostics = zip(*answers, strict=True)
        proposals = None
        if any(pair != (None, None) for pair in pairs):
            proposals = np.array([[own or Proposal() for own in pair] for pair in pairs], float)
        return cls(
            np.array(long, float),
            np.array(short, float),
            np.array(veto, bool) if any(veto) else None,
            proposals,
            {name: np.array([row[name] for row in diagnostics]) for name in diagnostics[0]},
        )

    @classmethod
    def silent(cls, rows: int) -> "Scores":
        return cls(np.zeros(rows), np.zeros(rows))

    @classmethod
    def join(cls, pieces: Sequence["Scores"]) -> "Scores":
        """The pieces end to end. Where only some have proposals or a diagnostic, the rest get NaN."""
        pieces = [piece for piece in pieces if len(piece.long)] or [cls.silent(0)]

        def column(parts: list[Any], filler: Any) -> Any:
            shape = next((part.shape[1:] for part in parts if part is not None), None)
            if shape is None:
                return None
            sizes = ((len(piece.long), *shape) for piece in pieces)
            filled = zip(parts, sizes, strict=True)
            return np.concatenate([np.full(size, filler) if part is None else part for part, size in filled])

        names = dict.fromkeys(name for piece in pieces for name in piece.diagnostics)
        return cls(
            np.concatenate([piece.long for piece in pieces]),
            np.concatenate([piece.short for piece in pieces]),
            column([piece.veto for piece in pieces], False),
            column([piece.proposals for piece in pieces], np.nan),
            {name: column([piece.diagnostics.get(name) for piece in pieces], np.nan) for name in names},
        )

    def answer(self, row: int) -> Answer:
        """One bar's row, without its diagnostics."""
        answer = Answer(float(self.long[row]), float(self.short[row]))
        if self.veto is not None:
            answer = answer._replace(veto=bool(self.veto[row]))
        if self.proposals is not None:
            long, short = self.proposals[row].tolist()
            answer = answer._replace(proposals=(Proposal(*long), Proposal(*short)))
        return answer

    def select(self, rows: Any) -> "Scores":
        veto, proposals = (None if values is None else values[rows] for values in (self.veto, self.proposals))
        diagnostics = {name: values[rows] for name, values in self.diagnostics.items()}
        return Scores(self.long[rows], self.short[rows], veto, proposals, diagnostics)


class Signal(Plugin, ABC):
    """A voter. Declare settings in a nested `Settings` class, set up in `start`, and write three methods."""

    learns = False
    """Whether past outcomes shape the scores. A saved learner is never tested on dates it has seen."""

    cacheable = False
    """Keep the scores on disk. Set it in a slow signal whose scores follow from its bars, its settings, the
    files that those name, and the code of its own file or package. A subclass must set it again."""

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
            try:
                self.update(bar)
                recorder.note(self)
            except Exception as error:
                error.add_note(on_bar(bar.time))
                raise
        return recorder.scores()

    def state(self) -> State | None:
        """All that is needed to go on from here, as arrays. With None, a checkpoint replays the bars."""
        return None

    def restore(self, state: State) -> None:
        """Take back what `state` gave."""
        raise NotImplementedError(f"{type(self).__name__} gives a state, so it must define restore()")


class Recorder:
    """Gathers a signal's answers, bar by bar, into `Scores`."""

    def __init__(self) -> None:
        self._answers: list[Answer] = []

    def note(self, signal: Signal) -> None:
        self._answers.append(ask(signal))

    def scores(self) -> Scores:
        return Scores.of(self._answers)


def ask(signal: Signal) -> Answer:
    """What the signal says about the last bar that it took in."""
    long, short, veto = signal.long_condition(), signal.short_condition(), bool(signal.veto())
    proposals = signal.proposal("long"), signal.proposal("short")
    return Answer(long, short, veto, proposals, dict(signal.diagnostics())).checked()


def bar_name(time: datetime | np.datetime64) -> str:
    return str(time).replace("T", " ").removesuffix(" 00:00:00")


def on_bar(time: datetime | np.datetime64) -> str:
    return f"on the bar of {bar_name(time)}"

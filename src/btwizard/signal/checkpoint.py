"""An ensemble on disk: each signal's settings and state, and the bars that led to them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import to_jsonable_python

from btwizard.errors import WizardError
from btwizard.frames import Frame
from btwizard.market.bars import Bars
from btwizard.market.quotes import stamp_text
from btwizard.market.timeframes import LONGEST_HOLIDAY, timeframe_name
from btwizard.signal.array_file import ArrayFormat, nest, under
from btwizard.signal.contract import State
from btwizard.signal.journal import Journal
from btwizard.signal.runner import SignalRunner
from btwizard.storage import OutputKind

FORMAT = ArrayFormat("checkpoint", 2)
CHECKPOINT = OutputKind("a checkpoint", FORMAT.recognises)

_GROUPS = {"states": "state", "series": "series", "next_series": "next_series"}


@dataclass(frozen=True)
class Checkpoint:
    journal: Journal
    seed: int
    signals: Mapping[str, Mapping[str, Any]]
    """By name, what `_identity` gave."""
    states: Mapping[str, State]
    """A signal that gives no state has none here, and replays the journal."""
    series: Mapping[str, State]
    """For such a signal, its side series on those bars. Version 1 kept none."""
    next_series: Mapping[str, State] = field(default_factory=dict)
    """For `next`, which takes its last bar in again: each signal's side series on that bar."""
    origin: str = "the checkpoint"

    @classmethod
    def of(cls, runners: Sequence[SignalRunner], journal: Journal, seed: int) -> "Checkpoint":
        if not journal:
            raise WizardError("There is nothing to save before the first bar.")
        states = {runner.name: state for runner in runners if (state := runner.state()) is not None}
        series = {runner.name: read for runner in runners if (read := runner.series_read())}
        return cls(
            journal.copy(), seed, {runner.name: _identity(runner) for runner in runners}, states, series
        )

    def pack(self) -> tuple[dict[str, Any], State]:
        market, arrays = self.journal.pack()
        # Numbered, since a signal's name may hold any character.
        for key, noun in _GROUPS.items():
            for number, group in enumerate(getattr(self, key).values()):
                arrays |= nest(f"{noun}{number}", group)
        names = {key: [*getattr(self, key)] for key in _GROUPS}
        return {"market": market, "seed": self.seed, "signals": self.signals, **names}, arrays

    @classmethod
    def unpack(cls, description: Mapping[str, Any], arrays: State, origin: str) -> "Checkpoint":
        states, series, next_series = (
            {name: under(f"{noun}{number}", arrays) for number, name in enumerate(description.get(key, ()))}
            for key, noun in _GROUPS.items()
        )
        journal = Journal.unpack(description["market"], arrays)
        return cls(journal, description["seed"], description["signals"], states, series, next_series, origin)

    def write(self, path: Path) -> None:
        FORMAT.write(path, *self.pack())

    @classmethod
    def read(cls, path: Path) -> "Checkpoint":
        return cls.unpack(*FORMAT.read(path), str(path))

    def require_same_signals(self, runners: Sequence[SignalRunner], symbol: str, seed: int) -> None:
        """Weights and `invert` may differ, and saved signals may be left out: no state depends on those."""
        self.require_same("symbol", self.journal.bars.symbol, symbol)
        self.require_same("seed", self.seed, seed)
        for runner in runners:
            if (saved := self.signals.get(runner.name)) is None:
                names = ", ".join(self.signals)
                raise WizardError(f"{self.origin} has no signal '{runner.name}'. It holds: {names}.")
            # A setting that a later release added may be left alone, or given its default.
            defaults = {key.name: _plain(key.default) for key in runner.signal.Settings.declarations()}
            for key, value in _identity(runner).items():
                if (key in saved or key in runner.voter.settings) and key not in runner.signal.free_settings:
                    was = _plain(saved.get(key, defaults.get(key)))
                    self.require_same(f"signals.{runner.name}.{key}", was, value)

    def require_same(self, key: str, saved: Any, given: Any) -> None:
        if saved != given:
            saved, given = ("unset" if value is None else value for value in (saved, given))
            raise WizardError(f"{self.origin} was saved with {key} = {saved}, but this run has {given}.")

    def first_new_row(self, bars: Bars, tolerance: float = 1e-6) -> int:
        """Where `bars` go on from the saved ones. Bars that don't continue those are refused."""
        seen, last = self.journal.bars, self.journal.last_time
        if len(seen) > 1 and len(bars) > 1 and abs(bars.period / seen.period - 1) > 0.15:
            saved, given = timeframe_name(seen.period), timeframe_name(bars.period)
            raise WizardError(f"{self.origin} was saved on {saved} bars, but these are {given}.")
        row = int(np.searchsorted(bars.time, last, "right"))
        overlaps = row and bars.time[row - 1] == last
        if overlaps and not np.isclose(bars.close[row - 1], seen.close[-1], tolerance, 0):
            raise WizardError(
                f"{self.origin} was saved on other prices: the bar of {stamp_text(last)} closed at "
                f"{seen.close[-1]:g} in {seen.source}, but at {bars.close[row - 1]:g} in {bars.source}."
            )
        if not row and len(bars) and bars.time[0] - last > bars.period + LONGEST_HOLIDAY:
            raise WizardError(
                f"{self.origin} ends at {stamp_text(last)}, and the data begins at {bars.labels()[0]}. "
                "Give the bars in between as well."
            )
        return row

    def refuse_test_from(self, label: str, learns: bool) -> WizardError:
        seen = self.journal.bars
        learned = learns and not self.journal.frozen[-1]
        return WizardError(
            f"{self.origin} has already {'learned from' if learned else 'read'} the bars up to "
            f"{seen.labels()[-1]}, so it can't be tested from {label}. "
            f"Use --from {seen.trading_day[-1] + 1} or later."
        )


def _identity(runner: SignalRunner) -> dict[str, Any]:
    """What must be the same for a saved state to be this signal's."""
    common, signal = runner.voter.common, runner.signal
    return {
        "kind": type(signal).__name__,
        "symbol": signal.context.instrument.symbol,
        "timeframe": common.timeframe,
        "derived_seed": runner.seed,
        **{key: _plain(value) for key, value in signal.settings.model_dump(by_alias=True).items()},
    }


def _plain(value: Any) -> Any:
    """The value as JSON would give it back. Files may be moved or renamed, so paths all count as one."""
    if isinstance(value, dict):
        return {str(key): _plain(part) for key, part in value.items() if part is not None}
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    return "a file" if isinstance(value, Path | Frame) else to_jsonable_python(value, fallback=repr)

"""A function of a frame as a signal. It sees all the bars at once, so every run tests it for look-ahead."""

import inspect
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np

from btwizard.arrays import Floats
from btwizard.errors import WizardError
from btwizard.settings import Settings, setting
from btwizard.signal.composition import CommonSettings
from btwizard.signal.contract import (
    BAR_FIELDS,
    SIDES,
    Bar,
    History,
    Needs,
    Scores,
    SideSeries,
    Signal,
    on_bar,
)

if TYPE_CHECKING:
    import pandas as pd

Declared = TypeVar("Declared", bound=Settings)

CUTS = 60
_TOLERANCE = 1e-6


class FunctionSettings(Settings):
    warm_up: int = setting(0, "Bars that the function needs before its first score", ge=0, le=1_000_000)
    series: tuple[SideSeries, ...] = setting((), "Side series that join the frame as columns", max_length=64)


class FunctionSignal(Signal):
    Settings = FunctionSettings
    function: ClassVar[Callable[..., Any]]
    parameters: ClassVar[tuple[str, ...]]

    def start(self) -> None:
        self._columns: dict[str, Any] = {}
        self._scores = np.zeros((0, len(SIDES)))

    def needs(self) -> Needs:
        return Needs(series=self.settings.series, columns=True)

    def warm_up(self) -> int:
        return int(self.settings.warm_up)

    def update(self, bar: Bar) -> None:
        values = dict(bar.series) | {field: getattr(bar, field) for field in BAR_FIELDS}
        self._take(np.array([bar.time], "datetime64[s]"), {name: [value] for name, value in values.items()})

    def score_history(self, history: History) -> Scores:
        if not len(history):
            return Scores.silent(0)
        prices = {field: getattr(history.bars, field) for field in BAR_FIELDS}
        long, short = self._take(history.bars.time, dict(history.series) | prices).T
        return Scores(long, short)

    def long_condition(self) -> float:
        return float(self._scores[-1:, 0].sum())

    def short_condition(self) -> float:
        return float(self._scores[-1:, 1].sum())

    def _take(self, time: Any, values: Mapping[str, Any]) -> Floats:
        for name, new in {"": time, **values}.items():
            self._columns[name] = np.concatenate([self._columns.get(name, new[:0]), new])
        earlier, self._scores = self._scores, self._call(len(self._columns[""]))
        self._require_same(earlier)
        for stop in self._cuts(len(earlier)):
            self._require_same(self._call(stop))
        return self._scores[len(earlier) :]

    def _cuts(self, first: int) -> list[int]:
        """A look ahead shows most in the last row before a cut. A rare one shows where the score changes
        most, where the next move is largest, or where it pays best."""
        rows = np.arange(max(first, self.warm_up(), min(100, len(self._scores) // 2)), len(self._scores) - 1)
        net, closes = self._scores @ [1, -1], self._columns["close"]
        moves, random = closes[rows + 1] / closes[rows] - 1, np.random.default_rng(0)
        jumps, earned = np.abs(net[rows] - net[rows - 1]), net[rows] * moves
        orders = (
            jumps,
            np.abs(moves),
            earned,
            random.random(len(rows)) * (jumps > 0),
            random.random(len(rows)),
        )
        picks = [rows[np.argsort(-order, kind="stable")[: CUTS // len(orders)]] for order in orders]
        return (np.unique(np.concatenate(picks)) + 1).tolist()  # type: ignore[no-any-return]

    def _require_same(self, shorter: Floats) -> None:
        if len(unequal := np.argwhere(np.abs(shorter - self._scores[: len(shorter)]) > _TOLERANCE)):
            row, side = unequal[-1]
            raise WizardError(
                f"its function looks ahead. The {SIDES[side]} score {on_bar(self._columns[''][row])} is"
                f" {self._scores[row, side]:.6g}, but {shorter[row, side]:.6g} when the frame ends"
                f" {on_bar(self._columns[''][len(shorter) - 1])}. Look for shift(-1), center=True, bfill,"
                " or a mean of the whole column."
            )

    def _call(self, stop: int) -> Floats:
        """The long and short scores of the first `stop` bars, from those bars alone."""
        import pandas as pd

        if stop <= self.warm_up():
            return np.zeros((stop, len(SIDES)))
        columns = {name: values[:stop] for name, values in self._columns.items()}
        index = pd.DatetimeIndex(columns.pop(""), name="time")
        frame = pd.DataFrame(columns, index, copy=True)
        given = type(self).function(frame, **{name: getattr(self.settings, name) for name in self.parameters})
        scores = _as_scores(given, index)
        scores[: self.warm_up()] = 0
        return scores


def _as_scores(given: Any, index: "pd.DatetimeIndex") -> Floats:
    import pandas as pd

    if isinstance(given, pd.Series | pd.DataFrame) and isinstance(given.index, pd.DatetimeIndex):
        if len(astray := given.index[~given.index.isin(index)]):
            raise WizardError(
                f"its function gave a score for {astray[0]}, which is no row of its frame. It must work from"
                " that frame alone, and keep its times."
            )
        given = given.reindex(index)
    has_sides = isinstance(given, pd.DataFrame) and set(SIDES) <= set(given.columns)
    values = np.array(given[[*SIDES]] if has_sides else given, float)
    if values.shape != ((len(index), len(SIDES)) if has_sides else (len(index),)):
        raise WizardError(
            f"its function gave the shape {values.shape} for {len(index):,} bars. Give a score a bar, or a"
            " frame with the columns long and short."
        )
    scores = np.where(np.isnan(values), 0, values)
    if (outside := (scores < (0 if has_sides else -100)) | (scores > 100)).any():
        place = tuple(np.argwhere(outside)[0])
        raise WizardError(
            f"its function gave {scores[place]:g} {on_bar(index[place[0]])}. Scores run from"
            f" {0 if has_sides else -100} to 100: scale or clip them."
        )
    return scores if has_sides else np.maximum(scores[:, None] * [1, -1], 0) + 0.0


def from_function(function: Callable[..., Any], /, **settings: Any) -> type[Signal]:
    """A signal class from `function(frame)`, which gives a net score from -100 to 100 for each row.

    The function's further parameters become settings, and `settings` their defaults.
    """
    if not callable(function):
        raise WizardError(f"from_function takes a function of a frame, not {type(function).__name__}.")
    further = [*inspect.signature(function).parameters.values()][1:]
    known = {p.name: p.default for p in further if p.default is not p.empty} | settings
    added = {name: value for name, value in known.items() if name not in FunctionSettings.model_fields}
    declared = with_parameters(FunctionSettings, added).with_defaults(settings)

    class Adapter(FunctionSignal):
        Settings, parameters = declared, tuple(added)

    Adapter.function, Adapter.__name__ = function, getattr(function, "__name__", "function").strip("<>")
    return Adapter


def with_parameters(base: type[Declared], defaults: Mapping[str, Any]) -> type[Declared]:
    """Settings that take an outside function's or class's parameters too."""
    from pydantic import create_model

    for name in defaults.keys() & {*CommonSettings.model_fields, "kind", "signals"}:
        raise WizardError(f"Every signal has the setting '{name}', so give that parameter another name.")
    # A whole number stays whole, and may be given a fraction.
    kinds = {bool: bool, int: int | float, float: float, str: str}
    fields: dict[str, Any] = {
        name: (kinds.get(type(value), Any), setting(value, f"The parameter {name}"))
        for name, value in defaults.items()
    }
    return create_model(base.__name__, __base__=base, **fields)

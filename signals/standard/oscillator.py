"""What the oscillator modules share: a line, perhaps a signal line, and the shapes that they make."""

from abc import abstractmethod
from math import floor, log10
from typing import Any, ClassVar, NamedTuple

from btwizard.arrays import Floats
from btwizard.jit.rule import rule
from btwizard.market.indicators import Candles, Lookback, Sma

from .oscillator_lines import Symmetric
from .patterns import PatternModule, View
from .price_lines import Line
from .swings import SwingFinder, Swings

_EARLIER = 4
"""The values that a chart's lines have before those of its first bar."""


class Chart(NamedTuple):
    line: Floats
    signal: Floats | None
    swings: Swings | None


class OscillatorModule(PatternModule):
    gated = True
    decimals: ClassVar[int | None] = None
    """Values are rounded, so that those equal on paper tie. None: the line is in units of price."""
    steps: ClassVar[int] = 2
    """How many of the line's latest steps the patterns read."""
    reach: ClassVar[int | None] = 2
    """As `SwingFinder` takes it. None: the patterns read no swings."""

    @abstractmethod
    def build_line(self) -> Line: ...

    def build_signal_line(self) -> Sma | Symmetric | None:
        """An average of the line."""
        return None

    def prepare(self) -> int:
        self.line, self._average, self._decimals = self.build_line(), self.build_signal_line(), self.decimals
        self._finder = None if self.reach is None else SwingFinder(self.reach)
        self._values, self._signals = Lookback(_EARLIER), Lookback(_EARLIER)
        return self.line.wait + max(self.steps, self._average.period if self._average else 0)

    def measure(self, bars: Candles) -> Chart:
        if self._decimals is None:
            self._decimals = 11 - floor(log10(abs(bars.close[0]) or 1))
        exact = self.line.update(bars)
        values = exact.round(self._decimals)
        signal = (
            self._signals.extend(self._average.update(exact).round(self._decimals)) if self._average else None
        )
        return Chart(
            self._values.extend(values), signal, self._finder.update(values, bars) if self._finder else None
        )


@rule
def level(view: View, age: int) -> Any:
    return view.sign * view.chart.line[view.row + _EARLIER - age]


@rule
def step(view: View, age: int) -> Any:
    return level(view, age) - level(view, age + 1)


@rule
def rises(view: View) -> Any:
    return step(view, 0) > 0


@rule
def turned(view: View) -> Any:
    return step(view, 1) < 0


@rule
def turned_beyond(view: View, oversold: float, overbought: float) -> Any:
    return turned(view) & (level(view, 1) < (oversold if view.sign > 0 else -overbought))


@rule
def crossed_zero(view: View) -> Any:
    return (level(view, 1) < 0) & (level(view, 0) > 0)


@rule
def crossed_signal(view: View) -> Any:
    signal, now = view.chart.signal, view.row + _EARLIER
    return (level(view, 0) > view.sign * signal[now]) & (level(view, 1) < view.sign * signal[now - 1])


@rule
def diverges(view: View) -> Any:
    return view.chart.swings.diverges[view.row]


@rule
def diverges_twice(view: View) -> Any:
    return view.chart.swings.diverges_twice[view.row]


@rule
def last_peak(view: View) -> Any:
    return view.sign * view.chart.swings.extremum_1[view.row]


@rule
def diverges_below_zero(view: View) -> Any:
    """With both troughs below it."""
    swings, row = view.chart.swings, view.row
    return (
        diverges(view) & (view.sign * swings.extremum_0[row] < 0) & (view.sign * swings.extremum_2[row] < 0)
    )

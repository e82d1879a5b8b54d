"""What the oscillator modules share: a line, perhaps a signal line, and the shapes that they make."""

from abc import abstractmethod
from collections.abc import Sequence
from math import floor, log10, nan
from typing import ClassVar

from btwizard import Bar
from btwizard.market.indicators import Sma

from .oscillator_lines import Symmetric
from .patterns import PatternModule
from .price_lines import Line
from .swings import Swings, Trace


class OscillatorModule(PatternModule):
    """Its gate is a rising line, unless a module says otherwise."""

    decimals: ClassVar[int | None] = None
    """Values are rounded, so that those equal on paper tie. None: the line is in units of price."""
    steps: ClassVar[int] = 2
    """How many of the line's latest steps the patterns read."""
    reach: ClassVar[int] = 2

    @abstractmethod
    def build_line(self) -> Line: ...

    def build_signal_line(self) -> Sma | Symmetric | None:
        """An average of the line."""
        return None

    @abstractmethod
    def patterns(self, sign: int) -> Sequence[bool]:
        """Whether each pattern holds, once the gate does."""

    def gate(self, sign: int) -> bool:
        return self.step(sign, 0) > 0

    def prepare(self) -> int:
        self.line, self.trace = self.build_line(), Trace(self.reach)
        self._average = self.build_signal_line()
        self._signal = self._last_signal = nan
        self._decimals = self.decimals
        return self.line.wait + max(self.steps, self._average.period if self._average else 0)

    def measure(self, bar: Bar) -> None:
        if self._decimals is None:
            self._decimals = 11 - floor(log10(abs(bar.close) or 1))
        value = self.line.update(bar)
        self.trace.add(round(value, self._decimals), bar.high, bar.low)
        if self._average:
            self._last_signal, self._signal = self._signal, round(self._average.update(value), self._decimals)

    def matches(self, sign: int) -> Sequence[bool]:
        return self.patterns(sign) if self.gate(sign) else ()

    def level(self, sign: int, age: int) -> float:
        return sign * self.trace.values[age]

    def step(self, sign: int, age: int) -> float:
        values = self.trace.values
        return sign * (values[age] - values[age + 1])

    def turned(self, sign: int) -> bool:
        return self.step(sign, 1) < 0

    def turned_beyond(self, sign: int, oversold: float, overbought: float) -> bool:
        return self.turned(sign) and self.level(sign, 1) < (oversold if sign > 0 else -overbought)

    def crossed_zero(self, sign: int) -> bool:
        return self.level(sign, 1) < 0 < self.level(sign, 0)

    def crossed_signal(self, sign: int) -> bool:
        return self.level(sign, 0) > sign * self._signal and self.level(sign, 1) < sign * self._last_signal

    def diverges_below_zero(self, sign: int, extrema: tuple[int, ...]) -> bool:
        swings = Swings(self.trace, 3)
        return all(sign * swings.value(number) < 0 for number in extrema) and swings.diverges()

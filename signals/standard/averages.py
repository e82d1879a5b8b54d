"""Modules that read one bar against a moving average. They differ in the average and the weights."""

from abc import abstractmethod
from collections.abc import Sequence
from math import nan

from btwizard import Bar
from btwizard.market.indicators import AppliedPrice, AverageMethod

from .arithmetic import gap
from .declare import PatternSettings, averaging, bars, delay, in_use, price, weight
from .patterns import PatternModule
from .price_lines import FractalAverage, KaufmanAverage, Line, PlainAverage, Shifted, StackedEma

ABOVE = "the close is at or above the average"
FALLS_THROUGH = "the bar falls through a rising average"
RISES_THROUGH = "the bar rises through a rising average"
PIERCES = "only the lower wick pierces a rising average"
PERIODS = (4, 100, 4)


class AverageModule(PatternModule):
    @abstractmethod
    def build_line(self) -> Line: ...

    def prepare(self) -> int:
        self.line = Shifted(self.build_line(), self.settings.shift)
        self._average = nan
        return self.line.wait + 1

    def measure(self, bar: Bar) -> None:
        before, self._average = self._average, self.line.update(bar)
        self._slope, self._bar = gap(self._average, before), bar

    def matches(self, sign: int) -> Sequence[bool]:
        bar, average = self._bar, self._average
        above = sign * gap(bar.close, average) >= 0
        if sign * self._slope <= 0:
            return above, False, False, False
        opening = sign * gap(bar.open, average)
        pierced = sign * gap(bar.low if sign > 0 else bar.high, average) < 0
        return above, not above and opening > 0, above and opening < 0, above and opening >= 0 and pierced


class MovingAverage(AverageModule):
    """Moving average: the side of it that a bar closes on, and how the bar crosses it."""

    class Settings(PatternSettings):
        period: int = bars(12, search=PERIODS)
        shift: int = delay()
        method: AverageMethod = averaging()
        applied: AppliedPrice = price()
        patterns: tuple[int, ...] = in_use(4)
        pattern_0: int = weight(80, ABOVE)
        pattern_1: int = weight(10, FALLS_THROUGH)
        pattern_2: int = weight(60, RISES_THROUGH)
        pattern_3: int = weight(60, PIERCES)

    def build_line(self) -> Line:
        return PlainAverage(self.settings.period, self.settings.method, self.settings.applied)


class AdaptiveMovingAverage(AverageModule):
    """Kaufman's adaptive moving average, with the patterns of `ma`."""

    class Settings(PatternSettings):
        period: int = bars(10, "Bars over which the trend's efficiency is measured")
        fast: int = bars(2, "The EMA period that sets the top speed", (2, 8, 1))
        slow: int = bars(30, "The EMA period that sets the lowest speed", (10, 60, 5))
        shift: int = delay()
        applied: AppliedPrice = price()
        patterns: tuple[int, ...] = in_use(4)
        pattern_0: int = weight(10, ABOVE)
        pattern_1: int = weight(70, FALLS_THROUGH)
        pattern_2: int = weight(100, RISES_THROUGH)
        pattern_3: int = weight(60, PIERCES)

    def build_line(self) -> Line:
        return KaufmanAverage(
            self.settings.period, self.settings.fast, self.settings.slow, self.settings.applied
        )


class DoubleExponentialAverage(AverageModule):
    """Double exponential moving average, with the patterns of `ma`."""

    class Settings(PatternSettings):
        period: int = bars(12, search=PERIODS)
        shift: int = delay()
        applied: AppliedPrice = price()
        patterns: tuple[int, ...] = in_use(4)
        pattern_0: int = weight(20, ABOVE)
        pattern_1: int = weight(60, FALLS_THROUGH)
        pattern_2: int = weight(80, RISES_THROUGH)
        pattern_3: int = weight(60, PIERCES)

    def build_line(self) -> Line:
        return StackedEma(self.settings.period, self.settings.applied, (2, -1))


class TripleExponentialAverage(AverageModule):
    """Triple exponential moving average, with the patterns of `ma`."""

    class Settings(PatternSettings):
        period: int = bars(12, search=PERIODS)
        shift: int = delay()
        applied: AppliedPrice = price()
        patterns: tuple[int, ...] = in_use(4)
        pattern_0: int = weight(50, ABOVE)
        pattern_1: int = weight(10, FALLS_THROUGH)
        pattern_2: int = weight(60, RISES_THROUGH)
        pattern_3: int = weight(60, PIERCES)

    def build_line(self) -> Line:
        return StackedEma(self.settings.period, self.settings.applied, (3, -3, 1))


class FractalAdaptiveAverage(AverageModule):
    """Fractal adaptive moving average, with the patterns of `ma`."""

    class Settings(PatternSettings):
        period: int = bars(12, "Bars in each half of the window")
        shift: int = delay()
        applied: AppliedPrice = price()
        patterns: tuple[int, ...] = in_use(4)
        pattern_0: int = weight(90, ABOVE)
        pattern_1: int = weight(100, FALLS_THROUGH)
        pattern_2: int = weight(80, RISES_THROUGH)
        pattern_3: int = weight(60, PIERCES)

    def build_line(self) -> Line:
        return FractalAverage(self.settings.period, self.settings.applied)

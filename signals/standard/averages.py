"""Modules that read one bar against a moving average. They differ in the average and the weights."""

from abc import abstractmethod
from typing import NamedTuple

from btwizard.arrays import Floats
from btwizard.jit.rule import rule
from btwizard.market.indicators import AppliedPrice, AverageMethod, Candles, Lookback

from .declare import PatternSettings, averaging, bars, delay, in_use, price, weight
from .patterns import PatternModule, View, gap
from .price_lines import FractalAverage, KaufmanAverage, Line, PlainAverage, Shifted, StackedEma

ABOVE = "the close is at or above the average"
FALLS_THROUGH = "the bar falls through a rising average"
RISES_THROUGH = "the bar rises through a rising average"
PIERCES = "only the lower wick pierces a rising average"
PERIODS = (4, 100, 4)


class AverageChart(NamedTuple):
    bars: Candles
    line: Floats
    """It begins a bar earlier."""


class AverageModule(PatternModule):
    @abstractmethod
    def build_line(self) -> Line: ...

    def prepare(self) -> int:
        self.line = Shifted(self.build_line(), self.settings.shift)
        self._lookback = Lookback(1)
        return self.line.wait + 1

    def measure(self, bars: Candles) -> AverageChart:
        return AverageChart(bars, self._lookback.extend(self.line.update(bars)))

    @staticmethod
    @rule
    def matches(view: View) -> tuple[bool, ...]:
        (bars, line), row, sign = view
        average = line[row + 1]
        rises, above = sign * gap(average, line[row]) > 0, sign * gap(bars.close[row], average) >= 0
        opening = sign * gap(bars.open[row], average)
        pierced = sign * gap(bars.low[row] if sign > 0 else bars.high[row], average) < 0
        falls_through, rises_through = (not above) & (opening > 0), above & (opening < 0)
        return above, rises & falls_through, rises & rises_through, rises & above & (opening >= 0) & pierced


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

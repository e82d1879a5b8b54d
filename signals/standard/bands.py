"""Modules that read the close against a band or a stop."""

from collections.abc import Sequence
from math import nan

from btwizard import Bar, setting
from btwizard.market.indicators import AppliedPrice, AverageMethod, Sar

from .arithmetic import gap
from .declare import PatternSettings, averaging, bars, delay, in_use, price, weight
from .patterns import PatternModule
from .price_lines import PlainAverage, Shifted


class Envelopes(PatternModule):
    """Envelopes: a bounce off the near band, or a break through the far one."""

    class Settings(PatternSettings):
        period: int = bars(45, search=(10, 100, 5))
        shift: int = delay()
        method: AverageMethod = averaging()
        applied: AppliedPrice = price()
        deviation: float = setting(
            0.15, "From the average to each band, in percent", gt=0, le=100, search=(0.05, 2, 0.05)
        )
        limit_in: float = setting(
            0.2,
            "How far inside a band is still near it, in channel widths",
            ge=0,
            le=10,
            search=(0, 0.5, 0.1),
        )
        limit_out: float = setting(
            0.2,
            "How far outside a band is still near it, in channel widths",
            ge=0,
            le=10,
            search=(0, 0.5, 0.1),
        )
        patterns: tuple[int, ...] = in_use(2)
        pattern_0: int = weight(90, "the close is near the lower band")
        pattern_1: int = weight(70, "the close is well above the upper band")

    def prepare(self) -> int:
        given = self.settings
        self.line = Shifted(PlainAverage(given.period, given.method, given.applied), given.shift)
        return self.line.wait

    def measure(self, bar: Bar) -> None:
        self._middle, self._close = self.line.update(bar), bar.close

    def matches(self, sign: int) -> Sequence[bool]:
        given = self.settings
        width = 2 * self._middle * given.deviation / 100

        def past(widths: float) -> float:
            return sign * gap(self._close, self._middle + sign * widths * width)

        return past(-0.5 - given.limit_out) > 0 > past(-0.5 + given.limit_in), past(0.5 + given.limit_out) > 0


class ParabolicSar(PatternModule):
    """Parabolic SAR: the side that the stop is on, and the bar on which it changes sides."""

    class Settings(PatternSettings):
        step: float = setting(
            0.02, "The speed gained at each new extreme", gt=0, le=10, search=(0.01, 0.1, 0.01)
        )
        maximum: float = setting(0.2, "The top speed", gt=0, le=10, search=(0.1, 0.5, 0.05))
        patterns: tuple[int, ...] = in_use(2)
        pattern_0: int = weight(40, "the close is at or above the stop")
        pattern_1: int = weight(90, "the close before was below it")

    def prepare(self) -> int:
        self._sar = Sar(self.settings.step, self.settings.maximum)
        self._height = nan
        return 2

    def measure(self, bar: Bar) -> None:
        self._last_height, self._height = self._height, gap(bar.close, self._sar.update(bar.high, bar.low))

    def matches(self, sign: int) -> Sequence[bool]:
        return (True, sign * self._last_height < 0) if sign * self._height >= 0 else ()

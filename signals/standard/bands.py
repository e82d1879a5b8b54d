"""Modules that read the close against a band or a stop."""

from typing import NamedTuple

from btwizard import setting
from btwizard.arrays import Floats
from btwizard.jit.rule import rule
from btwizard.market.indicators import AppliedPrice, AverageMethod, Candles, Lookback, Sar

from .declare import PatternSettings, averaging, bars, delay, in_use, price, weight
from .patterns import PatternModule, View, gap
from .price_lines import PlainAverage, Shifted


class BandChart(NamedTuple):
    close: Floats
    middle: Floats
    deviation: float
    limit_in: float
    limit_out: float


class StopChart(NamedTuple):
    """Both begin a bar earlier."""

    close: Floats
    stop: Floats


@rule
def _past(view: View, widths: float) -> float:
    """How far the close lies beyond the level that is so many channel widths from the middle."""
    middle = view.chart.middle[view.row]
    width = 2 * middle * view.chart.deviation / 100
    return view.sign * gap(view.chart.close[view.row], middle + view.sign * widths * width)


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

    def measure(self, bars: Candles) -> BandChart:
        given = self.settings
        return BandChart(bars.close, self.line.update(bars), given.deviation, given.limit_in, given.limit_out)

    @staticmethod
    @rule
    def matches(view: View) -> tuple[bool, ...]:
        inside, outside = view.chart.limit_in, view.chart.limit_out
        is_near = (_past(view, -0.5 - outside) > 0) & (_past(view, -0.5 + inside) < 0)
        return is_near, _past(view, 0.5 + outside) > 0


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

    gated = True

    def prepare(self) -> int:
        self._sar = Sar(self.settings.step, self.settings.maximum)
        self._closes, self._stops = Lookback(1), Lookback(1)
        return 2

    def measure(self, bars: Candles) -> StopChart:
        return StopChart(self._closes.extend(bars.close), self._stops.extend(self._sar.update(bars)))

    @staticmethod
    @rule
    def matches(view: View) -> tuple[bool, ...]:
        (close, stop), row, sign = view
        return sign * gap(close[row + 1], stop[row + 1]) >= 0, sign * gap(close[row], stop[row]) < 0

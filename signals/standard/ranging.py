"""Modules on oscillators that swing between an oversold and an overbought zone."""

from collections.abc import Sequence
from typing import Literal

from btwizard import setting
from btwizard.market.indicators import AppliedPrice, Sma

from .declare import PatternSettings, bars, in_use, price, weight
from .oscillator import OscillatorModule
from .oscillator_lines import CciLine, DeMarkerLine, PercentRangeLine, RsiLine, StochasticLine
from .price_lines import Line
from .swings import Swings


class RelativeStrengthIndex(OscillatorModule):
    """Relative Strength Index: turns, failure swings, divergences, and head and shoulders."""

    class Settings(PatternSettings):
        period: int = bars(8)
        applied: AppliedPrice = price()
        patterns: tuple[int, ...] = in_use(6)
        pattern_0: int = weight(70, "the line rises")
        pattern_1: int = weight(100, "it turns up below 30")
        pattern_2: int = weight(90, "it passes its last peak: a failure swing")
        pattern_3: int = weight(80, "it diverges from the price")
        pattern_4: int = weight(100, "it diverges twice running")
        pattern_5: int = weight(20, "it completes an inverted head and shoulders")

    decimals = 7

    def build_line(self) -> Line:
        return RsiLine(self.settings.period, self.settings.applied)

    def patterns(self, sign: int) -> Sequence[bool]:
        swings = Swings(self.trace, 7)
        past_peak = self.level(sign, 0) > sign * swings.value(1)
        shoulders = past_peak and swings.head_and_shoulders()
        return True, self.turned_beyond(sign, 30, 70), past_peak, *swings.divergences(), shoulders


class CommodityChannelIndex(OscillatorModule):
    """Commodity Channel Index: turns beyond 100, and divergences."""

    class Settings(PatternSettings):
        period: int = bars(8)
        applied: AppliedPrice = price()
        patterns: tuple[int, ...] = in_use(4)
        pattern_0: int = weight(90, "the line rises")
        pattern_1: int = weight(60, "it turns up below -100")
        pattern_2: int = weight(100, "it diverges from the price")
        pattern_3: int = weight(50, "it diverges twice running")

    decimals = 6
    reach = 1

    def build_line(self) -> Line:
        return CciLine(self.settings.period, self.settings.applied)

    def patterns(self, sign: int) -> Sequence[bool]:
        return True, self.turned_beyond(sign, -100, 100), *Swings(self.trace).divergences()


class DeMarker(OscillatorModule):
    """DeMarker: turns in the outer zones, and divergences."""

    class Settings(PatternSettings):
        period: int = bars(8)
        patterns: tuple[int, ...] = in_use(4)
        pattern_0: int = weight(90, "the line rises")
        pattern_1: int = weight(60, "it turns up below 0.3")
        pattern_2: int = weight(100, "it diverges from the price")
        pattern_3: int = weight(80, "it diverges twice running")

    decimals = 9

    def build_line(self) -> Line:
        return DeMarkerLine(self.settings.period)

    def patterns(self, sign: int) -> Sequence[bool]:
        return True, self.turned_beyond(sign, 0.3, 0.7), *Swings(self.trace).divergences()


class WilliamsPercentRange(OscillatorModule):
    """Williams' Percent Range: turns in the outer zones, and divergence."""

    class Settings(PatternSettings):
        period: int = bars(8)
        turn: Literal["documented", "metatrader"] = setting(
            "documented", "Pattern 1 takes turns below -80, as documented, or above it, as MetaTrader does"
        )
        patterns: tuple[int, ...] = in_use(3)
        pattern_0: int = weight(80, "the line rises")
        pattern_1: int = weight(70, "it turns up below -80")
        pattern_2: int = weight(90, "it diverges from the price")

    decimals = 7

    def build_line(self) -> Line:
        return PercentRangeLine(self.settings.period)

    def patterns(self, sign: int) -> Sequence[bool]:
        if self.settings.turn == "metatrader":
            turned = self.turned(sign) and self.level(sign, 1) > (-80 if sign > 0 else 20)
        else:
            turned = self.turned_beyond(sign, -80, -20)
        return True, turned, Swings(self.trace, 3).diverges()


class Stochastic(OscillatorModule):
    """Stochastic oscillator: turns, crossings of the signal line, and divergences."""

    class Settings(PatternSettings):
        k_period: int = bars(8, "Bars in the range")
        d_period: int = bars(3, "Bars in the signal line", (2, 9, 1))
        slowing: int = bars(3, "Bars over which the main line is smoothed", (1, 9, 1))
        applied: Literal["low_high", "close_close"] = setting("low_high", "The prices that bound the range")
        patterns: tuple[int, ...] = in_use(5)
        pattern_0: int = weight(30, "the line rises")
        pattern_1: int = weight(60, "it turns up")
        pattern_2: int = weight(50, "it crosses above the signal line")
        pattern_3: int = weight(100, "it diverges from the price")
        pattern_4: int = weight(90, "it diverges twice running")

    decimals = 7

    def build_line(self) -> Line:
        return StochasticLine(
            self.settings.k_period, self.settings.slowing, self.settings.applied == "close_close"
        )

    def build_signal_line(self) -> Sma:
        return Sma(self.settings.d_period)

    def patterns(self, sign: int) -> Sequence[bool]:
        return True, self.turned(sign), self.crossed_signal(sign), *Swings(self.trace).divergences()

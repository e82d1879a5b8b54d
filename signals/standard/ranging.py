"""Modules on oscillators that swing between an oversold and an overbought zone."""

from typing import Literal

from btwizard import setting
from btwizard.jit.rule import rule
from btwizard.market.indicators import AppliedPrice, Sma

from .declare import PatternSettings, bars, in_use, price, weight
from .oscillator import (
    OscillatorModule,
    crossed_signal,
    diverges,
    diverges_twice,
    last_peak,
    level,
    rises,
    turned,
    turned_beyond,
)
from .oscillator_lines import CciLine, DeMarkerLine, PercentRangeLine, RsiLine, StochasticLine
from .patterns import Matcher, View
from .price_lines import Line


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

    @staticmethod
    @rule
    def matches(view: View) -> tuple[bool, ...]:
        past_peak = level(view, 0) > last_peak(view)
        shoulders = past_peak & view.chart.swings.head_and_shoulders[view.row]
        return (
            rises(view),
            turned_beyond(view, 30, 70),
            past_peak,
            diverges(view),
            diverges_twice(view),
            shoulders,
        )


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

    @staticmethod
    @rule
    def matches(view: View) -> tuple[bool, ...]:
        return rises(view), turned_beyond(view, -100, 100), diverges(view), diverges_twice(view)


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

    @staticmethod
    @rule
    def matches(view: View) -> tuple[bool, ...]:
        return rises(view), turned_beyond(view, 0.3, 0.7), diverges(view), diverges_twice(view)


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

    def matcher(self) -> Matcher:
        return self.metatraders_matches if self.settings.turn == "metatrader" else self.matches

    @staticmethod
    @rule
    def matches(view: View) -> tuple[bool, ...]:
        return rises(view), turned_beyond(view, -80, -20), diverges(view)

    @staticmethod
    @rule
    def metatraders_matches(view: View) -> tuple[bool, ...]:
        return rises(view), turned(view) & (level(view, 1) > (-80 if view.sign > 0 else 20)), diverges(view)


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

    @staticmethod
    @rule
    def matches(view: View) -> tuple[bool, ...]:
        return rises(view), turned(view), crossed_signal(view), diverges(view), diverges_twice(view)

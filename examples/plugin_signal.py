"""A signal of your own, in a file of your own.

btwizard check --signal examples/plugin_signal.py:Breakout
btwizard run --signal examples/plugin_signal.py:Breakout:period=40 --signal rsi:weight=0.5
"""

from collections import deque
from collections.abc import Callable

import btwizard as bw


class Breakout(bw.Signal):
    """Follows a close beyond the range of the bars before it."""

    class Settings(bw.Settings):
        period: int = bw.setting(20, "Bars in the range", ge=2, le=1000, search=(10, 60, 10))

    settings: Settings

    def start(self) -> None:
        self.bars: deque[bw.Bar] = deque(maxlen=self.settings.period + 1)

    def warm_up(self) -> int:
        return self.settings.period

    def update(self, bar: bw.Bar) -> None:
        self.bars.append(bar)

    def long_condition(self) -> float:
        return 100 if self._beyond(lambda close, bar: close > bar.high) else 0

    def short_condition(self) -> float:
        return 100 if self._beyond(lambda close, bar: close < bar.low) else 0

    def _beyond(self, passes: Callable[[float, bw.Bar], bool]) -> bool:
        *earlier, latest = self.bars
        return len(earlier) == self.settings.period and all(passes(latest.close, bar) for bar in earlier)


if __name__ == "__main__":
    print(bw.check_signal(Breakout))

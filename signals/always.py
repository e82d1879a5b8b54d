"""A vote that never changes, for strategies that enter by the clock or on both sides."""

from btwizard import Bar, Signal


class Always(Signal):
    """Long on every bar. Pair it with the time filter, a straddle or `invert`."""

    def update(self, bar: Bar) -> None:
        """It reads nothing."""

    def long_condition(self) -> float:
        return 100.0

    def short_condition(self) -> float:
        return 0.0

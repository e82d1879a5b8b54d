"""An oscillator's peaks and troughs, and their divergence from the price's."""

from collections import deque
from math import isnan

MEMORY = 1024
"""Bars looked back over, as many as MetaTrader's buffers hold."""


class Trace:
    """An oscillator's recent values beside the bars' highs and lows. Index 0 is the bar just closed."""

    def __init__(self, reach: int = 2) -> None:
        self.reach = reach
        """How many bars before each of the two newest extrema count towards its price."""
        self.values: deque[float] = deque(maxlen=MEMORY)
        self.runs: deque[int] = deque(maxlen=MEMORY)
        """The steps in the run that ends at each bar: positive if it rises, negative if it falls."""
        self.highs: deque[float] = deque(maxlen=MEMORY)
        self.lows: deque[float] = deque(maxlen=MEMORY)
        self._not_falling = self._not_rising = 0

    def add(self, value: float, high: float, low: float) -> None:
        self.highs.appendleft(high)
        self.lows.appendleft(low)
        if isnan(value):
            return
        self.runs.appendleft(self._run_to(value) if self.values else 0)
        self.values.appendleft(value)

    def _run_to(self, value: float) -> int:
        step = value - self.values[0]
        self._not_falling = self._not_falling + 1 if step >= 0 else 0
        self._not_rising = self._not_rising + 1 if step <= 0 else 0
        # Flat steps count only once the run has gone on beyond them.
        return self._not_falling if step > 0 else -self._not_rising if step < 0 else self.runs[0]


class Swings:
    """The extrema of a trace, numbered from 0 for the newest. Each is the older end of a run."""

    def __init__(self, trace: Trace, count: int = 5) -> None:
        self._trace = trace
        self.ages: list[int] = []
        self.troughs: list[bool] = []
        age, oldest = 0, len(trace.values) - 1
        for _ in range(count):
            # Where the values run out, MetaTrader sees a peak at the same bar.
            run = trace.runs[age] if age < oldest else 0
            age = min(age + abs(run), oldest)
            self.ages.append(age)
            self.troughs.append(run > 0)

    def value(self, number: int) -> float:
        return self._trace.values[self.ages[number]]

    def price(self, number: int) -> float:
        """The lowest low around a trough, or the highest high around a peak."""
        trace, age = self._trace, self.ages[number]
        after, before = (1, trace.reach) if number < 2 else (2, 2)
        prices, pick = (trace.lows, min) if self.troughs[number] else (trace.highs, max)
        return pick([prices[at] for at in range(max(age - after, 0), min(age + before + 1, len(prices)))])

    def diverges(self, number: int = 0) -> bool:
        """Whether the price went beyond the previous extremum of this kind while the oscillator did not."""
        return not self._outdoes(number) and self._beyond(number, self.price(number), self.price(number + 2))

    def divergences(self) -> tuple[bool, bool]:
        """A divergence at the newest extremum; and one at the extremum before it, too."""
        single = self.diverges()
        return single, single and self.diverges(2)

    def head_and_shoulders(self) -> bool:
        """Needs seven extrema. The head is number 2, and the neckline runs through 1 and 3."""
        return all(self._outdoes(number) == wanted for number, wanted in enumerate(_HEAD_AND_SHOULDERS))

    def _outdoes(self, number: int) -> bool:
        return self._beyond(number, self.value(number), self.value(number + 2))

    def _beyond(self, number: int, newer: float, older: float) -> bool:
        return newer < older if self.troughs[number + 2] else newer > older


_HEAD_AND_SHOULDERS = (False, True, True, False, True)

"""What every module with patterns shares: of the patterns in use, the last that matches gives the score."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from btwizard import Bar, Signal

LONG, SHORT = 1, -1


class PatternModule(Signal):
    """Patterns are written for the long side. Multiplying by `sign` mirrors them for the short."""

    final_pattern: ClassVar[int | None] = None
    """A pattern that, when it matches, wins over those after it."""

    def start(self) -> None:
        numbers = sorted(
            set(self.settings.patterns), key=lambda n: (n == self.final_pattern, n), reverse=True
        )
        self._ranked = [(n, float(getattr(self.settings, f"pattern_{n}"))) for n in numbers]
        self._long = self._short = 0.0
        self._silent_bars = self._wait = self.prepare()

    @abstractmethod
    def prepare(self) -> int:
        """Build the indicators, and say how many bars pass before every pattern can be judged."""

    @abstractmethod
    def measure(self, bar: Bar) -> None:
        """Bring the indicators up to this bar."""

    @abstractmethod
    def matches(self, sign: int) -> Sequence[bool]:
        """Whether each pattern holds on one side. Empty when the module's gate is shut."""

    def warm_up(self) -> int:
        return self._silent_bars

    def update(self, bar: Bar) -> None:
        self.measure(bar)
        if self._wait:
            self._wait -= 1
        else:
            self._long, self._short = self._score(LONG), self._score(SHORT)

    def long_condition(self) -> float:
        return self._long

    def short_condition(self) -> float:
        return self._short

    def _score(self, sign: int) -> float:
        if matched := self.matches(sign):
            for number, weight in self._ranked:
                if matched[number]:
                    return weight
        return 0.0

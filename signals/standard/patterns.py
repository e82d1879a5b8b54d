"""What every module with patterns shares: of the patterns in use, the last that matches gives the score."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, ClassVar, NamedTuple

import numpy as np

from btwizard import Bar, History, Scores, Signal
from btwizard.arrays import Floats
from btwizard.jit.loops import Loop
from btwizard.jit.rule import rule
from btwizard.market.formulas import NOISE
from btwizard.market.indicators import Candles

LONG, SHORT = 1.0, -1.0
# So many bars' columns stay in the processor's cache.
_BARS_AT_ONCE = 8192


class View(NamedTuple):
    """One bar of a module's chart, seen from one side. Times `sign`, a value is mirrored for the short."""

    chart: Any
    row: int
    sign: float


Matcher = Callable[[View], tuple[bool, ...]]


@rule
def gap(first: float, second: float) -> float:
    """The difference of two prices, and exactly 0 where they are equal on paper."""
    difference = first - second
    return 0.0 if abs(difference) <= NOISE * abs(second) else difference


class PatternModule(Signal):
    prices_only = True
    gated: ClassVar[bool] = False
    """Whether no pattern counts unless pattern 0 holds, be that one in use or not."""
    final_pattern: ClassVar[int | None] = None
    """A pattern that, when it matches, wins over those after it."""

    def start(self) -> None:
        given = vars(self.settings)
        weights = tuple([(number, given[f"pattern_{number}"]) for number in given["patterns"]])
        self._weights = _weight_table(weights, self.gated, self.final_pattern)
        self._long = self._short = 0.0
        self._silent_bars = self._wait = self.prepare()

    @abstractmethod
    def prepare(self) -> int:
        """Build the indicators, and say how many bars pass before every pattern can be judged."""

    @abstractmethod
    def measure(self, bars: Candles) -> Any:
        """Take in the next bars, and give their chart: a named tuple of what the patterns read."""

    @staticmethod
    @abstractmethod
    def matches(view: View) -> tuple[bool, ...]:
        """A rule that says whether each pattern holds. It is written for the long side."""

    def matcher(self) -> Matcher:
        return self.matches

    def warm_up(self) -> int:
        return self._silent_bars

    def update(self, bar: Bar) -> None:
        self._score(Candles.of_one(bar), np.empty(1), np.empty(1))

    def score_history(self, history: History) -> Scores:
        scores = Scores(np.empty(count := len(history)), np.empty(count))
        for first in range(0, count, _BARS_AT_ONCE):
            rows = slice(first, first + _BARS_AT_ONCE)
            self._score(Candles.of(history.bars, rows), scores.long[rows], scores.short[rows])
        return scores

    def long_condition(self) -> float:
        return self._long

    def short_condition(self) -> float:
        return self._short

    def _score(self, bars: Candles, long: Floats, short: Floats) -> None:
        _scorer(self.matcher())(len(long), self.measure(bars), self._weights, long, short)
        long[: self._wait] = short[: self._wait] = 0
        self._wait, self._long, self._short = max(self._wait - len(long), 0), long.item(-1), short.item(-1)


@lru_cache(1024)
def _weight_table(weights: tuple[tuple[int, int], ...], gated: bool, final_pattern: int | None) -> Floats:
    """The score for each set of matching patterns, as `_as_bits` numbers them."""
    sets = np.arange(256)
    table = np.zeros(len(sets))
    for number, weight in sorted(weights, key=lambda pair: (pair[0] == final_pattern, pair[0])):
        table[sets & 1 << number > 0] = weight
    return table * (sets & 1) if gated else table


@rule
def _as_bits(matched: tuple[bool, ...]) -> int:
    bits = 0
    for number in range(len(matched)):
        bits |= matched[number] << number
    return bits


@cache
def _scorer(matches: Matcher) -> Loop[[Any, Floats, Floats, Floats]]:
    def score(chart: Any, weights: Floats, long: Floats, short: Floats) -> None:
        for row in range(len(long)):
            long[row] = _as_bits(matches(View(chart, row, LONG)))
            short[row] = _as_bits(matches(View(chart, row, SHORT)))
        # Without the look-up in it, the processor can take several rows of the first loop at a time.
        for row in range(len(long)):
            long[row], short[row] = weights[int(long[row]) & 255], weights[int(short[row]) & 255]

    score.__qualname__ = f"score_{matches.__qualname__}"
    return Loop(score, matches)

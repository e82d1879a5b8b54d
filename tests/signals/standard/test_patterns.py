"""Each pattern on a scripted line: a case that makes it, and a near miss. The short side is the mirror."""

import numpy as np
import pytest

from btwizard.signals.standard.price_lines import Line
from tests.signals.standard.prices import VOTING, history, scores, walk

WEIGHTS = {
    "ac": (90, 50, 30),
    "ama": (10, 70, 100, 60),
    "ao": (30, 20, 70, 90),
    "bearspower": (20, 80),
    "bullspower": (20, 80),
    "cci": (90, 60, 100, 50),
    "demarker": (90, 60, 100, 80),
    "dema": (20, 60, 80, 60),
    "envelopes": (90, 70),
    "frama": (90, 100, 80, 60),
    "ma": (80, 10, 60, 60),
    "macd": (10, 30, 80, 50, 60, 100),
    "rsi": (70, 100, 90, 80, 100, 20),
    "rvi": (60, 100),
    "sar": (40, 90),
    "stochastic": (30, 60, 50, 100, 90),
    "tema": (50, 10, 60, 60),
    "trix": (20, 80, 100, 70),
    "wpr": (80, 70, 90),
}
AVERAGES = ["ma", "ama", "dema", "tema", "frama"]
CENTRES = {"rsi": 50, "stochastic": 50, "demarker": 0.5, "wpr": -50}
ONE_SIDED = {"bearspower": ["long"], "bullspower": ["short"]}
EVERY_PATTERN = [
    (kind, number, side)
    for kind, weights in WEIGHTS.items()
    for number in range(len(weights))
    for side in ONE_SIDED.get(kind, ["long", "short"])
]


class Drawn(Line):
    """Gives the values that a test has put here."""

    wait, values = 0, None

    def update(self, bars):
        return self.values


def drawn(kind, **settings):
    return type("Drawn", (VOTING[kind],), {"build_line": lambda self: Drawn()})(**settings)


def last_score(signal, side, candles, line=None, centre=0):
    """`candles` are open, high, low, close, drawn for the long side about a price of 100."""
    open, high, low, close = np.array(candles, float).T
    line = np.zeros(len(close)) if line is None else np.array(line, float)
    if side == "short":
        open, high, low, close, line = 200 - open, 200 - low, 200 - high, 200 - close, 2 * centre - line
    Drawn.values = line
    long, short = scores(signal, history(close, open, high, low))[-1]
    return long if side == "long" else short


def oscillator_score(kind, side, values, **settings):
    """The price falls on every bar, so every newer trough is a lower low."""
    values = [values[0] + 0.001 * back for back in range(12, 0, -1)] + values
    candles = [[100 - row, 100.5 - row, 99.5 - row, 100 - row] for row in range(len(values))]
    return last_score(drawn(kind, **settings), side, candles, values, CENTRES.get(kind, 0))


def troughs(*depths, peak, end):
    """A line through these troughs, oldest first, with a peak between each two."""
    values = [value for depth in depths for value in (peak, (peak + depth) / 2, depth, (peak + depth) / 2)]
    return [*values[:-1], end]


def divergences(kind, first, low, high):
    a, b, c = low + (high - low) * np.array([0, 0.1, 0.2])
    shape = {"peak": high, "end": (low + high) / 2}
    return {
        (kind, first): (troughs(a, b, **shape), troughs(b, a, **shape)),
        (kind, first + 1): (troughs(a, b, c, **shape), troughs(b, a, c, **shape)),
    }


RISE = ([0.1, 0.2, 0.3], [0.1, 0.3, 0.3])
TURN = ([3, 1, 2], [1, 1.5, 2])
CROSSES_SIGNAL = ([*[5] * 9, 1, 9], [*[5] * 9, 1, 2])
CROSSES_ZERO = ([-2, -1, 1], [-2, 0, 1])
SUNKEN = (troughs(-9, -8, peak=-1, end=-5), troughs(-9, -8, peak=1, end=-5))
SHOULDERS = [60, 40, 60, 35, 55, 20, 58, 33]
POWER = {
    0: ([-3, -2, -2], [-3, -2, 1]),
    1: (troughs(-9, -8, peak=1, end=-5), troughs(-8, -9, peak=1, end=-5)),
}
CASES = {
    **{(kind, 0): RISE for kind in ("rsi", "cci", "demarker", "wpr", "stochastic", "macd", "trix", "rvi")},
    ("rsi", 1): ([40, 29, 35], [40, 30, 35]),
    ("rsi", 2): ([40, 60, 50, 61], [40, 60, 50, 60]),
    **divergences("rsi", 3, 20, 60),
    ("rsi", 5): ([*SHOULDERS, 59], [*SHOULDERS, 57]),
    ("cci", 1): ([0, -101, -50], [0, -100, -50]),
    **divergences("cci", 2, -150, 50),
    ("demarker", 1): ([0.5, 0.29, 0.4], [0.5, 0.3, 0.4]),
    **divergences("demarker", 2, 0.2, 0.6),
    ("wpr", 1): ([-50, -81, -60], [-50, -79, -60]),
    ("wpr", 2): divergences("wpr", 2, -90, -40)["wpr", 2],
    ("stochastic", 1): TURN,
    ("stochastic", 2): CROSSES_SIGNAL,
    **divergences("stochastic", 3, 20, 60),
    ("macd", 1): TURN,
    ("macd", 2): CROSSES_SIGNAL,
    ("macd", 3): CROSSES_ZERO,
    **divergences("macd", 4, -9, 1),
    ("trix", 1): TURN,
    ("trix", 2): CROSSES_ZERO,
    ("trix", 3): SUNKEN,
    ("rvi", 1): CROSSES_SIGNAL,
    ("ao", 0): ([1, 2, 2], [1, 2, 1.9]),
    ("ao", 1): (TURN[0], [-1, -3, -2]),
    ("ao", 2): CROSSES_ZERO,
    ("ao", 3): (SUNKEN[0], [*SUNKEN[0], -4]),
    ("ac", 0): ([1, 2, 2], [1, 2, 1.9]),
    ("ac", 1): ([5, 1, 2, 3], [-1, -5, -4, -3]),
    ("ac", 2): ([-1, -6, -5, -4, -3], [-7, -6, -5, -4, -3]),
    **{(kind, number): case for kind in ONE_SIDED for number, case in POWER.items()},
}
# Open, high, low and close, against an average that has risen from 99 to 100.
CANDLES = {
    0: ([99, 101, 98, 100], [99, 101, 98, 99.9]),
    1: ([101, 102, 98, 99], [100, 102, 98, 99]),
    2: ([99, 102, 98, 101], [100, 102, 98, 101]),
    3: ([100, 102, 99, 101], [100, 102, 100, 101]),
}
# The bands lie at 99 and 101, so "near" is within 0.4.
CLOSES = {0: (99.39, 99.4), 1: (101.41, 101.4)}
FALL = [[100 - row, 100.5 - row, 99.5 - row, 100 - row] for row in range(5)]
LEAP = [96, 111, 96, 110]
STOPS = {0: ([*FALL, LEAP, LEAP], FALL), 1: ([*FALL, LEAP], [*FALL, LEAP, LEAP])}


def case_scores(kind, number, side):
    only = {"patterns": [number]}
    if kind in AVERAGES:
        return [last_score(drawn(kind, **only), side, [bar] * 2, [99, 100], 100) for bar in CANDLES[number]]
    if kind == "envelopes":
        bands = {"period": 1, "shift": 1, "deviation": 1, **only}
        return [last_score(VOTING[kind](**bands), side, [[100] * 4, [close] * 4]) for close in CLOSES[number]]
    if kind == "sar":
        return [last_score(VOTING[kind](**only), side, candles) for candles in STOPS[number]]
    return [oscillator_score(kind, side, values, **only) for values in CASES[kind, number]]


@pytest.mark.parametrize(("kind", "number", "side"), EVERY_PATTERN)
def test_a_pattern_scores_its_weight_and_a_near_miss_scores_nothing(kind, number, side):
    assert case_scores(kind, number, side) == [WEIGHTS[kind][number], 0]


@pytest.mark.parametrize("kind", WEIGHTS)
def test_every_pattern_also_arises_from_prices_with_the_weight_that_it_is_given(kind):
    numbers = range(len(WEIGHTS[kind]))
    # An adaptive average of closes only rises towards a close above it, which rules out its pattern 1.
    applied = {"applied": "median"} if kind == "ama" else {}
    marked = VOTING[kind](**applied, **{f"pattern_{number}": number + 1 for number in numbers})
    long, short = (set(side) - {0} for side in scores(marked, walk(6000)).T)
    sides = ONE_SIDED.get(kind, ["long", "short"])
    assert [long, short] == [{n + 1 for n in numbers if side in sides} for side in ("long", "short")]


def test_the_last_match_wins_even_with_a_lower_weight():
    double = CASES["cci", 3][0]
    assert oscillator_score("cci", "long", double) == 50
    assert oscillator_score("cci", "long", double, patterns=[2, 0]) == 100


def test_a_saucer_overrules_a_crossing_of_zero():
    assert oscillator_score("ao", "long", [2, -1, 1]) == 20
    assert oscillator_score("ao", "long", [2, -1, 1], patterns=[0, 2]) == 70


def test_the_gate_holds_even_with_pattern_0_switched_off():
    assert oscillator_score("macd", "long", [*troughs(-9, -8, peak=-1, end=-5), -5], patterns=[4]) == 0


def test_a_divergence_lasts_for_its_whole_run():
    assert oscillator_score("macd", "long", [*troughs(-9, -8, peak=-1, end=-5), -4, -3], patterns=[4]) == 60


def test_macd_counts_a_divergence_below_zero_only():
    assert oscillator_score("macd", "long", troughs(-9, -8, peak=-1, end=1), patterns=[4, 5]) == 0


def test_above_zero_the_accelerator_needs_two_steps_after_a_fall():
    assert oscillator_score("ac", "long", [5, 1, 2, 3]) == 30
    assert oscillator_score("ac", "long", [5, 0, 1, 2, 3]) == 50


@pytest.mark.parametrize("side", ["long", "short"])
def test_metatraders_percent_range_takes_the_turns_outside_the_zone(side):
    found = [oscillator_score("wpr", side, line, patterns=[1], turn="metatrader") for line in CASES["wpr", 1]]
    assert found == [0, 70]


@pytest.mark.parametrize(
    ("kind", "net"), {"ma": -70, "tema": -40, "frama": 10, "dema": 40, "ama": 60}.items()
)
def test_a_fall_through_a_rising_average_scores_on_both_sides(kind, net):
    bars, Drawn.values = history([99, 99], [101, 101], [102, 102], [98, 98]), np.array([99.0, 100.0])
    long, short = scores(drawn(kind), bars)[-1]
    assert long - short == net


@pytest.mark.parametrize("number", [1, 2, 3])
def test_crossings_need_a_rising_average(number):
    assert last_score(drawn("ma", patterns=[number]), "long", [CANDLES[number][0]] * 2, [100, 100]) == 0

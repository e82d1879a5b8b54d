from unittest.mock import patch

import numpy as np
from hypothesis import given, strategies as st

from btwizard.market.indicators import Candles
from btwizard.signals.standard import swings as module
from btwizard.signals.standard.swings import MEMORY, SwingFinder


def swings(values, lows=None, reach=2):
    lows = np.array(lows or [1] * len(values), float)
    return SwingFinder(reach).update(np.array(values, float), Candles(lows, lows + 1, lows, lows))


def extrema(values):
    """The values of the three newest."""
    return [column[-1] for column in swings(values)[1:4]]


def traced(values, lows=None):
    """What the finder read, and the oldest row that it remembers at the last bar."""
    with patch.object(module, "_find_swings", wraps=module._find_swings) as find:
        swings(values, lows)
    return find.call_args.args[1], len(values) - 1


def chain(values, count, lows=None):
    trace, oldest = traced(values, lows)
    found = [module._extremum_before(trace, oldest + MEMORY - 1, oldest)]
    while len(found) < count:
        found.append(module._extremum_before(trace, found[-1].row, oldest))
    return found


def ages_and_troughs(values, count):
    return [(len(values) + MEMORY - 2 - row, way < 0) for row, way in chain(values, count)]


def walk_back(values, count):
    """The definition, step by step."""
    newest_first, age, found = values[::-1], 0, []
    for _ in range(count):
        run = 0
        for at in range(age, len(values) - 1):
            step = newest_first[at] - newest_first[at + 1]
            if step * run < 0:
                break
            direction = run or step
            run += (direction > 0) - (direction < 0)
        age += abs(run)
        found.append((age, run > 0))
    return found


@given(st.lists(st.integers(0, 3), min_size=1, max_size=40))
def test_extrema_equal_those_found_by_walking_back(values):
    found = swings(values)
    for last in range(len(values)):
        assert ages_and_troughs(values[: last + 1], 7) == walk_back(values[: last + 1], 7)
        walked = walk_back(values[: last + 1], 3)
        assert [column[last] for column in found[1:4]] == [values[last - age] for age, _ in walked]
        assert (abs(found.run[last]), found.run[last] > 0) == walked[0]


def test_the_extremum_of_a_plateau_is_its_oldest_bar():
    assert [age for age, _ in ages_and_troughs([5, 9, 9, 2, 2, 2, 4], 2)] == [3, 5]
    assert swings([5, 9, 9, 2, 2, 2, 4]).run[[3, 6]].tolist() == [-2, 3]
    assert extrema([5, 9, 9, 2, 2, 2, 4]) == [2, 9, 5]


def test_a_run_longer_than_the_memory_ends_at_the_oldest_bar_remembered():
    values = list(range(MEMORY + 50))
    assert extrema(values) == [50] * 3
    assert ages_and_troughs(values, 2) == [(MEMORY - 1, True), (MEMORY - 1, False)]
    trace, oldest = traced(values)
    assert module._price_at(trace, chain(values, 1)[0], 2, 1, oldest) == 1


VALUES = [9, 8, 7, 1, 5, 6, 7, 8, 7, 6, 5, 2, 3, 4]


def lows_with_dip(at):
    return [0 if row == at else 1 for row in range(len(VALUES))]


def test_the_newest_trough_takes_its_price_from_two_bars_before_to_one_after():
    def rows_seen(**options):
        return [
            row for row in range(len(VALUES)) if swings(VALUES, lows_with_dip(row), **options).diverges[-1]
        ]

    assert rows_seen() == [9, 10, 11, 12]
    assert rows_seen(reach=1) == [10, 11, 12]


def test_an_older_trough_takes_its_price_from_two_bars_either_side():
    def is_hidden_by(row, **options):
        lows = [0.5 if at == 11 else low for at, low in enumerate(lows_with_dip(row))]
        return not swings(VALUES, lows, **options).diverges[-1]

    for options in ({}, {"reach": 1}):
        assert [row for row in range(9) if is_hidden_by(row, **options)] == [1, 2, 3, 4, 5]


def test_a_divergence_needs_a_strictly_lower_price_but_allows_an_equal_trough():
    assert not swings(VALUES).diverges[-1]
    assert swings([*VALUES[:11], 1, 3, 4], lows_with_dip(11)).diverges[-1]
    assert not swings([*VALUES[:11], 0, 3, 4], lows_with_dip(11)).diverges[-1]

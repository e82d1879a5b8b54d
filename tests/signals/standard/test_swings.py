from hypothesis import given, strategies as st

from btwizard.signals.standard.swings import MEMORY, Swings, Trace


def swings(values, lows=None, count=5, reach=2):
    trace = Trace(reach)
    for value, low in zip(values, lows or [1] * len(values), strict=True):
        trace.add(value, low + 1, low)
    return Swings(trace, count)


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
    for end in range(1, len(values) + 1):
        found = swings(values[:end], count=7)
        assert list(zip(found.ages, found.troughs, strict=True)) == walk_back(values[:end], 7)


def test_the_extremum_of_a_plateau_is_its_oldest_bar():
    assert swings([5, 9, 9, 2, 2, 2, 4], count=2).ages == [3, 5]


def test_a_run_longer_than_the_memory_ends_at_the_oldest_bar_remembered():
    found = swings(list(range(MEMORY + 50)), count=2)
    assert (found.ages, found.troughs) == ([MEMORY - 1] * 2, [True, False])
    assert found.price(0) == 1


VALUES = [9, 8, 7, 1, 5, 6, 7, 8, 7, 6, 5, 2, 3, 4]


def lows_with_dip(at):
    return [0 if row == at else 1 for row in range(len(VALUES))]


def rows_seen(number, **options):
    return [
        row for row in range(len(VALUES)) if swings(VALUES, lows_with_dip(row), **options).price(number) == 0
    ]


def test_the_newest_trough_takes_its_price_from_two_bars_before_to_one_after():
    assert rows_seen(0) == [9, 10, 11, 12]
    assert rows_seen(0, reach=1) == [10, 11, 12]


def test_an_older_trough_takes_its_price_from_two_bars_either_side():
    assert rows_seen(2) == rows_seen(2, reach=1) == [1, 2, 3, 4, 5]


def test_a_divergence_needs_a_strictly_lower_price_but_allows_an_equal_trough():
    assert not swings(VALUES).diverges()
    assert swings([*VALUES[:11], 1, 3, 4], lows_with_dip(11)).diverges()
    assert not swings([*VALUES[:11], 0, 3, 4], lows_with_dip(11)).diverges()

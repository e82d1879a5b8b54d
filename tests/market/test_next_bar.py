import numpy as np
import pytest

from btwizard.market.bars import Bars
from btwizard.market.next_bar import following
from btwizard.market.timeframes import period_of


def next_time(stamp, timeframe, **fields):
    bars = Bars.of("EURUSD", [stamp], [1], [1], [1], [1], period=period_of(timeframe), **fields)
    return str(following(bars).time.astype("datetime64[m]")[0])


@pytest.mark.parametrize(
    ("timeframe", "stamp", "expected"),
    [
        ("D1", "2024-01-04", "2024-01-05T00:00"),
        ("D1", "2024-01-05", "2024-01-08T00:00"),
        ("D1", "2024-01-06", "2024-01-07T00:00"),
        ("D1", "2024-12-24", "2024-12-25T00:00"),
        ("W1", "2024-01-01", "2024-01-08T00:00"),
        ("MN1", "2024-02-01", "2024-03-01T00:00"),
        ("H1", "2024-01-04T23:00", "2024-01-05T00:00"),
        ("H1", "2024-01-05T22:00", "2024-01-05T23:00"),
        ("H4", "2024-01-05T20:00", "2024-01-08T00:00"),
    ],
)
def test_the_next_bar_is_a_period_later_with_weekends_passed_over(timeframe, stamp, expected):
    assert next_time(stamp, timeframe) == expected


@pytest.mark.parametrize(
    ("stamp", "expected"),
    [
        ("2024-01-05T20:00", "2024-01-05T21:00"),
        ("2024-01-05T21:00", "2024-01-07T22:00"),
        ("2024-07-05T20:00", "2024-07-07T21:00"),
    ],
)
def test_in_utc_the_week_ends_and_begins_at_five_in_new_york(stamp, expected):
    closed = np.array([stamp], "datetime64[s]") + np.timedelta64(1, "h")
    assert next_time(stamp, "H1", known_from=closed, known_by=closed) == expected

import numpy as np
import pytest

from btwizard.errors import WizardError
from btwizard.signal.contract import History, Signal
from btwizard.signals.file import FileSignal
from tests.market.samples import days, hours, load, save

DAILY, HOURLY = load(days(12, "2023-01-09")), load(hours())


def scores(folder, text, bars=DAILY, encoding="utf-8", **settings):
    """The rows that vote, as (bar, long, short). The fast path and the bar-by-bar one must agree."""
    path = save(folder, text, "votes.csv", encoding)
    fast = FileSignal(path=path, **settings).score_history(History(bars))
    slow = Signal.score_history(FileSignal(path=path, **settings), History(bars))
    np.testing.assert_array_equal([fast.long, fast.short], [slow.long, slow.short])
    return [row for row in zip(bars.labels(), fast.long, fast.short, strict=True) if any(row[1:])]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "time,long,short\n2023-01-10,62.5,0\n2023-01-13,0,100\n",
        "My model\n\nSHORT;Long;Date\n100;;13.01.2023\n;;\n0;62,5;10.01.2023\n",
        "2023-01-10 00:00:00\t62.5\t0\n2023-01-13 00:00:00\t0\t100\n",
        "time,long,short\n2023-01-10T00:00+09:00,62.5,0\n2023-01-13T00:00+09:00,0,100\n",
        "time,long,short\n1/10/2023,62.5,0\n1/13/2023,0,100\n1/13/2023,0,100\n1/14/2023,9,9\n1/1/2030,9,9\n",
    ],
)
def test_a_row_votes_on_its_own_bar_and_no_other(tmp_path, text, encoding):
    assert scores(tmp_path, text, encoding=encoding) == [("2023-01-10", 62.5, 0), ("2023-01-13", 0, 100)]


def test_a_stamp_with_a_zone_names_the_bar_of_that_moment(tmp_path):
    text = "time,long,short\n2023-01-10 12:00+02:00,70,0\n"
    assert scores(tmp_path, text, load(hours(), tz="UTC")) == [("2023-01-10T10:00:00", 70, 0)]


def test_the_order_of_a_date_can_be_given(tmp_path):
    assert scores(tmp_path, "time,long,short\n10/01/2023,5,0\n", date_order="dmy") == [("2023-01-10", 5, 0)]


@pytest.mark.parametrize(
    ("rows", "bars", "cause"),
    [
        ("2023-01-10,101,0", DAILY, "line 2: the score 101 in 'long' is outside 0..100"),
        ("2023-01-10,buy,0", DAILY, "line 2: 'buy' in 'long' is not a number"),
        ("2023-01-10,1,0\n2023-01-10,2,0", DAILY, "line 3: 2023-01-10 is also the time of line 2"),
        ("10/01/2023,5,0", DAILY, "line 2: .* could be read day first or month first.*date_order"),
        ("2023-01-10 17:00,5,0", DAILY, "line 2: .* names none of the D1 bars"),
        ("2023-01-10,5,0", HOURLY, "each row needs the time"),
        ("2023-01-10 12:00Z,5,0", HOURLY, "aren't known to be UTC"),
        ("\n".join(f"2023-01-10 0{hour}:59,5,0" for hour in range(5)), HOURLY, "nor does any other row"),
    ],
)
def test_a_row_that_is_wrong_or_on_another_clock_is_refused(tmp_path, rows, bars, cause):
    with pytest.raises(WizardError, match=cause):
        scores(tmp_path, f"time,long,short\n{rows}\n", bars)


def test_both_sides_need_a_column(tmp_path):
    with pytest.raises(WizardError, match="no column 'short'"):
        scores(tmp_path, "time,long\n2023-01-10,5\n")

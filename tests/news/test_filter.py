"""The `news` filter, on hourly bars in UTC. Those of 13:00 and 14:00 are near the release at 13:30."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import btwizard as bw
from btwizard.signal.contract import Scores
from tests.markets import outcome_of, spec_of, votes_of
from tests.trading.candle_table import FLAT, Trade, both_sides, mirrored, trades_of

HOURS = pd.date_range("2024-01-10", periods=20, freq="h", tz="UTC")
PRICES = pd.DataFrame({"open": 1.1, "high": 1.1005, "low": 1.0995, "close": 1.1001}, HOURS)


def calendar(time="2024-01-10T13:30Z", currency="USD", impact="high", actual=1):
    return pd.DataFrame(
        [{"time": time, "currency": currency, "impact": impact, "event": "CPI", "actual": actual}]
    )


def paused_hours(path, **settings):
    """Those of the bars in which nothing may be entered."""
    votes = bw.score(signals=["always", {"kind": "news", "path": path, **settings}], data=PRICES)
    assert set(votes.vote) == {100}
    return (np.flatnonzero(votes.pause) + 1).tolist()


@pytest.mark.parametrize(
    ("release", "settings", "hours"),
    [
        ({}, {}, [13, 14]),
        ({"actual": None}, {}, [13, 14]),
        ({"currency": "EUR"}, {"before": 31, "after": 0}, [12, 13]),
        ({"currency": "JPY"}, {}, []),
        ({"impact": "medium"}, {}, []),
        ({"impact": "medium"}, {"impact": "medium"}, [13, 14]),
        ({"time": "2024-01-10 08:30"}, {"tz": "America/New_York"}, [13, 14]),
        ({"time": "2024-01-10"}, {}, list(range(1, 21))),
    ],
)
def test_it_pauses_the_bars_near_a_release_and_leaves_the_vote_whole(release, settings, hours):
    assert paused_hours(calendar(**release), **settings) == hours


@pytest.mark.parametrize(
    ("release", "close"), [("2016-01-04T09:00Z", "2015-12-31"), ("2018-04-03T09:00Z", "2018-03-29")]
)
def test_it_looks_past_a_holiday(release, close):
    votes = bw.score(signals=[{"kind": "news", "path": calendar(release)}], start=close, end=release[:10])
    assert bw.scores_frame(votes)["news_pause"].tolist() == [1, 0]


def test_it_says_when_no_release_counts(capsys):
    assert paused_hours(calendar(impact=1)) == []
    assert "no release of high impact" in capsys.readouterr().err


def test_it_keeps_the_contract_and_pauses_from_inside_a_group():
    assert bw.check_signal("news", path=calendar("2024-11-12T13:30Z"))
    group = {"signals": {"news": {"path": calendar()}}, "invert": True}
    votes = bw.score({"signals": {"always": {}, "filters": group}}, data=PRICES)
    assert (votes.pause.sum(), set(votes.vote)) == (2, {100})


@pytest.mark.parametrize(
    ("path", "data", "message"),
    [
        (calendar(), PRICES.tz_localize(None), "Give the prices' time zone"),
        (calendar("2019-01-10T13:30Z"), PRICES, "the calendar runs from 2019-01-10"),
        (calendar()[["time", "event"]], PRICES, "is no calendar"),
    ],
)
def test_a_filter_that_could_not_work_is_refused(path, data, message):
    with pytest.raises(bw.WizardError, match=message):
        bw.score(signals=[{"kind": "news", "path": path}], data=data)


def test_next_cancels_the_pending_order_and_refuses_a_calendar_that_has_ended(tmp_path):
    def ask(hours):
        table = {"signals": {"always": {}, "news": {"path": calendar()}}, "orders": {"price_level": 30}}
        return bw.next_orders(table, tmp_path / "state", data=PRICES[:hours])

    assert [order.action for order in ask(12).orders] == ["place"]
    assert [(order.action, order.reason) for order in ask(13).orders] == [("cancel", "pause")]
    with pytest.raises(bw.WizardError, match="calendar ends at"):
        ask(17)


def play(side, rows, vote, paused, **tables):
    bars = mirrored(side, rows)
    votes = votes_of(bars, [side * own for own in vote])
    own = votes.scores["voter"]
    scores = {"voter": Scores(own.long, own.short, pause=np.isin(np.arange(len(rows)), paused))}
    return outcome_of(spec_of(**tables), bars, replace(votes, scores=scores))


@both_sides
@pytest.mark.usefixtures("each_engine")
class TestAPause:
    def test_puts_off_an_entry(self, side):
        assert trades_of(side, play(side, [FLAT] * 4, [50] * 3, [0, 1])) == [Trade(3, 0, 3, 0, "end")]

    @pytest.mark.parametrize("straddle", [False, True])
    def test_cancels_pending_orders(self, side, straddle):
        outcome = play(
            side, [FLAT, FLAT, (0, 40, -40, 0)], [50], [1], orders={"price_level": 20, "straddle": straddle}
        )
        assert (outcome.trades, outcome.statistics.orders_cancelled) == ([], 1 + straddle)

    def test_cancels_an_addition_and_keeps_the_position(self, side):
        rows, orders = [FLAT, (0, 0, -10, -10), (-10,) * 4, (-10, 0, -30, 0)], {"price_level": 10, "adds": 1}
        assert [trade.lots for trade in play(side, rows, [50] * 3, [2], orders=orders).trades] == [0.1]

    def test_lets_a_vote_close_but_not_reverse(self, side):
        assert trades_of(side, play(side, [FLAT] * 4, [50, -50], [1])) == [Trade(1, 0, 2, 0, "signal")]

    def test_lets_a_stop_work(self, side):
        outcome = play(side, [FLAT, FLAT, (0, 0, -60, 0)], [50], [1])
        assert trades_of(side, outcome) == [Trade(1, 0, 2, -50, "stop_loss")]

"""The limits that stop the trading. One lot makes 10 a pip, on a deposit of 10,000."""

import numpy as np
import pytest

from tests.markets import MONDAY, outcome_of, spec_of, votes_of
from tests.trading.candle_table import FLAT, Trade, both_sides, hourly, play, trades, trades_of

pytestmark = [both_sides, pytest.mark.usefixtures("each_engine")]
ONE_LOT = {"orders": {"stop_level": 0, "take_level": 0}, "money": {"lots": 1, "percent": 0}}
ALWAYS = [50] * 4


def test_the_daily_loss_closes_inside_the_bar_and_nothing_trades_after_it(side):
    rows = [FLAT, (0, 0, -40, -40), (-40, 0, -100, 0), FLAT, FLAT]
    found = trades(side, rows, ALWAYS, limits={"daily_loss": 5}, **ONE_LOT)
    assert found == [Trade(1, 0, 2, -90, "daily_loss")]


def test_the_daily_loss_adds_up_over_the_hours_of_one_day_alone(side):
    rows = [(-hour * 2, -hour * 2, -hour * 2 - 2, -hour * 2 - 2) for hour in range(48)]
    bars = hourly(side, rows, MONDAY)
    outcomes = [
        trades_of(
            side,
            outcome_of(spec_of(limits={"daily_loss": loss}, **ONE_LOT), bars, votes_of(bars, [50 * side])),
        )
        for loss in (4.7, 4.9)
    ]
    assert outcomes == [[Trade(1, -2, 47, -95, "daily_loss")], [Trade(1, -2, 47, -96, "end")]]


def test_a_gap_passes_the_limit_and_the_entry_at_that_open_is_cancelled(side):
    rows = [FLAT, FLAT, (-80, -80, -200, -200), FLAT]
    outcome = play(side, rows, [50, -50], limits={"daily_loss": 5}, **ONE_LOT)
    assert trades_of(side, outcome) == [Trade(1, 0, 2, -80, "daily_loss")]


@pytest.mark.parametrize(("start", "exit"), [("peak", -40), ("deposit", -100)])
def test_the_drawdown_is_from_the_highest_close_or_from_the_deposit(side, start, exit):
    rows, limits = (
        [FLAT, (0, 90, 0, 60), (60, 60, -150, -150), FLAT],
        {"drawdown": 10, "drawdown_from": start},
    )
    assert trades(side, rows, ALWAYS[:3], limits=limits, **ONE_LOT) == [Trade(1, 0, 2, exit, "drawdown")]


def test_a_stop_that_comes_first_is_no_breach(side):
    tables = ONE_LOT | {"orders": {"stop_level": 30, "take_level": 0}, "limits": {"daily_loss": 5}}
    rows = [FLAT, (0, 0, -90, -90), (-90, -80, -90, -80)]
    assert trades(side, rows, [50, 50], **tables) == [
        Trade(1, 0, 1, -30, "stop_loss"),
        Trade(2, -90, 2, -80, "end"),
    ]


def test_the_profit_target_closes_at_the_close_that_reaches_it(side):
    rows = [FLAT, (0, 150, 0, 90), (90, 120, 90, 110), FLAT, FLAT]
    outcome = play(side, rows, ALWAYS, limits={"profit_target": 10}, **ONE_LOT)
    assert trades_of(side, outcome) == [Trade(1, 0, 2, 110, "profit_target")]
    np.testing.assert_allclose(outcome.equities, [10_000, 10_900, 11_100, 11_100, 11_100])


def test_trading_goes_on_if_the_cost_of_closing_leaves_the_target_unmet(side):
    rows, account = [FLAT, (0, 101, 0, 101), (101, 101, 101, 101), FLAT], {"commission": 10}
    found = trades(side, rows, [50, 50], limits={"profit_target": 10}, account=account, **ONE_LOT)
    assert [trade.reason for trade in found] == ["profit_target", "end"]

"""Each exit rule, for each side and on each engine. Stop and target are 50 pips unless a test says."""

import math

import numpy as np
import pandas as pd
import pytest

import btwizard as bw
from btwizard.market.bars import Bars
from btwizard.market.loading import load_bars
from tests.markets import MONDAY, outcome_of, spec_of, votes_of, weekdays
from tests.trading.candle_table import FLAT, Trade, both_sides, hourly, play, trades, trades_of

pytestmark = [both_sides, pytest.mark.usefixtures("each_engine")]
NO_EXITS = {"stop_level": 0, "take_level": 0}
UP_20, BACK = (0, 25, 0, 20), (20, 20, -30, -30)


def test_break_even_moves_the_stop_to_the_entry_once_a_close_is_far_enough(side):
    exits = {"break_even": {"after": 20}}
    assert trades(side, [FLAT, UP_20, BACK], [50], exits=exits) == [Trade(1, 0, 2, 0, "stop_loss")]


def test_break_even_waits_for_a_close_and_not_a_high(side):
    exits = {"break_even": {"after": 21}}
    assert trades(side, [FLAT, UP_20, BACK], [50], exits=exits) == [Trade(1, 0, 2, -30, "end")]


def test_break_even_locks_a_profit_also_where_there_was_no_stop(side):
    exits = {"break_even": {"after": 20, "lock": 5}}
    assert trades(side, [FLAT, UP_20, BACK], [50], exits=exits, orders=NO_EXITS) == [
        Trade(1, 0, 2, 5, "stop_loss")
    ]


def test_break_even_gives_a_stop_at_the_very_entry_where_there_was_none(side):
    exits = {"break_even": {"after": 20}}
    assert trades(side, [FLAT, UP_20, BACK], [50], exits=exits, orders=NO_EXITS) == [
        Trade(1, 0, 2, 0, "stop_loss")
    ]


def test_break_even_never_loosens_a_trailed_stop(side):
    rules = {"exits": {"break_even": {"after": 20}}, "trailing": {"kind": "fixed_pips", "stop_level": 8}}
    assert trades(side, [FLAT, UP_20, BACK], [50], **rules) == [Trade(1, 0, 2, 12, "stop_loss")]


def test_a_distance_in_atrs_keeps_the_atr_of_the_entry(side):
    calm, wild = [(0, 5, -5, 0)] * 15, (0, 300, 0, 20)
    tables = {"orders": {"unit": "atr", **NO_EXITS}, "exits": {"break_even": {"after": 2, "lock": 1}}}
    assert trades(side, [*calm, wild, BACK], [0] * 14 + [50], **tables) == [Trade(15, 0, 16, 10, "stop_loss")]


def test_a_time_exit_closes_at_the_open_after_so_many_closes(side):
    rows = [FLAT, FLAT, FLAT, (7, 9, 0, 0), FLAT]
    assert trades(side, rows, [50], exits={"time": {"bars": 2}}) == [Trade(1, 0, 3, 7, "time")]


def test_a_vote_that_lasts_enters_again_as_a_time_exit_closes(side):
    found = trades(side, [FLAT, FLAT, (7, 9, 0, 0)], [50, 50], exits={"soon": {"kind": "time", "bars": 1}})
    assert found == [Trade(1, 0, 2, 7, "time"), Trade(2, 7, 2, 0, "end")]


def test_a_partial_close_rests_from_the_moment_of_entry(side):
    outcome = play(side, [FLAT, (0, 35, 0, 30), (30, 60, 30, 60)], [50], exits={"partial": {"at": 30}})
    assert trades_of(side, outcome) == [Trade(1, 0, 1, 30, "partial"), Trade(1, 0, 2, 50, "take_profit")]
    assert [trade.profit for trade in outcome.trades] == pytest.approx([15, 25])


def test_two_partial_closes_and_the_target_fill_in_one_bar_in_whole_lot_steps(side):
    exits = {"far": {"kind": "partial", "at": 40, "share": 0.25}, "partial": {"at": 20}}
    outcome = play(side, [FLAT, (0, 60, 0, 60)], [50], exits=exits)
    assert [trade.exit for trade in trades_of(side, outcome)] == [20, 40, 50]
    assert [trade.lots for trade in outcome.trades] == pytest.approx([0.05, 0.02, 0.03])


def test_a_gap_fills_a_partial_close_at_the_open_and_it_never_slips(side):
    tables = {"exits": {"partial": {"at": 20}}, "account": {"slippage": 2}, "orders": {"price_level": 1}}
    assert trades(side, [FLAT, (-1, -1, -1, -1), (30, 30, 30, 30)], [50], **tables)[0] == Trade(
        1, -1, 2, 30, "partial"
    )


def test_a_partial_close_goes_with_its_position(side):
    rows = [FLAT, (0, 0, -60, -60), (-60, 60, -60, 60)]
    assert trades(side, rows, [50], exits={"partial": {"at": 20}}) == [Trade(1, 0, 1, -50, "stop_loss")]


def test_a_share_below_the_smallest_order_closes_nothing(side):
    tables = {"exits": {"partial": {"at": 20}}, "money": {"lots": 0.01}}
    assert trades(side, [FLAT, (0, 30, 0, 30)], [50], **tables) == [Trade(1, 0, 1, 30, "end")]


def test_a_session_is_flat_at_fridays_close_and_may_enter_as_monday_opens(side):
    rows = [FLAT] * 4 + [(0, 9, 0, 7), (-40, -30, -40, -30)]
    outcome = play(side, rows, [50] * 5, exits={"session": {}}, account={"swap_markup": 36})
    assert trades_of(side, outcome) == [Trade(1, 0, 4, 7, "session"), Trade(5, -40, 5, -30, "end")]
    assert outcome.trades[1].swap == 0


def test_a_pending_order_does_not_wait_through_the_weekend(side):
    rows, orders = [FLAT] * 5 + [(-40, -30, -40, -30)], {"price_level": 20}
    outcome = play(side, rows, [0, 0, 0, 50], exits={"session": {}}, orders=orders)
    assert (outcome.trades, outcome.statistics.orders_cancelled) == ([], 1)


def test_a_holiday_on_friday_leaves_the_position_until_mondays_open(side):
    days = np.delete(weekdays(7), 4)
    rows = [FLAT] * 4 + [(-20, 0, -20, 0), FLAT]
    assert trades(side, rows, [50], days=days, exits={"session": {}}) == [Trade(1, 0, 4, -20, "session")]


def test_with_closes_alone_nothing_is_entered_at_fridays_close(side):
    bars = Bars.of("EURUSD", weekdays(8), 1.1 + side * np.arange(8) / 10_000)
    spec = spec_of(exits={"session": {}}, fills={"between_closes": "jump"})
    outcome = outcome_of(spec, bars, votes_of(bars, [50 * side] * 8))
    assert trades_of(side, outcome) == [Trade(1, 0, 4, 4, "session"), Trade(6, 5, 7, 7, "end")]


def test_a_session_is_flat_from_its_hour_until_the_next_begins(side):
    bars = hourly(side, [(hour, hour + 1, hour, hour + 1) for hour in range(36)], MONDAY)
    spec = spec_of(exits={"session": {"hour": 20, "until": 8}}, orders=NO_EXITS)
    outcome = outcome_of(spec, bars, votes_of(bars, [50 * side] * 36))
    assert trades_of(side, outcome) == [Trade(8, 8, 19, 20, "session"), Trade(32, 32, 35, 36, "end")]


class HalfAtNoon(bw.ExitRule):
    """Closes half at Monday's noon, and brings the target near."""

    def share_to_close(self, holding):
        return 0.5 if (holding.weekday, holding.hour) == (1, 12) else 0

    def levels(self, holding):
        return math.nan, holding.price + holding.side * holding.unit if holding.share_left < 1 else math.nan


def test_a_rule_of_your_own_sees_the_clock_and_closes_a_share(side):
    bars = hourly(side, [(hour, hour + 1, hour, hour + 1) for hour in range(16)], MONDAY)
    spec = spec_of(exits={"own": {"kind": HalfAtNoon}})
    outcome = outcome_of(spec, bars, votes_of(bars, [50 * side]))
    assert trades_of(side, outcome) == [Trade(1, 1, 12, 12, "exit_rule"), Trade(1, 1, 13, 14, "take_profit")]


def test_a_friday_hour_after_the_market_closes_is_flat_at_the_weeks_last_bar(side):
    friday = np.datetime64("2021-03-05T18:00")
    times = friday + np.array([0, 1, 2, 3, 52, 53]).astype("timedelta64[h]")
    closes = 1.1 + side * np.array([0, 1, 2, 3, -30, -30]) / 10_000
    frame = pd.DataFrame(
        dict.fromkeys(["open", "high", "low", "close"], closes), pd.DatetimeIndex(times, tz="UTC")
    )
    spec = spec_of(exits={"session": {"friday_hour": 24}})
    bars = load_bars(frame, spec.instrument)
    outcome = outcome_of(spec, bars, votes_of(bars, [50 * side]))
    assert trades_of(side, outcome) == [Trade(1, 1, 3, 3, "session")]


class HalfAtOnce(bw.ExitRule):
    def share_to_close(self, holding):
        return 0.5 if holding.bars_held == 1 else 0


def test_a_partial_close_fills_at_an_open_at_which_a_share_closes_too(side):
    exits = {"own": {"kind": HalfAtOnce}, "partial": {"at": 10, "share": 0.2}}
    outcome = play(side, [FLAT, FLAT, (30, 30, 0, 0)], [50], exits=exits)
    assert [(trade.exit, trade.reason) for trade in trades_of(side, outcome)] == [
        (30, "exit_rule"),
        (30, "partial"),
        (0, "end"),
    ]
    assert [trade.spread for trade in outcome.trades] == [0, 0, 0]

"""Sides, straddles, orders at a range and added entries, for each side and on each engine."""

import pytest

from tests.trading.candle_table import FLAT, Trade, both_sides, play, trades, trades_of

pytestmark = [both_sides, pytest.mark.usefixtures("each_engine")]
STRADDLE = {"straddle": True, "price_level": -20}
RANGE = [(0, 30, -10, 0), (0, 15, -25, 0), (0, 5, -5, 0)]
RISING = [FLAT, (0, 10, 0, 10), (10, 20, 10, 20), (20, 30, 20, 30), (30, 40, 30, 40)]


def test_a_vote_for_a_barred_side_closes_but_does_not_open(side):
    orders = {"sides": "long" if side > 0 else "short"}
    assert trades(side, [FLAT] * 5, [-50, 50, -50], orders=orders) == [Trade(2, 0, 3, 0, "signal")]


def test_a_straddle_fills_on_the_votes_side_and_cancels_the_other(side):
    outcome = play(side, [FLAT, (0, 30, 0, 30), (30, 30, -25, -25)], [50], orders=STRADDLE)
    assert trades_of(side, outcome) == [Trade(1, 20, 2, -25, "end")]
    statistics = outcome.statistics
    assert (statistics.orders_placed, statistics.orders_filled, statistics.orders_cancelled) == (2, 1, 1)


def test_a_straddle_fills_against_the_vote_too(side):
    assert trades(side, [FLAT, (0, 0, -30, -30)], [50], orders=STRADDLE) == [Trade(1, -20, 1, -30, "end", -1)]


def test_where_a_bar_reaches_both_orders_the_first_on_its_path_fills(side):
    outcome = play(side, [FLAT, (0, 25, -25, 10)], [50], orders=STRADDLE, fills={"intrabar": "ohlc"})
    assert trades_of(side, outcome) == [Trade(1, -20, 1, 10, "end", -1)]
    assert outcome.trades[0].guessed


def test_no_vote_cancels_a_straddle_and_both_its_orders_expire(side):
    statistics = play(side, [FLAT] * 4, [50, -50], orders=STRADDLE | {"expiration": 2}).statistics
    assert (statistics.orders_placed, statistics.orders_expired, statistics.orders_cancelled) == (2, 2, 0)


def test_a_stop_order_lies_at_the_edge_of_the_last_bars(side):
    rows = [*RANGE, (0, 40, 0, 40)]
    assert trades(side, rows, [0, 0, 50], orders={"range_bars": 3}) == [Trade(3, 30, 3, 40, "end")]
    assert trades(side, rows, [0, 0, 50], orders={"range_bars": 2}) == [Trade(3, 15, 3, 40, "end")]


def test_a_price_level_moves_the_order_beyond_the_range(side):
    rows = [*RANGE, (0, 40, 0, 40)]
    orders = {"range_bars": 2, "price_level": -3}
    assert trades(side, rows, [0, 0, 50], orders=orders) == [Trade(3, 18, 3, 40, "end")]


def test_a_limit_order_lies_beyond_the_ranges_other_edge(side):
    orders = {"range_bars": 2, "price_level": 3}
    assert trades(side, [*RANGE, (0, 0, -40, -40)], [0, 0, 50], orders=orders) == [
        Trade(3, -28, 3, -40, "end")
    ]


def test_nothing_is_placed_until_the_range_is_known(side):
    assert play(side, RANGE, [50, 50], orders={"range_bars": 3}).statistics.orders_placed == 0


def test_the_bid_must_reach_the_ranges_edge_whatever_the_spread(side):
    rows, tables = [*RANGE, (0, 14, 0, 0)], {"orders": {"range_bars": 2}, "account": {"spread": 3}}
    assert trades(side, rows, [0, 0, 50], **tables) == []


def test_a_position_is_added_to_up_to_so_many_times_at_its_mean_price(side):
    outcome = play(side, RISING, [50] * 4, orders={"adds": 2})
    assert trades_of(side, outcome) == [Trade(1, pytest.approx(10), 4, 40, "end")]
    assert (outcome.trades[0].lots, outcome.trades[0].profit) == pytest.approx((0.3, 90))


def test_an_addition_waits_for_its_step_and_for_the_vote(side):
    assert trades(side, RISING, [50] * 4, orders={"adds": 5, "add_step": 20}) == [Trade(1, 10, 4, 40, "end")]
    assert trades(side, RISING, [50], orders={"adds": 5}) == [Trade(1, 0, 4, 40, "end")]


def test_an_addition_brings_its_stop_if_that_is_tighter(side):
    rows = [*RISING[:3], (20, 20, -60, -60)]
    assert trades(side, rows, [50, 50], orders={"adds": 1}) == [Trade(1, 5, 3, -40, "stop_loss")]
    rows = [FLAT, (0, 0, -10, -10), (-10, -10, -70, -70)]
    assert trades(side, rows, [50, 50], orders={"adds": 1}) == [Trade(1, -5, 2, -50, "stop_loss")]


def test_a_pending_addition_goes_with_its_position(side):
    rows = [FLAT, (0, 20, 0, 20), (20, 20, -40, -40), (-40, 60, -40, 60)]
    outcome = play(side, rows, [50, 50], orders={"adds": 1, "price_level": -20})
    assert trades_of(side, outcome) == [Trade(1, 20, 2, -30, "stop_loss")]
    assert outcome.statistics.orders_cancelled == 1

"""Each rule of a bar, for each side. Unless a test says otherwise, stop and target are 50 pips."""

import numpy as np
import pytest

from btwizard.market.bars import Bars
from tests.markets import MONDAY, outcome_of, spec_of, votes_of, weekdays
from tests.trading.candle_table import FLAT, Trade, both_sides, mirrored, play, trades, trades_of

pytestmark = pytest.mark.usefixtures("each_engine")

pytestmark = both_sides
LIMIT, STOP = {"price_level": 20}, {"price_level": -20}
NO_EXITS = {"stop_level": 0, "take_level": 0}


def test_a_vote_at_the_threshold_opens_at_the_next_open(side):
    assert trades(side, [FLAT, (5, 10, 0, 8)], [10]) == [Trade(1, 5, 1, 8, "end")]


def test_a_vote_short_of_the_threshold_does_nothing(side):
    assert trades(side, [FLAT, (5, 10, 0, 8)], [9.99]) == []


def test_a_vote_of_zero_neither_opens_nor_closes(side):
    orders = {"threshold_open": 0, "threshold_close": 0}
    assert trades(side, [FLAT] * 5, [0, 1, 0, 0], orders=orders) == [Trade(2, 0, 4, 0, "end")]


def test_an_opposite_vote_at_the_close_threshold_closes_at_the_next_open(side):
    orders = {"threshold_open": 50, "threshold_close": 30}
    rows = [FLAT, FLAT, FLAT, (7, 9, 0, 0), FLAT]
    assert trades(side, rows, [50, -29, -30], orders=orders) == [Trade(1, 0, 3, 7, "signal")]


def test_a_reversal_closes_and_opens_at_the_same_open(side):
    assert trades(side, [FLAT, FLAT, (7, 9, 0, 2)], [50, -50]) == [
        Trade(1, 0, 2, 7, "signal"),
        Trade(2, 7, 2, 2, "end", side=-1),
    ]


def test_the_entry_goes_ahead_when_the_jump_has_closed_the_old_position(side):
    assert trades(side, [FLAT, FLAT, (-70, -60, -80, -75)], [50, -50]) == [
        Trade(1, 0, 2, -70, "stop_loss"),
        Trade(2, -70, 2, -75, "end", side=-1),
    ]


def test_a_veto_blocks_opening(side):
    assert trades(side, [FLAT] * 3, [50, 50], veto=[1, 0]) == [Trade(2, 0, 2, 0, "end")]


def test_a_veto_blocks_closing_by_signal_but_not_the_stop(side):
    rows = [FLAT, FLAT, FLAT, (0, 0, -60, -60)]
    assert trades(side, rows, [50, -50, -50], veto=[0, 1, 1, 1]) == [Trade(1, 0, 3, -50, "stop_loss")]


def test_a_veto_blocks_cancelling_but_not_expiry(side):
    statistics = play(
        side, [FLAT] * 5, [50, -50, -50], veto=[0, 1, 1], orders=LIMIT | {"expiration": 2}
    ).statistics
    assert (statistics.orders_cancelled, statistics.orders_expired) == (0, 1)


def test_a_veto_leaves_trailing_at_work(side):
    rows = [FLAT, (0, 40, 0, 40), (40, 40, 0, 0)]
    found = trades(side, rows, [50], veto=[0, 1, 1], trailing={"kind": "fixed_pips"})
    assert found == [Trade(1, 0, 2, 10, "stop_loss")]


def test_a_limit_order_fills_at_its_level_when_touched(side):
    rows = [FLAT, (0, 5, -19.9, 0), (0, 5, -20, 0)]
    assert trades(side, rows, [50], orders=LIMIT) == [Trade(2, -20, 2, 0, "end")]


def test_a_stop_order_fills_at_its_level_when_touched(side):
    rows = [FLAT, (0, 19.9, -5, 0), (0, 20, -5, 0)]
    assert trades(side, rows, [50], orders=STOP) == [Trade(2, 20, 2, 0, "end")]


def test_a_float32_price_touches_the_level_that_it_stands_for(side):
    exact = mirrored(side, [FLAT, (0, 0, -50, -10)])
    bars = Bars.of(
        "EURUSD", exact.time, *(np.float32(p) for p in (exact.close, exact.open, exact.high, exact.low))
    )
    assert len(outcome_of(spec_of(orders={"price_level": 50}), bars, votes_of(bars, [50 * side])).trades) == 1


def test_a_limit_order_that_a_gap_passes_fills_better_at_the_open(side):
    rows = [FLAT, FLAT, (-30, -25, -35, -30)]
    assert trades(side, rows, [50], orders=LIMIT) == [Trade(2, -30, 2, -30, "end")]


def test_a_stop_order_that_a_gap_passes_fills_worse_at_the_open(side):
    rows = [FLAT, FLAT, (30, 35, 25, 30)]
    assert trades(side, rows, [50], orders=STOP) == [Trade(2, 30, 2, 30, "end")]


def test_a_new_pending_order_that_the_open_reaches_fills_at_the_open(side):
    assert trades(side, [FLAT, (-30, -25, -35, -30)], [50], orders=LIMIT) == [Trade(1, -30, 1, -30, "end")]


def test_a_stop_loss_that_a_gap_passes_fills_at_the_open(side):
    assert trades(side, [FLAT, FLAT, (-80, 60, -90, 0)], [50]) == [Trade(1, 0, 2, -80, "stop_loss")]


def test_a_target_that_a_gap_passes_fills_at_the_open(side):
    assert trades(side, [FLAT, FLAT, (80, 90, -90, 0)], [50]) == [Trade(1, 0, 2, 80, "take_profit")]


def test_an_entry_that_fills_beyond_its_stop_exits_there_at_once(side):
    assert trades(side, [FLAT, (-90, 50, -95, 40)], [50], orders=LIMIT) == [
        Trade(1, -90, 1, -90, "stop_loss")
    ]


def test_an_entry_that_fills_beyond_its_target_exits_there_at_once(side):
    assert trades(side, [FLAT, (90, 95, -50, 0)], [50], orders=STOP) == [Trade(1, 90, 1, 90, "take_profit")]


def test_the_stop_is_live_on_the_entry_bar(side):
    assert trades(side, [FLAT, (0, 5, -80, 0), (0, 90, 0, 90)], [50], orders=LIMIT) == [
        Trade(1, -20, 1, -70, "stop_loss")
    ]


def test_the_target_is_live_on_the_entry_bar(side):
    assert trades(side, [FLAT, (0, 80, -5, 0)], [50], orders=STOP) == [Trade(1, 20, 1, 70, "take_profit")]


def test_a_market_entrys_levels_are_measured_from_its_fill(side):
    assert trades(side, [FLAT, (30, 90, 30, 30)], [50]) == [Trade(1, 30, 1, 80, "take_profit")]


def test_a_pending_entrys_levels_are_measured_from_its_level(side):
    assert trades(side, [FLAT, (-40, 40, -40, 40)], [50], orders=LIMIT) == [
        Trade(1, -40, 1, 30, "take_profit")
    ]


def test_levels_of_zero_set_no_stop_and_no_target(side):
    assert trades(side, [FLAT, (0, 500, -500, 9)], [50], orders=NO_EXITS) == [Trade(1, 0, 1, 9, "end")]


@pytest.mark.parametrize(("waits", "fills"), [(2, True), (3, False)])
def test_a_pending_order_lives_for_its_bars(side, waits, fills):
    rows = [FLAT, *[FLAT] * waits, (0, 0, -25, 0)]
    assert bool(trades(side, rows, [50], orders=LIMIT | {"expiration": 3})) == fills


def test_an_expiration_of_zero_never_ends(side):
    assert len(trades(side, [*[FLAT] * 40, (0, 0, -25, 0)], [50], orders=LIMIT | {"expiration": 0})) == 1


def test_an_expired_order_is_replaced_at_the_same_close(side):
    rows = [FLAT, (0, 30, 0, 30), (30, 30, 5, 5)]
    assert trades(side, rows, [50, 50], orders=LIMIT | {"expiration": 1}) == [Trade(2, 10, 2, 5, "end")]


def test_expiry_leaves_the_position_and_its_exits_alone(side):
    rows = [FLAT, (0, 0, -20, -20), *[(-20, -20, -20, -20)] * 3, (-20, 40, -20, 40)]
    assert trades(side, rows, [50], orders=LIMIT | {"expiration": 1}) == [Trade(1, -20, 5, 30, "take_profit")]


@pytest.mark.parametrize(("unit", "last_bar"), [("bars", 4), ("calendar", 2)])
def test_a_friday_order_of_four_calendar_days_lives_two_bars(side, unit, last_bar):
    orders = LIMIT | {"expiration_unit": unit}
    for touched, filled in ((last_bar, 1), (last_bar + 1, 0)):
        rows = [(0, 0, -20 * (row == touched), 0) for row in range(7)]
        statistics = play(side, rows, [50], orders=orders, days=weekdays(7, MONDAY + 3)).statistics
        assert (statistics.orders_filled, statistics.orders_expired) == (filled, 1 - filled)


def test_a_calendar_order_that_lapses_in_a_holiday_is_gone_by_the_next_open(side):
    orders = LIMIT | {"expiration_unit": "calendar", "expiration": 2}
    assert (
        trades(side, [FLAT, FLAT, (-30, 0, -30, 0)], [50], orders=orders, days=MONDAY + np.array([0, 1, 4]))
        == []
    )


def test_a_pending_order_is_never_priced_again(side):
    rows = [FLAT, (0, 60, 0, 60), (60, 60, -20, -10)]
    assert trades(side, rows, [50, 50], orders=LIMIT) == [Trade(2, -20, 2, -10, "end")]


def test_an_opposite_vote_cancels_a_pending_order_and_places_nothing_at_that_close(side):
    outcome = play(side, [FLAT, FLAT, (0, 30, -30, 0)], [50, -50], orders=LIMIT)
    assert (outcome.trades, outcome.statistics.orders_placed, outcome.statistics.orders_cancelled) == (
        [],
        1,
        1,
    )


def test_a_lasting_vote_enters_again_after_a_stop(side):
    rows = [FLAT, (0, 0, -60, -60), (-60, -60, -60, -60)]
    assert trades(side, rows, [50, 50]) == [Trade(1, 0, 1, -50, "stop_loss"), Trade(2, -60, 2, -60, "end")]


def test_there_is_never_more_than_one_position(side):
    assert len(trades(side, [FLAT] * 6, [50] * 6)) == 1


def test_a_forced_close_is_followed_by_a_new_entry_if_the_vote_holds(side):
    rows = [FLAT, (0, 0, -100, -100), (-100, -100, -101, -101), (-105, -105, -105, -105)]
    assert trades(side, rows, [50, 50, 50], orders=NO_EXITS, money={"percent": 1}) == [
        Trade(1, 0, 3, -105, "forced"),
        Trade(3, -105, 3, -105, "end"),
    ]


def test_levels_in_atr_use_the_range_known_at_the_deciding_close(side):
    rows = [*[(0, 10, -10, 0)] * 16, (0, 5, -200, -200)]
    orders = {"unit": "atr", "price_level": 0.5, "stop_level": 2, "take_level": 2, "expiration": 1}
    outcome = play(side, rows, [50] * 14 + [0, 50], orders=orders)
    assert (trades_of(side, outcome), outcome.statistics.orders_placed) == (
        [Trade(16, -10, 16, -50, "stop_loss")],
        1,
    )


def test_ohlc_goes_first_to_the_extreme_that_is_opposite_to_the_close(side):
    fills = {"intrabar": "ohlc"}
    assert trades(side, [FLAT, (0, 60, -60, 10)], [50], fills=fills)[0].reason == "stop_loss"
    assert trades(side, [FLAT, (0, 60, -60, -10)], [50], fills=fills)[0].reason == "take_profit"


@pytest.mark.parametrize(("rule", "reason"), [("worst", "stop_loss"), ("best", "take_profit")])
@pytest.mark.parametrize("close", [10, -10])
def test_worst_and_best_choose_by_the_equity_that_is_left(side, rule, reason, close):
    assert trades(side, [FLAT, (0, 60, -60, close)], [50], fills={"intrabar": rule})[0].reason == reason


@pytest.mark.parametrize(
    ("bar", "orders", "guessed"),
    [
        ((0, 60, -60, 0), {}, True),
        ((0, 60, -40, 0), {}, False),
        ((0, 40, -30, 0), LIMIT, True),
        ((0, 40, -30, 35), LIMIT, False),
        ((0, 20, -80, 0), LIMIT, False),
        ((0, 30, -40, 0), STOP, True),
        ((0, 30, -40, -35), STOP, False),
    ],
)
def test_a_trade_depends_on_the_path_only_where_another_path_could_change_it(side, bar, orders, guessed):
    assert [trade.guessed for trade in play(side, [FLAT, bar], [50], orders=orders).trades] == [guessed]


def test_closes_alone_fill_only_at_prices_that_were_seen(side):
    bars = Bars.of("EURUSD", weekdays(4), 1.1 + side * np.array([0, -35, -30, 90]) / 10_000)
    outcome = outcome_of(spec_of(orders=LIMIT), bars, votes_of(bars, [50 * side]))
    assert trades_of(side, outcome) == [Trade(1, -35, 3, 90, "take_profit")]


def test_nothing_fills_at_its_level_in_the_jump_to_a_borrowed_close(side):
    bars = mirrored(side, [FLAT, (0, 10, -90, -90)], jump_from=np.array([np.nan, 1.1 - side * 0.002]))
    assert trades_of(side, outcome_of(spec_of(), bars, votes_of(bars, [50 * side]))) == [
        Trade(1, 0, 1, -90, "stop_loss")
    ]


def test_a_signals_own_levels_and_size_replace_the_strategys(side):
    bars, proposals = mirrored(side, [FLAT, (0, 5, -40, 0)]), np.full((2, 2, 3), 9.0)
    proposals[0, int(side < 0)] = 0.0030, np.nan, 0.5
    spec = spec_of(orders={"levels_from": "voter", "size_from": "voter"})
    outcome = outcome_of(spec, bars, votes_of(bars, [50 * side], proposals=proposals))
    assert trades_of(side, outcome) == [Trade(1, 0, 1, -30, "stop_loss")]
    assert (outcome.trades[0].lots, outcome.trades[0].take) == (0.05, 110_000 + side * 500)


def test_where_ranges_fall_short_a_touched_stop_loses_a_share_of_the_range(side):
    def run(rows, **orders):
        bars = mirrored(side, rows, short_ranges=True)
        return trades_of(side, outcome_of(spec_of(orders=orders), bars, votes_of(bars, [50 * side])))

    assert run([FLAT, (0, 30, -20, 30), (30, 30, -70, -70)], **STOP) == [Trade(1, 22.5, 2, -35, "stop_loss")]
    assert run([FLAT, (0, 70, -30, 70)], **LIMIT) == [Trade(1, -20, 1, 30, "take_profit")]
    assert run([FLAT, (0, 9, 0, 0), (-80, 0, -90, 0)]) == [Trade(1, 0, 2, -80, "stop_loss")]

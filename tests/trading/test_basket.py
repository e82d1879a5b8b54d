"""Worked examples of several symbols on one account, on each engine. One lot makes 10 a pip."""

from dataclasses import replace

import numpy as np
import pytest

from tests.markets import outcome_of, spec_of, votes_of, weekdays
from tests.trading.candle_table import FLAT, Trade, both_sides, mirrored, trades_of

pytestmark = [both_sides, pytest.mark.usefixtures("each_engine")]
NO_EXITS = {"stop_level": 0, "take_level": 0}
FOUR_LOTS = {"lots": 4, "percent": 0}
ONE_LOT_LIMITED = {"money": {"lots": 1}, "limits": {"daily_loss": 5}}


def play(side, rows, votes, days=None, **tables):
    """`rows` and `votes` are by symbol, in alphabetical order."""
    bars = [
        replace(mirrored(side, own, days=(days or {}).get(name)), symbol=name) for name, own in rows.items()
    ]
    spec = spec_of([*rows], **{"orders": NO_EXITS, **tables})
    scripted = [
        votes_of(own, [side * vote for vote in given]) for own, given in zip(bars, votes, strict=True)
    ]
    return outcome_of(spec, bars, scripted)


def test_two_positions_reach_the_stop_out_together_that_neither_would_alone(side):
    """Each takes 4,400 of margin, so the level is 4,400, and 5,600 may be lost.

    The first bottoms at 40 pips, for 1,600. The second closes at 100, for 4,000. Alone it would bear 195.
    """
    rows = {"EURUSD": [FLAT, (0, 0, -40, -10)], "GBPUSD": [FLAT, (0, 0, -120, -10)]}
    outcome = play(side, rows, [[50], [50]], money=FOUR_LOTS)
    assert trades_of(side, outcome) == [Trade(1, 0, 1, -10, "end"), Trade(1, 0, 1, -100, "stop_out")]
    assert outcome.equities[-1] == pytest.approx(10_000 - 4000 - 400)
    assert outcome.troughs[-1] == pytest.approx(4400)
    alone = play(side, rows, [[0], [50]], money=FOUR_LOTS)
    assert trades_of(side, alone) == [Trade(1, 0, 1, -10, "end")]


@pytest.mark.parametrize("falls", [(200, 300), (300, 200)])
def test_symbols_fall_at_the_pace_of_their_earlier_bars_whatever_this_one_holds(side, falls):
    """The second's bars were three times as long, so it closes at 105 pips with the first at 35.

    The first then has 5,800 against a level of 2,200, and closes at 90.
    """
    rows = {
        "EURUSD": [(0, 5, -5, 0), (0, 0, -falls[0], -10)],
        "GBPUSD": [(0, 15, -15, 0), (0, 0, -falls[1], -10)],
    }
    outcome = play(side, rows, [[50], [50]], money=FOUR_LOTS)
    assert trades_of(side, outcome) == [Trade(1, 0, 1, -90, "stop_out"), Trade(1, 0, 1, -105, "stop_out")]


def test_a_stop_loss_frees_its_margin_for_the_rest_of_the_fall(side):
    rows = {"EURUSD": [FLAT, (0, 0, -50, -10)], "GBPUSD": [FLAT, (0, 0, -150, -10)]}
    overrides = {"EURUSD": {"orders": {"stop_level": 20}}}
    outcome = play(side, rows, [[50], [50]], money=FOUR_LOTS, overrides=overrides)
    assert trades_of(side, outcome) == [Trade(1, 0, 1, -20, "stop_loss"), Trade(1, 0, 1, -10, "end")]


def test_a_low_that_comes_after_the_target_breaks_no_limit(side):
    rows = {"EURUSD": [FLAT, (0, 30, -90, -80)], "GBPUSD": [FLAT, (0, 0, -20, 0)]}
    orders, fills = NO_EXITS | {"take_level": 20}, {"intrabar": "ohlc"}
    outcome = play(side, rows, [[50], [50]], **ONE_LOT_LIMITED, orders=orders, fills=fills)
    assert trades_of(side, outcome) == [Trade(1, 0, 1, 20, "take_profit"), Trade(1, 0, 1, 0, "end")]


def test_entries_inside_the_bar_count_towards_a_limit_on_every_symbol(side):
    rows = {name: [FLAT, (0, 0, -50, 0)] for name in ("EURUSD", "GBPUSD")}
    outcome = play(side, rows, [[50], [50]], **ONE_LOT_LIMITED, orders=NO_EXITS | {"price_level": 10})
    assert trades_of(side, outcome) == [Trade(1, -10, 1, -35, "daily_loss")] * 2


def test_a_symbol_on_holiday_when_trading_stops_closes_at_its_next_open(side):
    rows = {"EURUSD": [FLAT, FLAT, (0, 0, -60, 0), FLAT, FLAT], "GBPUSD": [FLAT, FLAT, (7, 90, 7, 90), FLAT]}
    days = {"GBPUSD": np.delete(weekdays(5), 2)}
    outcome = play(side, rows, [[50], [50]], days, **ONE_LOT_LIMITED)
    assert trades_of(side, outcome) == [Trade(1, 0, 2, -50, "daily_loss"), Trade(1, 0, 2, 7, "daily_loss")]


def test_an_entry_cannot_lean_on_what_another_symbol_gains_later_in_the_bar(side):
    rows = {"EURUSD": [FLAT, FLAT, (0, 500, 0, 500)], "GBPUSD": [FLAT] * 3}
    outcome = play(side, rows, [[50], [0, 50]], money={"lots": 5, "percent": 0})
    assert (outcome.statistics.trades, outcome.statistics.orders_refused_margin) == (1, 1)


@pytest.mark.parametrize("closes", [(-30, 20), (20, -30)])
def test_of_two_orders_that_are_reached_with_margin_for_one_the_worse_fills(side, closes):
    rows = {"EURUSD": [FLAT, (0, 20, -30, closes[0])], "GBPUSD": [FLAT, (0, 20, -30, closes[1])]}
    orders = NO_EXITS | {"price_level": 10}
    outcome = play(side, rows, [[50], [50]], money={"lots": 5, "percent": 0}, orders=orders)
    assert trades_of(side, outcome) == [Trade(1, -10, 1, -30, "end")]
    assert outcome.statistics.orders_refused_margin == 1


def test_a_close_at_the_open_frees_margin_for_any_other_symbol(side):
    rows = {"EURUSD": [FLAT] * 4, "GBPUSD": [FLAT] * 4}
    orders = NO_EXITS | {"threshold_open": 50, "threshold_close": 20}
    outcome = play(side, rows, [[0, 50], [50, -20]], money={"lots": 5, "percent": 0}, orders=orders)
    assert trades_of(side, outcome) == [Trade(1, 0, 2, 0, "signal"), Trade(2, 0, 3, 0, "end")]


def test_a_holiday_fills_nothing_and_counts_for_no_bar(side):
    rows = {"EURUSD": [FLAT] * 6, "GBPUSD": [FLAT, FLAT, FLAT, (7, 7, 7, 7), FLAT]}
    days = {"GBPUSD": np.delete(weekdays(6), 2)}
    outcome = play(side, rows, [[0], [50]], days, exits={"time": {"bars": 2}})
    assert trades_of(side, outcome) == [Trade(1, 0, 3, 7, "time")]
    assert outcome.equities == pytest.approx([10_000] * 4 + [10_007] * 2)


def test_a_loss_limit_counts_all_symbols_and_closes_them_all(side):
    rows = {"EURUSD": [FLAT, (0, 0, -20, 0), FLAT], "GBPUSD": [FLAT, (0, 0, -60, 0), FLAT]}
    outcome = play(side, rows, [[50, 50]] * 2, **ONE_LOT_LIMITED)
    assert trades_of(side, outcome) == [Trade(1, 0, 1, -20, "daily_loss"), Trade(1, 0, 1, -30, "daily_loss")]


def test_under_a_cap_on_positions_the_strongest_votes_enter(side):
    rows = {name: [FLAT, (0, pips, 0, pips)] for name, pips in (("AUDUSD", 1), ("EURUSD", 2), ("GBPUSD", 3))}
    outcome = play(side, rows, [[30], [20], [40]], limits={"max_positions": 2})
    assert [trade.exit for trade in trades_of(side, outcome)] == [1, 3]
    assert outcome.statistics.orders_refused_limit == 1


def test_the_cap_on_a_currency_nets_positions_but_not_orders_that_may_never_fill(side):
    """Each position is 1.1 times the equity, against the dollar."""
    rows, limits = dict.fromkeys(["AUDUSD", "EURUSD", "GBPUSD"], [FLAT] * 4), {"max_exposure": 2}
    assert play(side, rows, [[50], [50], [0]], limits=limits).statistics.trades == 1
    assert play(side, rows, [[-50], [0, 50], [0, 50]], limits=limits).statistics.trades == 3
    assert play(side, rows, [[-90], [50], [50]], limits=limits).statistics.trades == 2

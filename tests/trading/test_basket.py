"""Worked examples of several symbols on one account, on each engine. One lot makes 10 a pip."""

from dataclasses import replace

import numpy as np
import pytest

from tests.markets import outcome_of, spec_of, votes_of, weekdays
from tests.trading.candle_table import FLAT, Trade, both_sides, mirrored, trades_of

pytestmark = [both_sides, pytest.mark.usefixtures("each_engine")]
NO_EXITS = {"stop_level": 0, "take_level": 0}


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
    """Each takes 4,400 of margin, so the level is 4,400. It is met at 0.7 of falls of 120 and 80 pips.

    The bigger loser closes at 84 pips, for -3,360. The other then has 6,640 against a level of 2,200.
    """
    rows = {"EURUSD": [FLAT, (0, 0, -80, -10)], "GBPUSD": [FLAT, (0, 0, -120, -10)]}
    money = {"lots": 4, "percent": 0}
    outcome = play(side, rows, [[50], [50]], money=money)
    assert trades_of(side, outcome) == [Trade(1, 0, 1, -10, "end"), Trade(1, 0, 1, -84, "stop_out")]
    assert outcome.equities[-1] == pytest.approx(10_000 - 3360 - 400)
    assert outcome.troughs[-1] == pytest.approx(10_000 - 3360 - 3200)
    alone = play(side, rows, [[0], [50]], money=money)
    assert trades_of(side, alone) == [Trade(1, 0, 1, -10, "end")]


def test_the_second_is_stopped_out_too_if_it_falls_to_its_own_level(side):
    rows = {"EURUSD": [FLAT, (0, 0, -200, -10)], "GBPUSD": [FLAT, (0, 0, -300, -10)]}
    outcome = play(side, rows, [[50], [50]], money={"lots": 4, "percent": 0})
    assert trades_of(side, outcome) == [Trade(1, 0, 1, -111, "stop_out"), Trade(1, 0, 1, -84, "stop_out")]


def test_an_entry_cannot_lean_on_what_another_symbol_gains_later_in_the_bar(side):
    rows = {"EURUSD": [FLAT, FLAT, (0, 500, 0, 500)], "GBPUSD": [FLAT] * 3}
    outcome = play(side, rows, [[50], [0, 50]], money={"lots": 5, "percent": 0})
    assert (outcome.statistics.trades, outcome.statistics.orders_refused_margin) == (1, 1)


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
    rows = {"EURUSD": [FLAT, (0, 0, -40, 0), FLAT], "GBPUSD": [FLAT, (0, 0, -60, 0), FLAT]}
    outcome = play(side, rows, [[50, 50]] * 2, money={"lots": 1}, limits={"daily_loss": 5})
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

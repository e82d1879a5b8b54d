import numpy as np
import pytest
import talib

from btwizard import TrailingRule, WizardError
from tests.markets import spec_of
from tests.trading.candle_table import FLAT, both_sides, mirrored, play

pytestmark = pytest.mark.usefixtures("each_engine")

NO_EXITS = {"stop_level": 0, "take_level": 0}
RISING = [(10 * day, 10 * day + 14, 10 * day - 3, 10 * day + 10) for day in range(30)]


def levels(side, rows, trailing, vote=(50,), **tables):
    """The last position's stop and target, as the pips that a long sees."""
    trade = play(side, rows, vote, trailing=trailing, **tables).trades[-1]
    return tuple(side * (ticks - 110_000) / 10 for ticks in (trade.stop, trade.take))


def standing(pips):
    return (pips,) * 4


@both_sides
def test_none_moves_nothing(side):
    assert levels(side, [FLAT, (0, 40, 0, 40), standing(40)], {"kind": "none"}) == (-50, 50)


@both_sides
@pytest.mark.parametrize(("close", "expected"), [(40, (10, 90)), (-19, (-49, 31)), (-20, (-50, 50))])
def test_fixed_pips_moves_stop_and_target_together_and_waits_for_no_profit(side, close, expected):
    rows = [FLAT, (0, max(close, 0), min(close, 0), close), standing(close)]
    assert levels(side, rows, {"kind": "fixed_pips"}) == expected


@both_sides
@pytest.mark.parametrize(("close", "stop"), [(30, -np.inf), (31, 1)])
def test_with_no_stop_fixed_pips_measures_from_the_entry(side, close, stop):
    trailing = {"kind": "fixed_pips", "profit_level": 0}
    assert levels(side, [FLAT, (0, close, 0, close), standing(close)], trailing, orders=NO_EXITS) == (
        stop,
        np.inf,
    )


@both_sides
def test_fixed_pips_with_no_distance_does_nothing(side):
    assert levels(side, [FLAT, (0, 40, 0, 40), standing(40)], {"kind": "fixed_pips", "stop_level": 0}) == (
        -50,
        50,
    )


@both_sides
def test_a_stop_never_loosens(side):
    rows = [FLAT, (0, 40, 0, 40), (40, 40, 20, 20), standing(20)]
    assert levels(side, rows, {"kind": "fixed_pips"}) == (10, 90)


def test_fixed_pips_must_keep_the_brokers_least_distance():
    with pytest.raises(WizardError, match=r"trailing\.stop_level = 30: .* 40 pips"):
        spec_of(trailing={"kind": "fixed_pips"}, instrument={"stop_distance": 40})


@both_sides
@pytest.mark.parametrize("shift", [0, 2])
def test_ma_puts_the_stop_at_the_average_and_a_shorts_a_spread_beyond(side, shift):
    trailing = {"kind": "ma", "period": 4, "shift": shift}
    stop, take = levels(side, RISING, trailing, orders=NO_EXITS, account={"spread": 2})
    mean = np.mean([row[3] for row in RISING[25 - shift : 29 - shift]])
    assert (stop, take) == (mean - 2 * (side < 0), np.inf)


@both_sides
def test_an_average_nearer_than_the_brokers_least_distance_is_not_used(side):
    tables = {"orders": NO_EXITS, "instrument": {"stop_distance": 16}}
    assert levels(side, RISING, {"kind": "ma", "period": 4}, **tables)[0] == -np.inf


@both_sides
def test_sar_puts_the_stop_at_the_closed_bars_value(side):
    bars = mirrored(side, RISING)
    expected = talib.SAR(bars.high, bars.low)[-2]
    assert levels(side, RISING, {"kind": "sar"}, orders=NO_EXITS)[0] == pytest.approx(
        side * (expected - 1.1) * 1e4, abs=0.5
    )


@both_sides
def test_atr_puts_the_stop_two_ranges_from_the_close(side):
    assert levels(side, RISING, {"kind": "atr"}, orders=NO_EXITS)[0] == RISING[-2][3] - 2 * 17


class ZeroTarget(TrailingRule):
    def levels(self, holding):
        return 0, 0


@both_sides
def test_a_level_of_zero_from_a_rule_leaves_that_level_alone(side):
    assert levels(side, [FLAT, (0, 40, 0, 40), standing(40)], {"kind": ZeroTarget}) == (-50, 50)

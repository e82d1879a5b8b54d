from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import given, strategies as st

import btwizard as bw
from btwizard.cli.search_options import parse_range
from btwizard.search.space import Space

SPEC = bw.assemble(signals=bw.compose(Fast="ma", both={"signals": {"rsi": {}, "cci": {}}}))


def values(key, given, spec=SPEC):
    return Space.of(spec, {key: given}).axes[0].values.tolist()


@given(st.integers(-500, 500), st.integers(1, 60), st.integers(1, 99), st.sampled_from([1, 10, 1000, -100]))
def test_a_range_includes_its_stop_and_has_no_rounding_dust(start, steps, step, scale):
    exact = [float(Fraction(start + step * count, scale)) for count in range(steps + 1)]
    assert values("orders.price_level", (exact[0], exact[-1], step / scale)) == exact


def test_a_range_may_start_at_its_stop():
    assert values("orders.stop_level", (10, 10, 1)) == values("orders.stop_level", (10, 10, 10)) == [10]
    assert values("orders.stop_level", (0, 0, 5)) == [0]


def test_a_stop_between_two_steps_is_not_passed():
    assert values("orders.stop_level", (10, 35, 10)) == [10, 20, 30]


def test_a_key_alone_takes_its_declared_range_or_its_choices():
    assert values("orders.expiration", None) == list(range(1, 9))
    assert values("signals.Fast.invert", None) == [False, True]
    assert values("fills.intrabar", None) == ["walk", "ohlc", "worst", "best"]


def test_python_sequences_are_lists_of_values_without_repeats():
    assert values("orders.stop_level", range(10, 40, 10)) == [10, 20, 30]
    assert values("orders.stop_level", np.array([5.0, 1.5, 5.0])) == [5, 1.5]


def test_keys_take_any_letter_case_but_names_keep_theirs():
    space = Space.of(SPEC, ["Signals.Fast.PERIOD", "signals.both.signals.rsi.weight"])
    assert [axis.key for axis in space.axes] == ["signals.Fast.period", "signals.both.signals.rsi.weight"]


def test_the_grid_is_the_product_with_the_last_key_fastest():
    space = Space.of(SPEC, {"seed": [1, 2], "orders.stop_level": [3, 4, 5], "money.lots": [1, 2]})
    assert space.grid().tolist() == [list(point) for point in product(range(2), range(3), range(2))]
    assert space.grid_rows(space.grid()).tolist() == list(range(12))


def test_a_setting_applies_only_to_the_searched_kinds_that_have_it():
    space = Space.of(SPEC, {"trailing.kind": ["sar", "atr"], "trailing.multiple": [3]})
    assert space.settings_at([0, 0]) == {"trailing.kind": "sar"}
    assert space.spec_at([1, 0]).trailing.to_table()["multiple"] == 3


def test_a_searched_kind_drops_the_settings_of_the_default_one():
    space = Space.of(SPEC.with_settings({"money.lots": 0.3}), {"money.kind": ["fixed_lot", "fixed_risk"]})
    assert [dict(space.spec_at([place]).money.settings) for place in (0, 1)] == [{"lots": 0.3}, {}]


@pytest.mark.parametrize(
    ("key", "given", "cause"),
    [
        ("orders.stop_levl", None, "Did you mean 'stop_level'"),
        ("stop_level", None, "Did you mean 'orders.stop_level'"),
        ("order.stop_level", None, "Did you mean 'orders'"),
        ("signals.fast.period", None, "Did you mean 'Fast'"),
        ("signals.Fast", None, "is a table"),
        ("orders", None, "is a table"),
        ("orders.threshold_open", (50, 150, 10), "150.*less than or equal to 100"),
        ("orders.expiration", (1, 3, 0.5), "1.5.*integer"),
        ("orders.stop_level", (10, 50, 0), "step of 0"),
        ("orders.stop_level", (50, 10, 5), "is empty.*START:STOP:STEP"),
        ("orders.stop_level", (25, 50, 100), "step longer.*START:STOP:STEP"),
        ("period", (5, 50, 5), "Did you mean 'signals.Fast.period' or 'signals.both.signals.rsi.period'"),
        ("lots", None, "Did you mean 'money.lots'"),
        ("orders.stop_level", (0, 1, 1e-9), "values allowed"),
        ("orders.stop_level", (0, float("inf"), 1), "three numbers"),
        ("orders.stop_level", (10, 20), "three numbers"),
        ("orders.stop_level", ["wide"], "valid number"),
        ("orders.stop_level", [], "needs values"),
        ("orders.stop_level", 50, "must be a tuple"),
        ("account.spread", None, "no usual range"),
        ("money.kind", ["fixed_lott"], "Did you mean 'fixed_lot'"),
        ("money.kind", None, "needs values"),
        ("from", ["2020"], "can't be searched"),
    ],
)
def test_a_bad_range_is_refused_with_its_cause(key, given, cause):
    with pytest.raises(bw.WizardError, match=cause):
        values(key, given)


def test_the_usual_ranges_of_levels_suit_the_unit_and_the_instrument():
    in_atrs = [0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4]
    assert list(values("orders.stop_level", None, SPEC.with_settings({"orders.unit": "atr"}))) == in_atrs
    gold = bw.assemble("mlp-eurusd", symbol="XAUUSD")
    usual, given = (Space.of(gold, {"orders.stop_level": levels}) for levels in (None, [500, 900]))
    assert (usual.spec.orders.unit, usual.axes[0].values.tolist()) == ("atr", in_atrs)
    assert (given.spec_at([0]).orders.unit, given.spec_at([0]).orders.stop_level) == ("pips", 500)
    with pytest.raises(bw.WizardError, match=r"a pip of XAUUSD is 0\.01"):
        Space.of(gold, {"orders.stop_level": None, "orders.take_level": [500, 900]})


@pytest.mark.parametrize(
    ("text", "parsed"),
    [
        ("-40:40:2.5", (-40, 40, 2.5)),
        ("1e-4 : 3e-4 : 1e-4", (1e-4, 3e-4, 1e-4)),
        ("10, 20", [10, 20]),
        ("true,false", [True, False]),
        ("sma, EMA", ["sma", "EMA"]),
        ("[8],[16,8]", [[8], [16, 8]]),
        ("a.py:One,b.py:Two", ["a.py:One", "b.py:Two"]),
        ("1.csv,2.csv", ["1.csv", "2.csv"]),
    ],
)
def test_the_command_line_takes_ranges_and_lists(text, parsed):
    assert parse_range("key", text) == parsed


@pytest.mark.parametrize("text", ["10:50", "0,5:1,5:0,5", "1:2:3:4", "1:x:1", ":"])
def test_a_malformed_range_is_not_guessed_at(text):
    with pytest.raises(bw.WizardError, match="START:STOP:STEP"):
        parse_range("key", text)


def test_a_usual_range_of_levels_is_never_taken_in_the_wrong_unit():
    over_symbols = Space.of(SPEC, {"symbol": ["EURUSD", "USDMXN"], "orders.stop_level": None})
    assert (over_symbols.spec.orders.unit, over_symbols.axes[1].values.max()) == ("atr", 4)
    assert Space.of(SPEC.with_settings({"symbol": "USDMXN"}), ["orders.unit"]).size == 2
    for ranges in ({"orders.unit": None, "orders.stop_level": None}, {"orders.stop_level": [None, 1]}):
        with pytest.raises(bw.WizardError, match="range of orders"):
            Space.of(SPEC, ranges)

"""What holds for every module."""

from datetime import datetime

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from numpy.testing import assert_array_equal

from btwizard.errors import WizardError
from btwizard.signal.contract import Bar, Signal
from tests.signals.standard.prices import MODULES, VOTING, history, scores, walk

each_module = pytest.mark.parametrize("module", VOTING.values(), ids=VOTING)


def test_there_are_twenty():
    assert len(MODULES) == 20


@each_module
def test_a_module_is_silent_through_its_warm_up_and_speaks_soon_after(module):
    wait = module().warm_up()
    spoke = np.any([scores(module(), walk(wait + 1, seed)).any(axis=1) for seed in range(12)], axis=0)
    assert spoke.tolist() == [False] * wait + [True]


@each_module
@pytest.mark.parametrize("price", [1.1, 1.0950000286102295, 151.237, 64_321.7])
def test_flat_prices_give_no_net_vote(module, price):
    long, short = scores(module(), history([price] * 120)).T
    assert_array_equal(long, short)


@pytest.mark.parametrize("kind", ["ma", "ao", "ac", "cci", "demarker", "rsi", "rvi", "stochastic", "wpr"])
def test_rounding_errors_give_no_vote_once_prices_have_gone_flat(kind):
    close = walk(77).bars.close
    long, short = scores(VOTING[kind](), history(np.r_[close, [close[-1]] * 150]))[-100:].T
    assert_array_equal(long, short)


@each_module
def test_ties_on_a_coarse_grid_fall_the_same_way_at_any_price_scale(module):
    bars = walk(500, digits=3).bars
    columns = np.array([bars.close, bars.open, bars.high, bars.low])
    assert_array_equal(
        scores(module(), history(*columns)), scores(module(), history(*(columns * 1000).round()))
    )


@each_module
def test_compiled_code_scores_a_history_as_python_does_bar_by_bar(module, monkeypatch):
    bars = walk(1200, digits=4)
    monkeypatch.setattr("btwizard.signals.standard.patterns._BARS_AT_ONCE", 700)
    monkeypatch.setattr("btwizard.jit.loops.ROWS_IN_PYTHON", -1)
    compiled = scores(module(), bars)
    monkeypatch.setattr("btwizard.jit.loops.ROWS_IN_PYTHON", float("inf"))
    stepped = Signal.score_history(module(), bars)
    assert_array_equal(compiled.T, [stepped.long, stepped.short])


@each_module
def test_a_module_votes_on_closes_alone(module):
    assert scores(module(), history(walk(300).bars.close)).any()


@each_module
@settings(max_examples=8)
@given(data=st.data())
def test_any_settings_give_scores_in_range_that_later_bars_do_not_change(module, data):
    chosen = {}
    for declared in module.Settings.declarations():
        if declared.choices:
            chosen[declared.name] = data.draw(st.sampled_from(declared.choices))
        elif declared.search:
            chosen[declared.name] = data.draw(st.sampled_from(declared.search[:2]))
    close = 1 + np.array(data.draw(st.lists(st.integers(0, 3), min_size=20, max_size=20)) * 8) / 100
    bars = history(close, close, close, close)
    whole = scores(module(**chosen), bars)
    assert ((whole >= 0) & (whole <= 100)).all()
    assert_array_equal(scores(module(**chosen), bars.select(slice(130))), whole[:130])


@pytest.mark.parametrize(
    ("kind", "given", "message"),
    [
        ("ma", {"shift": -1}, "shift = -1"),
        ("envelopes", {"shift": -1}, "shift = -1"),
        ("rsi", {"period": 0}, "period = 0"),
        ("rsi", {"pattern_1": 101}, "pattern_1 = 101"),
        ("rvi", {"patterns": [0, 2]}, "no pattern 2.*from 0 to 1"),
        ("macd", {"fast": 24}, r"fast \(24\) must be less than slow \(24\)"),
        ("itf", {"bad_days": [7]}, "less than or equal to 6"),
        ("itf", {"good_hour": 24}, "good_hour = 24"),
    ],
)
def test_wrong_settings_are_refused(kind, given, message):
    with pytest.raises(WizardError, match=message):
        MODULES[kind](**given)


@pytest.mark.parametrize(
    ("given", "vetoed"),
    [
        ({}, False),
        ({"good_day": 1}, False),
        ({"good_day": 5}, True),
        ({"bad_days_mask": 0b10}, True),
        ({"bad_days": 1}, True),
        ({"bad_days": [0, 5]}, False),
        ({"bad_days": [1, 1]}, True),
        ({"good_hour": 9}, False),
        ({"good_hour": 0}, True),
        ({"bad_hours_mask": 1 << 9}, True),
        ({"bad_hours": [8, 10]}, False),
        ({"good_minute": 45}, False),
        ({"good_minute": 0}, True),
        ({"bad_minutes": [45]}, True),
        ({"bad_minutes_mask": 1 << 45}, True),
        ({"good_day": 1, "bad_hours": [9]}, True),
    ],
)
def test_the_time_filter_judges_the_next_bars_opening_and_never_scores(given, vetoed):
    friday, monday = datetime(2024, 3, 1), datetime(2024, 3, 4, 9, 45)
    signal = MODULES["itf"](**given)
    signal.update(Bar(friday, 1, 1, 1, 1, next_time=monday))
    assert (signal.veto(), signal.long_condition(), signal.short_condition()) == (vetoed, 0, 0)

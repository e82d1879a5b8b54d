import jax
import numpy as np
import pytest
from hypothesis import given, strategies as st

from btwizard.signals.finagent.account import RelativeAccount

hold = jax.jit(lambda last, *trade: last.after_holding(*trade))


def ledger(positions, changes, spread=0.0):
    accounts = [RelativeAccount()]
    for trade in zip(positions, changes, strict=True):
        accounts.append(RelativeAccount(*map(np.float32, hold(accounts[-1], *np.float32([*trade, spread])))))
    return accounts[1:]


def test_profit_stays_open_until_the_position_is_closed():
    first, second, closed = ledger([0.5, 0.5, 0], [0.02, 0.04, 0.3])
    assert first == pytest.approx((0, 0.01, 0.5, 0.01, 1))
    assert second == pytest.approx((0, 1.03 / 1.01 - 1, 0.5, 0.03, 2))
    assert closed == pytest.approx((0.03, 0, 0, 0, 0))


def test_closing_part_of_a_position_books_that_part_of_its_profit():
    _, reduced = ledger([-1, -0.25], [-0.04, 0])
    assert (reduced.balance_change, reduced.open_profit) == pytest.approx((0.03, 0.01))


def test_a_round_trip_pays_one_spread_and_a_reversal_starts_the_count_again():
    accounts = ledger([1, 1, -1, 0], [0] * 4, spread=0.002)
    assert [state.balance_change for state in accounts] == pytest.approx([-0.001, 0, -0.002, -0.001])
    assert [state.bars_held for state in accounts] == [1, 2, 1, 0]


@given(st.lists(st.tuples(st.floats(-1, 1), st.floats(-0.02, 0.02)), min_size=1, max_size=12))
def test_equity_compounds_to_the_balance_plus_the_open_profit(bars):
    accounts = ledger(*zip(*bars, strict=True), spread=0.001)
    *earlier, last = accounts
    previous_balance = np.prod([1 + state.balance_change for state in earlier])
    equity = np.prod([1 + state.equity_change for state in accounts])
    assert equity == pytest.approx(previous_balance * (1 + last.balance_change + last.open_profit), rel=1e-5)


def test_no_gap_or_spread_ruins_the_paper_account():
    assert np.isfinite(ledger([1, -1, -1, 1, 0], [-1, 1e6, 1e6, -5, 0], spread=1e4)).all()

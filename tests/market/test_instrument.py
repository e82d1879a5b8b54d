import pytest

from btwizard.errors import WizardError
from btwizard.market.instrument import find_instrument


@pytest.mark.parametrize(
    ("symbol", "pip"), [("EURUSD", 0.0001), ("usd/jpy", 0.01), ("EURUSD=X", 0.0001), ("NOKJPY", 0.01)]
)
def test_a_pip_is_ten_ticks_of_three_or_five_digits(symbol, pip):
    assert find_instrument(symbol).pip == pytest.approx(pip)


def test_otherwise_a_pip_is_one_tick():
    assert find_instrument("ACME", {"quote": "usd", "digits": 2, "spread": 1}).pip == 0.01


def test_an_unlisted_pair_is_never_free_and_an_exotic_one_costs_more():
    assert (
        0
        < find_instrument("EURUSD").spread
        < find_instrument("GBPNZD").spread
        < find_instrument("USDZAR").spread
    )


def test_a_table_changes_a_listed_instrument():
    changed = find_instrument("XAUUSD", {"spread": 20})
    assert (changed.spread, changed.contract_size) == (20, 100)


def test_a_new_instrument_must_state_its_spread():
    with pytest.raises(WizardError, match=r"'instrument\.spread' is required"):
        find_instrument("ACME", {"quote": "USD", "digits": 2})

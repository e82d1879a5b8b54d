"""How a basket's table becomes a strategy for each symbol, and back."""

import re

import pytest

import btwizard as bw

TABLE = {
    "symbols": ["usd/jpy", "XAUUSD", "EURUSD"],
    "data": "bars/{symbol}_D1.csv",
    "signals": {"trend": {"kind": "ma", "period": 30}},
    "money": {"kind": "fixed_risk", "percent": 2},
    "exits": {"time": {"bars": 5}},
    "limits": {"drawdown": 10},
    "costs": {"USDJPY": {"spread": 0.7}},
    "overrides": {
        "XAUUSD": {"account": {"leverage": 20}, "money": {"kind": "fixed_lot"}, "signals": {"rsi": {}}},
        "eurusd": {"signals": {"trend": {"period": 10}}, "exits": {"partial": {"at": 20}}},
    },
}


def test_a_symbol_overrides_any_key_and_a_new_kind_starts_afresh():
    euro, yen, gold = bw.assemble(TABLE).members
    assert [member.data for member in (euro, yen)] == ["bars/EURUSD_D1.csv", "bars/USDJPY_D1.csv"]
    assert [member.to_table()["signals"]["trend"]["period"] for member in (euro, yen, gold)] == [10, 30, 30]
    assert (list(euro.exits), list(yen.exits)) == (["time", "partial"], ["time"])
    assert (gold.money.to_table()["percent"], gold.account.leverage, yen.account.leverage) == (10, 20, 100)
    assert (euro.account.spread, yen.account.spread) == (None, 0.7)
    assert (euro.orders.stop_level, gold.orders.stop_level) == (50, None)


def test_a_saved_basket_and_its_json_settings_load_as_the_same(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    spec = bw.assemble(TABLE)
    bw.save_strategy(spec, "basket.toml")
    assert 'data = "bars/{symbol}_D1.csv"' in (tmp_path / "basket.toml").read_text()
    for again in (bw.load_strategy("basket.toml"), bw.assemble(spec.to_table())):
        for member, other in zip(spec.members, again.members, strict=True):
            assert other.to_table() | {"name": ""} == member.to_table() | {"name": ""}


def test_a_saved_basket_keeps_each_symbols_costs_where_they_can_be_set():
    swaps = {"swap_long": -3, "swap_short": 1}
    costs = {"EURUSD": swaps, "USDJPY": {"spread": 0.7, **swaps}}
    table = {"symbols": ["EURUSD", "GBPUSD", "USDJPY"], "signals": {"ma": {}}, "account": {"spread": 1}}
    saved = bw.assemble(table | {"costs": costs}).to_table()
    assert (saved["costs"], saved["account"]["spread"]) == (costs, 1)
    changed = bw.assemble(saved, settings={"costs.USDJPY.spread": 9})
    assert [member.account.spread for member in changed.members] == [1, 1, 9]


def test_a_mistake_in_a_shared_key_is_laid_on_no_symbol():
    with pytest.raises(bw.WizardError, match=r"^Unknown setting 'limits\.los'"):
        bw.assemble(TABLE, settings={"limits.los": 1})


def test_one_symbol_of_a_basket_runs_alone_with_its_overrides_under_the_options():
    assert bw.assemble(TABLE, symbol="XAUUSD").account.leverage == 20
    assert bw.assemble(TABLE, symbol="XAUUSD", settings={"account.leverage": 5}).account.leverage == 5
    assert bw.assemble(TABLE, symbol="USDJPY").account.spread == 0.7


def test_a_named_symbols_spread_stays_with_it_in_a_basket(capsys):
    table = {"symbol": "EURUSD", "signals": {"ma": {}}, "account": {"spread": 0.3}}
    members = bw.assemble(table, symbols="USDJPY,EURUSD").members
    assert [member.account.spread for member in members] == [0.3, None]
    assert "not used for USDJPY" in capsys.readouterr().err


def test_an_exits_distance_stays_in_pips_where_the_ready_made_levels_would_become_atrs():
    assert (
        bw.assemble("mlp-eurusd", symbol="XAUUSD", settings={"exits.partial.at": 500}).orders.unit == "pips"
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"symbols": "EURUSD,eur/usd"}, "lists EURUSD twice"),
        ({"symbols": []}, "1 to 128 symbols"),
        ({"symbols": [1]}, "should be a list"),
        ({"data": "EURUSD_D1.csv"}, "Those prices are one symbol's"),
        ({"overrides.USDJPY.account.deposit": 5}, "all symbols share account.deposit"),
        ({"overrides.USDJPY.limits.drawdown": 5}, "all symbols share limits"),
        ({"overrides.USDJYP.orders.adds": 1}, "no such symbol"),
        ({"overrides.USDJPY.orders.stop": 1}, "USDJPY: Unknown setting 'orders.stop'"),
        ({"account.spread": 1}, "account.spread can't hold for all of EURUSD, XAUUSD"),
        ({"account.swap_long": -3, "account.swap_short": 1}, "account.swap_long can't hold for all"),
        ({"orders.straddle": True}, "A straddle needs pending orders"),
        ({"overrides.USDJPY.account.spread": 1}, "costs.USDJPY.spread and overrides.USDJPY.account.spread"),
        ({"exits.tp1.at": 5}, "needs a kind, as in exits.tp1.kind"),
        ({"exits.own.kind": bw.ExitRule}, "defines none of levels"),
        ({"exits.brake_even.after": 5}, "Did you mean 'break_even'"),
        ({"exits.break_even.after": 5, "exits.break_even.lock": 5}, "lock must be less than after"),
        ({"exits.break_even.lock": 5}, "'exits.break_even.after' is required"),
    ],
)
def test_what_cannot_hold_is_refused_by_name(settings, message):
    with pytest.raises(bw.WizardError, match=re.escape(message)):
        bw.assemble(TABLE, settings=settings)


@pytest.mark.parametrize(
    "settings",
    [
        {"symbols": "EURUSD,USDJPY"},
        {"exits.time.bars": 3},
        {"limits.daily_loss": 5},
        {"orders.sides": "long"},
        {"orders.adds": 1},
        {"orders.range_bars": 5, "orders.expiration": 0},
    ],
)
def test_a_set_file_refuses_by_name_what_the_expert_cannot_do(settings, tmp_path):
    with pytest.raises(bw.WizardError, match=f"can't hold {next(iter(settings)).removesuffix('.bars')}"):
        bw.save_strategy(bw.assemble(signals="ma", settings=settings), tmp_path / "expert.set")

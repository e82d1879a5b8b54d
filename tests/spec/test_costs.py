import backtrader as bt
import pytest

import btwizard as bw
from tests.markets import candles

EURUSD = {
    "symbol": "EURUSD",
    "signals": {"ma": {}},
    "account": {"spread": 0.2, "swap_long": 5, "swap_short": 1},
}


def charged(spec):
    return spec.account.spread, spec.account.swap_long


@pytest.mark.parametrize(("price", "ticks"), [(1.35, 279), (30, 6180)])
def test_an_estimated_spread_is_a_share_of_each_price(price, ticks):
    """The dollar's 0.6 basis points and the lira's 20, and three times that at the rollover."""
    spec = bw.assemble(signals="ma", symbol="USDTRY")
    leg = spec.venue().price(candles([[price] * 4], "USDTRY")).legs[0]
    assert (leg["spread"], leg["open_spread"]) == (ticks, pytest.approx(3 * ticks, abs=3))


def test_a_spread_that_the_user_gives_the_instrument_is_in_pips():
    spec = bw.assemble(signals="ma", symbol="USDTRY", settings={"instrument.spread": 30})
    assert spec.venue().price(candles([[1.35] * 4], "USDTRY")).bars["spread"][0] == 300


def test_costs_stay_with_their_symbol(capsys, tmp_path):
    other = bw.assemble(EURUSD, symbol="USDTRY", settings={"account.commission": 3})
    assert (*charged(other), other.account.commission) == (None, None, 3)
    assert "given for EURUSD, so not used for USDTRY" in capsys.readouterr().err
    bw.save_strategy(other, tmp_path / "other.toml")
    assert charged(bw.assemble(tmp_path / "other.toml", symbol="EURUSD")) == (0.2, 5)
    assert charged(bw.assemble(EURUSD, symbol="USDJPY", settings={"account.spread": 3})) == (3, None)


def test_each_symbol_of_a_scout_pays_its_own():
    table = EURUSD | {"costs": {"usd/jpy": {"spread": 2.5}}}
    scouted = bw.scout(table, symbols="EURUSD,USDJPY,GBPUSD", start="2022", end="2023")
    costs = {candidate.spec.symbol: charged(candidate.spec) for candidate in scouted.candidates}
    assert costs == {"EURUSD": (0.2, 5), "USDJPY": (2.5, None), "GBPUSD": (None, None)}
    assert "not used for GBPUSD" in " ".join(scouted.notes)


def test_a_scout_of_one_symbol_takes_the_costs_for_that(cli):
    printed = cli(
        "scout", "--signal", "ma", "--symbols", "USDJPY", "--from", "2023", "--set", "account.spread=9"
    )
    assert "not used" not in printed.out + printed.err


def test_each_feed_of_a_broker_pays_its_own():
    cerebro = bt.Cerebro()
    for symbol in ("EURUSD", "USDJPY", "GBPUSD"):
        cerebro.adddata(bw.feed(symbol, start="2023-01-02", end="2023-01-09"))
    cerebro.broker = broker = bw.FxBroker(spread=0.2, costs={"GBPUSD": {"spread": 3}})
    cerebro.run()
    assert [broker.symbol_feed(data).priced.bars["spread"][0] for data in cerebro.datas] == [2, 14, 30]


def test_the_summary_gives_the_swap_as_money():
    printed = " ".join(str(bw.backtest(EURUSD, start="2023", end="2023", doubts=False)).split())
    assert "a lot and night, a long earns 5.00 USD and a short earns 1.00" in printed


@pytest.mark.parametrize(
    ("costs", "cause"),
    [({"spread": 1}, "a symbol's table"), ({"USDJPY": {"sprad": 1}}, "Did you mean 'spread'")],
)
def test_a_mistake_in_the_costs_is_named(costs, cause):
    with pytest.raises(bw.WizardError, match=cause):
        bw.assemble(EURUSD | {"costs": costs})


@pytest.mark.parametrize(
    ("given", "spreads"), [({"spread": 20}, (200, 600)), ({"rollover_spread": 100}, (279, 1000))]
)
def test_a_spread_that_is_given_for_an_estimated_pair_is_pips_at_any_price(given, spreads):
    spec = bw.assemble({"instrument": given}, signals="ma", symbol="USDTRY")
    for same in (spec, bw.assemble(spec.to_table())):
        leg = same.venue().price(candles([[1.35] * 4], "USDTRY")).legs[0]
        assert (leg["spread"], leg["open_spread"]) == spreads


def test_one_symbols_spread_is_not_searched_over_several():
    spreads = {"account.spread": [0.5, 1]}
    with pytest.raises(bw.WizardError, match="holds for one symbol"):
        bw.scout(EURUSD, spreads, symbols="EURUSD,USDTRY")
    with pytest.raises(bw.WizardError, match="holds for one symbol"):
        bw.optimize(EURUSD, spreads | {"symbol": ["EURUSD", "USDTRY"]})


def test_costs_are_never_dropped_in_silence():
    assert bw.assemble(EURUSD, settings={"costs.EURUSD.spread": 20}).account.spread == 20
    with pytest.raises(bw.WizardError, match="no such symbol"):
        bw.assemble(EURUSD, settings={"costs.EURSUD.spread": 20})


def test_a_scout_leaves_out_a_symbol_whose_stop_lies_inside_its_spread():
    scouted = bw.scout(
        EURUSD | {"orders": {"stop_level": 50}}, symbols="EURUSD,USDTRY", start="2022", end="2023"
    )
    assert "USDTRY with seed 0 is left out" in " ".join(scouted.notes)

from dataclasses import replace

import backtrader as bt
import pytest

import btwizard as bw
from tests.markets import bars_of, candles, fine_walk, outcome_of, spec_of, votes_of

GOLD = bars_of(fine_walk(200, 24, 0, price=1800, daily=0.01, digits=3), "XAUUSD")
SHARE = {"quote": "USD", "digits": 2, "spread": 2, "contract_size": 1, "min_lots": 1, "lot_step": 1}


def levels(spec):
    return spec.orders.unit, spec.orders.price_level, spec.orders.stop_level, spec.orders.take_level


@pytest.mark.parametrize(
    ("strategy", "symbol", "settings", "expected"),
    [
        (None, "GBPNZD", {}, ("pips", 0, 50, 50)),
        (None, "EURUSD", {"orders.unit": "atr"}, ("atr", 0, 2, 2)),
        (None, "USDZAR", {}, ("pips", 0, None, None)),
        (None, "XAUUSD", {"orders.stop_level": 900}, ("pips", 0, 900, None)),
        ("mlp-eurusd", "USDJPY", {}, ("pips", 20, 100, 100)),
        ("mlp-eurusd", "EURUSD", {"orders.unit": "atr"}, ("atr", 0.4, 2, 2)),
        ("mlp-eurusd", "XAUUSD", {}, ("atr", 0.4, None, None)),
        ("mlp-eurusd", "XAUUSD", {"orders.stop_level": 900}, ("pips", 20, 900, None)),
    ],
)
def test_defaults_give_way_where_pips_do_not_suit_and_the_users_levels_never_do(
    strategy, symbol, settings, expected
):
    spec = bw.assemble(strategy, signals="ma", symbol=symbol, settings=settings)
    assert levels(spec) == levels(bw.assemble(spec.to_table())) == expected


@pytest.mark.parametrize(("spread", "ticks"), [(35, 2 * 20_000), (1000, 5 * 10_000)])
def test_golds_default_stop_is_two_atrs_and_at_least_five_spreads(each_engine, spread, ticks):
    bars = candles([(1800, 1810, 1790, 1800)] * 18, "XAUUSD")
    (trade,) = outcome_of(
        spec_of("XAUUSD", account={"spread": spread}), bars, votes_of(bars, [100] * 16)
    ).trades
    assert (trade.entry - trade.stop, trade.take - trade.entry) == (ticks, ticks)


def test_next_risks_a_sane_size_of_gold(tmp_path):
    settings = {"money.kind": "fixed_risk", "orders.threshold_open": 1}
    (order,) = bw.next_orders(
        None, tmp_path / "s", signals="sar", symbol="XAUUSD", data=GOLD, settings=settings
    ).orders
    assert order.lots * 100 * order.price < 10_000


def by_backtest(stop, _):
    bw.backtest(signals="ma", symbol="XAUUSD", data=GOLD, settings={"orders.stop_level": stop})


def by_next(stop, folder):
    bw.next_orders(
        None, folder / "s", signals="ma", symbol="XAUUSD", data=GOLD, settings={"orders.stop_level": stop}
    )


def by_cerebro(stop, _):
    cerebro = bt.Cerebro()
    cerebro.adddata(bw.feed("XAUUSD", GOLD))
    cerebro.broker = bw.FxBroker()
    cerebro.addstrategy(bw.WizardStrategy, signals="ma", stop_level=stop)
    cerebro.run()


@pytest.mark.parametrize("run", [by_backtest, by_next, by_cerebro])
@pytest.mark.parametrize(
    ("stop", "cause"),
    [(30, "inside the spread"), (90, "inside the spread, which is 100"), (900_000, "price of 0")],
)
def test_a_stop_that_cannot_work_is_refused(run, stop, cause, tmp_path):
    with pytest.raises(bw.WizardError, match=cause):
        run(stop, tmp_path)


@pytest.mark.parametrize(("stop", "cause"), [(0.001, "inside the spread"), (500, "price of 0")])
def test_so_is_one_in_atrs(stop, cause):
    with pytest.raises(bw.WizardError, match=cause):
        bw.backtest(signals="ma", start="2023", settings={"orders.unit": "atr", "orders.stop_level": stop})


def test_a_search_skips_such_stops():
    search = bw.optimize(
        None, {"orders.stop_level": [20, 0, 900, 900_000]}, signals="ma", symbol="XAUUSD", data=GOLD
    )
    assert search.passes["orders.stop_level"].tolist() == [0, 900]
    assert "inside the spread" in search.notes[0]


def test_the_default_trailing_pips_are_refused_where_they_do_not_suit():
    with pytest.raises(bw.WizardError, match="doesn't suit XAUUSD"):
        bw.assemble(signals="ma", symbol="XAUUSD", settings={"trailing.kind": "fixed_pips"})


@pytest.mark.parametrize(("cap", "lots", "capped"), [({}, 10_000, 0), ({"max_lots": 500}, 500, 1)])
def test_a_share_has_no_cap_but_the_users_and_capped_entries_are_counted(each_engine, cap, lots, capped):
    bars = replace(candles([(10, 10, 10, 10)] * 3), symbol="ACME")
    spec = spec_of(
        "ACME",
        instrument=SHARE | cap,
        money={"kind": "fixed_margin"},
        orders={"stop_level": 0, "take_level": 0},
    )
    outcome = outcome_of(spec, bars, votes_of(bars, [100]))
    assert (outcome.trades[0].lots, outcome.statistics.orders_capped) == (lots, capped)

"""Worked examples of profit, costs and margin, each computed here from its formula."""

import numpy as np
import pytest
from currency_converter import CurrencyConverter

from btwizard.errors import WizardError
from btwizard.trading.records import EXIT_REASONS
from tests.markets import MONDAY, candles, outcome_of, spec_of, votes_of, weekdays
from tests.trading.candle_table import FLAT, Trade, both_sides, play, trades, trades_of

pytestmark = pytest.mark.usefixtures("each_engine")

NO_EXITS = {"stop_level": 0, "take_level": 0}


def cents(amount):
    return pytest.approx(amount, abs=0.001)


def hold(side, symbol, prices, days=None, bar_spreads=None, **tables):
    """Enter at the second price, and leave at the last."""
    spreads = {} if bar_spreads is None else {"spread": np.array(bar_spreads, float)}
    bars = candles([[price] * 4 for price in prices], symbol, days, **spreads)
    (trade,) = outcome_of(
        spec_of(symbol, orders=NO_EXITS, **tables), bars, votes_of(bars, [50 * side])
    ).trades
    return trade


def fixing(base, quote, day):
    return CurrencyConverter().convert(1, base, quote, date=day.item())


@both_sides
def test_eurusd_in_dollars(side):
    assert hold(side, "EURUSD", [1.1, 1.1, 1.1123]).profit == cents(side * 0.0123 * 10_000)


@both_sides
@pytest.mark.parametrize(("exit", "long_profit"), [(153, 196.08), (147, -204.08), (151.5, 99.01)])
def test_yen_are_converted_at_the_exit_price(side, exit, long_profit):
    assert round(hold(side, "USDJPY", [150, 150, 149, exit]).profit, 2) == side * long_profit


@both_sides
def test_a_cross_is_converted_at_the_last_fixing_before_the_exit_bar(side):
    profit = hold(side, "GBPJPY", [148, 148, 149, 150.5]).profit
    assert profit == cents(side * 2.5 * 10_000 * fixing("JPY", "USD", MONDAY + 2))


@both_sides
def test_eurusd_in_a_euro_account(side):
    profit = hold(side, "EURUSD", [1.1, 1.1, 1.12], account={"currency": "eur"}).profit
    assert profit == cents(side * 0.02 * 10_000 / 1.12)


@both_sides
def test_gold_is_a_hundred_ounces_a_lot(side):
    assert hold(side, "XAUUSD", [1800, 1800, 1812.34]).profit == cents(side * 12.34 * 100 * 0.1)


@both_sides
def test_a_share_has_whole_units_and_a_percentage_commission(side):
    share = {"quote": "USD", "digits": 2, "spread": 2, "contract_size": 1, "min_lots": 1, "lot_step": 1}
    tables = {"instrument": share, "account": {"commission_percent": 0.1, "leverage": 1}}
    trade = hold(side, "ACME", [70, 70, 77], money={"kind": "fixed_margin", "percent": 50}, **tables)
    assert trade.lots == 71
    assert trade.profit == cents(side * 7 * 71 - 0.001 * 71 * (70 + 77))


@both_sides
@pytest.mark.parametrize(("pair", "rate"), [("USDJPY", 125), ("jpy/usd", 0.008)])
def test_the_users_own_rates_replace_the_fixings(side, pair, rate, tmp_path):
    (tmp_path / "rates.csv").write_text(
        f"date,rate\n2021-02-26,{rate}\n2021-03-01,{rate}\n2021-03-03,{rate * 1.1}\n"
    )
    account = {"conversion": tmp_path / "rates.csv", "conversion_pair": pair}
    assert hold(side, "GBPJPY", [148, 148, 150], account=account).profit == cents(side * 2 * 10_000 / 125)


@pytest.mark.parametrize(
    ("account", "first_day", "message"),
    [
        ({}, "1995-03-01", "no rate from JPY to USD .* before 1995-03-01"),
        ({}, "2090-03-01", "no rate from JPY to USD .* before 2090-03-01"),
        ({"currency": "XYZ"}, "2021-03-01", "can't be converted to account.currency = 'XYZ'"),
        ({"conversion": "rates.csv"}, "2021-03-01", "either JPYUSD or USDJPY"),
        ({"base_rates": "rates.csv"}, "2021-03-01", "needs both"),
        ({"spread_from_data": True}, "2021-03-01", "gives no spreads"),
    ],
)
def test_a_rate_is_never_assumed(account, first_day, message):
    with pytest.raises(WizardError, match=message):
        hold(1, "GBPJPY", [148, 148, 150], weekdays(3, np.datetime64(first_day)), account=account)


@both_sides
def test_the_spread_is_paid_once_by_the_buy(side):
    trade = hold(side, "EURUSD", [1.1] * 3, account={"spread": 2})
    assert (trade.entry, trade.exit) == ((110_020, 110_000) if side > 0 else (110_000, 110_020))
    assert (trade.profit, trade.spread) == (cents(-2), cents(2))


@pytest.mark.parametrize(
    ("side", "price_level", "touching_bid", "level"),
    [(1, 20, -20, -18), (1, -20, 20, 22), (-1, 20, 20, 20), (-1, -20, -20, -20)],
)
def test_a_long_is_placed_from_the_ask_and_a_short_from_the_bid(side, price_level, touching_bid, level):
    bid = 1.1 + touching_bid / 10_000
    bars = candles([[1.1] * 4, [1.1, max(1.1, bid), min(1.1, bid), 1.1]])
    spec = spec_of(orders={"price_level": price_level}, account={"spread": 2})
    assert [trade.entry for trade in outcome_of(spec, bars, votes_of(bars, [50 * side])).trades] == [
        110_000 + 10 * level
    ]


def test_a_shorts_exits_are_touched_by_the_ask():
    assert trades(-1, [FLAT, (0, 0, -48, 0)], [50], account={"spread": 2}) == [
        Trade(1, 0, 1, -50, "stop_loss")
    ]
    assert trades(-1, [FLAT, (0, 51, 0, 0)], [50], account={"spread": 2})[0].reason == "end"


def test_a_stop_inside_the_spread_exits_at_the_market_not_at_its_level():
    orders = {"price_level": 20, "stop_level": 1}
    assert trades(1, [FLAT, (0, 0, -30, 0)], [50], orders=orders, account={"spread": 3}) == [
        Trade(1, -17, 1, -20, "stop_loss")
    ]


@both_sides
def test_by_default_a_buy_at_the_open_pays_the_rollover_spread(side):
    outcome = play(side, [FLAT] * 4, [50, -5], orders={"threshold_close": 5}, account={"spread": None})
    assert outcome.trades[0].profit == cents(-3.7)


@both_sides
def test_by_default_a_fill_inside_the_bar_pays_the_usual_spread(side):
    outcome = play(side, [FLAT, (0, 0, -90, -90)], [50], orders={"price_level": 20}, account={"spread": None})
    assert outcome.trades[0].spread == cents(1.4)


def test_a_limit_that_only_the_narrowing_spread_reaches_fills_at_its_own_level():
    outcome = play(
        1, [FLAT, (-21, -21, -21, -21)], [50], orders={"price_level": 20}, account={"spread": None}
    )
    assert trades_of(1, outcome) == [Trade(1, -18.6, 1, -21, "end")]


@both_sides
@pytest.mark.parametrize(("own", "paid"), [(0.0005, 5), (np.nan, 2)])
def test_the_datas_own_spread_is_used_where_it_has_one(side, own, paid):
    account = {"spread": 2, "spread_from_data": True}
    assert hold(side, "EURUSD", [1.1] * 3, bar_spreads=[0.0009, own, own], account=account).profit == cents(
        -paid
    )


@both_sides
def test_commission_is_per_lot_and_side(side):
    assert hold(side, "USDJPY", [150] * 3, account={"commission": 3.5}).profit == cents(-2 * 3.5 * 0.1)


@both_sides
def test_slippage_falls_on_market_and_stop_fills_alone(side):
    account = {"slippage": 1}
    assert trades(side, [FLAT, (0, 0, -90, -90)], [50], account=account) == [Trade(1, 1, 1, -50, "stop_loss")]
    rising = [FLAT, (0, 90, -25, 90)]
    assert trades(side, rising, [50], account=account, orders={"price_level": 20}) == [
        Trade(1, -20, 1, 30, "take_profit")
    ]
    assert trades(side, rising, [50], account=account, orders={"price_level": -30}) == [
        Trade(1, 31, 1, 80, "take_profit")
    ]


@both_sides
@pytest.mark.parametrize(
    ("entry_day", "nights"), [(1, 1), (2, 3), (3, 1), (4, 1)], ids=["tue", "wed", "thu", "fri"]
)
def test_wednesday_night_counts_three_times_and_the_weekend_not_at_all(side, entry_day, nights):
    trade = hold(side, "EURUSD", [1.2] * 3, weekdays(3, MONDAY + entry_day - 1), account={"swap_markup": 1})
    assert trade.profit == cents(-nights * 12_000 * 0.01 / 360)


@both_sides
def test_a_week_has_seven_nights_even_with_a_holiday(side):
    days = MONDAY + np.array([0, 1, 4, 8])
    trade = hold(side, "USDJPY", [150] * 4, days, account={"swap_markup": 3.6, "triple_swap_day": "fri"})
    assert trade.swap == cents(7 * 10_000 * 0.036 / 360)


@both_sides
def test_interest_rates_add_the_differential_once_they_are_published(side, tmp_path):
    (tmp_path / "usd.csv").write_text("date,rate\n2020-12-01,4\n2021-01-01,5\n2021-02-01,5\n2021-03-01,90\n")
    (tmp_path / "jpy.csv").write_text("date,rate\n2020-12-01,-0.1\n2021-01-01,-0.1\n2021-02-01,-0.1\n")
    account = {"swap_markup": 1, "base_rates": tmp_path / "usd.csv", "quote_rates": tmp_path / "jpy.csv"}
    assert hold(side, "USDJPY", [150] * 3, account=account).profit == cents(
        (side * 5.1 - 1) / 100 * 10_000 / 360
    )


@both_sides
def test_the_brokers_swap_points_replace_the_markup(side):
    account = {"swap_markup": 1, "swap_long": 12, "swap_short": -25}
    points = 12 if side > 0 else -25
    assert hold(side, "USDJPY", [150] * 3, account=account).profit == cents(points * 0.001 * 10_000 / 150)


@both_sides
@pytest.mark.parametrize(("deposit", "filled"), [(110, 1), (109.99, 0)])
def test_margin_is_tested_when_an_entry_fills(side, deposit, filled):
    statistics = play(side, [FLAT, FLAT], [50], account={"deposit": deposit}).statistics
    assert (statistics.orders_filled, statistics.orders_refused_margin) == (filled, 1 - filled)


@both_sides
def test_a_stop_out_happens_inside_the_bar_at_half_the_margin(side):
    # The margin is 110, so equity may fall from 200 to 55, at a dollar a pip.
    found = trades(side, [FLAT, (0, 0, -300, 0)], [50], orders=NO_EXITS, account={"deposit": 200})
    assert found == [Trade(1, 0, 1, -145, "stop_out")]


@both_sides
def test_a_stop_out_across_a_gap_fills_at_the_open_and_can_leave_a_debt(side):
    outcome = play(
        side, [FLAT, FLAT, (-300, 0, -300, 0), FLAT], [50, 0, 50], orders=NO_EXITS, account={"deposit": 200}
    )
    assert trades_of(side, outcome) == [Trade(1, 0, 2, -300, "stop_out")]
    assert (outcome.statistics.final_balance, outcome.statistics.orders_refused_margin) == (cents(-100), 1)


@both_sides
def test_a_stop_out_in_yen_is_at_the_first_tick_past_half_the_margin(side):
    bars = candles([[150] * 4, [150, 160, 140, 150]], "USDJPY")
    (trade,) = outcome_of(
        spec_of("USDJPY", orders=NO_EXITS, account={"deposit": 200}), bars, votes_of(bars, [50 * side])
    ).trades

    def equity(price):
        return 200 + side * (price - 150) * 10_000 / price

    assert EXIT_REASONS[trade.reason] == "stop_out"
    assert equity(trade.exit / 1000) <= 50 < equity((trade.exit + side) / 1000)


@both_sides
def test_the_trough_is_the_bars_worst_price_cut_off_at_the_stop(side):
    outcome = play(side, [FLAT, (0, 20, -30, 10), (10, 10, -90, -90)], [50])
    assert outcome.troughs == cents([10_000, 9_970, 9_950])
    assert (outcome.trades[0].mfe, outcome.trades[0].mae) == (cents(20), cents(50))


@both_sides
def test_a_high_that_may_have_come_before_a_limit_entry_is_no_excursion(side):
    (trade,) = play(side, [FLAT, (0, 25, -30, -15)], [50], orders={"price_level": 20}).trades
    assert (trade.mfe, trade.mae) == (cents(5), cents(10))

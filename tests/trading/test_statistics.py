import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from scipy.stats import linregress

from btwizard.trading.ledger import Ledger
from btwizard.trading.records import OrderCounts, Position
from btwizard.trading.statistics import as_table, measure
from btwizard.trading.totals import BLOCKS, Curves, Totals, add_bars, add_up, block_start

PROFITS = [100, -50, -150, 200, 0, 300, -100]


def of_trades(profits, deposit=1000):
    trades = [Position(side=(-1) ** n, profit=profit, exit_row=n) for n, profit in enumerate(profits)]
    return as_table(measure(*add_up(Ledger(trades, [deposit], [deposit], [0]), deposit), OrderCounts(), 260))


def of_curves(equity, trough=None, margin=None):
    ledger = Ledger(
        [Position(profit=equity[-1] - 1000)], equity, trough or equity, margin or [0] * len(equity)
    )
    return as_table(measure(*add_up(ledger, 1000), OrderCounts(), 260))


def test_sums_counts_and_streaks_of_trades():
    expected = {
        "net_profit": 300,
        "gross_profit": 600,
        "gross_loss": -300,
        "profit_factor": 2,
        "expected_payoff": 300 / 7,
        "wins": 3,
        "losses": 3,
        "long_trades": 4,
        "long_win_percent": 25,
        "short_win_percent": 200 / 3,
        "largest_win": 300,
        "largest_loss": -150,
        "mean_win": 200,
        "mean_loss": -100,
        "most_wins_in_a_row": 2,
        "most_losses_in_a_row": 2,
        "mean_bars_held": 3,
        "most_bars_held": 6,
    }
    assert {name: of_trades(PROFITS)[name] for name in expected} == pytest.approx(expected)


def test_the_z_score_of_four_runs_in_three_wins_and_three_losses():
    assert of_trades(PROFITS)["z_score"] == pytest.approx((6 * (4 - 0.5) - 18) / math.sqrt(18 * 12 / 5))


def test_the_largest_fall_in_money_need_not_be_the_largest_in_percent():
    stats = of_trades([-400, 3400, -1000])
    assert [stats[f"balance_drawdown{end}"] for end in ("", "_percent", "_absolute")] == pytest.approx(
        [1000, 40, 400]
    )


@given(st.lists(st.integers(-20, 30).filter(bool), min_size=2, max_size=40))
def test_growth_and_the_balance_line_equal_scipys(profits):
    balances, stats = np.cumsum([1000, *profits]), of_trades(profits)
    line = linregress(np.arange(len(balances)), balances)
    misses = balances - line.intercept - line.slope * np.arange(len(balances))
    assert stats["lr_correlation"] == pytest.approx(line.rvalue, abs=1e-9)
    assert stats["lr_standard_error"] == pytest.approx(
        np.sqrt(np.sum(misses**2) / (len(profits) - 1)), abs=1e-4
    )
    assert stats["ahpr"] == pytest.approx(np.mean(balances[1:] / balances[:-1]))
    assert stats["ghpr"] == pytest.approx((balances[-1] / 1000) ** (1 / len(profits)))


def test_ratios_of_bar_returns_equal_pandas():
    equity = 1000 * np.cumprod(1 + np.random.default_rng(0).normal(0.001, 0.01, 520))
    returns = pd.Series([1000, *equity]).pct_change().dropna()
    stats = of_curves(list(equity))
    annual, fall = (
        (equity[-1] / 1000) ** 0.5 - 1,
        (1 - equity / np.maximum.accumulate([1000, *equity])[1:]).max(),
    )
    assert stats["sharpe"] == pytest.approx(returns.mean() / returns.std() * 260**0.5)
    assert stats["sortino"] == pytest.approx(
        returns.mean() / np.sqrt((returns.clip(upper=0) ** 2).sum() / 519) * 260**0.5
    )
    assert stats["volatility_percent"] == pytest.approx(100 * returns.std() * 260**0.5)
    assert (stats["annual_return_percent"], stats["calmar"]) == pytest.approx((100 * annual, annual / fall))
    totals, blocks = Totals.starting_at(1000), [0.0] * 2 * BLOCKS
    for block, part in enumerate(np.split(equity, [block_start(block, 520) for block in range(1, BLOCKS)])):
        add_bars(totals, Curves(part, part, 0 * part), blocks, block)
    assert (sum(blocks[:8]), sum(blocks[BLOCKS:])) == pytest.approx((returns[:260].sum(), (returns**2).sum()))


def test_equity_peaks_at_closes_and_falls_to_the_troughs_inside_bars():
    stats = of_curves([1000, 1200, 1100], trough=[1000, 950, 900], margin=[0, 100, 300])
    assert [stats[f"equity_drawdown{end}"] for end in ("", "_percent", "_absolute")] == pytest.approx(
        [300, 25, 100]
    )
    assert (stats["recovery_factor"], stats["exposure_percent"]) == pytest.approx((1 / 3, 200 / 3))
    assert stats["lowest_margin_level_percent"] == 300


def test_what_is_undefined_is_none_and_never_zero():
    undefined = {name for name, value in of_trades([]).items() if value is None}
    assert {
        "profit_factor",
        "sharpe",
        "sortino",
        "expected_payoff",
        "ahpr",
        "ghpr",
        "z_score",
        "mean_win",
    } <= undefined
    assert of_trades([5, 5])["profit_factor"] is None


def test_a_ruined_account_has_lost_everything_once():
    stats = of_curves([1000, -500, -500, -500])
    assert stats["annual_return_percent"] == -100
    assert stats["sharpe"] == pytest.approx(-0.25 / 0.5 * 260**0.5)

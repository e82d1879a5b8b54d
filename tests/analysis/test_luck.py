import numpy as np
import pytest

import btwizard as bw
from benchmarks.synthetic import brownian_bars
from btwizard.analysis.luck import sharpe_interval
from btwizard.analysis.verdict import verdict
from btwizard.spec.markets import MarketData
from tests.markets import random_votes, spec_of, trade_market, votes_of


def test_the_interval_covers_the_true_sharpe_ratio_about_95_times_in_100():
    samples = np.random.default_rng(0).normal(0.03, 1, (300, 500))
    intervals = np.array([sharpe_interval(returns, 260) for returns in samples])
    covered = (intervals[:, 0] < 0.03 * 260**0.5) & (intervals[:, 1] > 0.03 * 260**0.5)
    assert covered.mean() == pytest.approx(0.95, abs=0.035)


def test_too_few_bars_have_no_interval():
    assert sharpe_interval(np.ones(10), 260) is None


def test_votes_that_know_the_next_move_beat_every_shift_of_themselves():
    bars = brownian_bars(0, 400)
    result = trade_market(spec_of(), MarketData(bars, 0), votes_of(bars, 50 * np.sign(np.diff(bars.close))))
    assert result.luck.shifted_p_value == 1 / 200
    assert "more than luck explains" in verdict(result)
    assert "more often a leak" in " ".join(str(result).split())


@pytest.mark.parametrize("edge", [0, 0.1, 0.2, 1])
def test_shifts_in_rounds_stop_early_only_where_the_verdict_is_settled(edge, monkeypatch):
    bars, random = brownian_bars(2, 400), np.random.default_rng(0)
    moves = np.diff(bars.close)
    votes = votes_of(bars, 50 * np.sign(edge * moves + random.normal(0, moves.std(), len(moves))))
    whole = trade_market(spec_of(), MarketData(bars, 0), votes).luck.shifted_p_value
    monkeypatch.setattr("btwizard.analysis.luck._MOST_CELLS", 0)
    in_rounds = trade_market(spec_of(), MarketData(bars, 0), votes).luck.shifted_p_value
    assert in_rounds == whole if whole <= 0.05 else in_rounds > 0.05


def test_random_votes_rank_anywhere_among_their_shifts():
    markets = [brownian_bars(seed, 250) for seed in range(30)]
    results = (
        trade_market(spec_of(), MarketData(bars, 0), random_votes(bars, n)) for n, bars in enumerate(markets)
    )
    p_values = np.array([result.luck.shifted_p_value for result in results])
    assert p_values.mean() == pytest.approx(0.5, abs=0.16)
    assert np.sum(p_values <= 0.05) <= 4


def test_each_path_seeds_profit_is_that_of_a_run_with_that_seed():
    bars, spec = brownian_bars(1, 300), spec_of(orders={"price_level": -20})
    votes = random_votes(bars, 0)
    specs = (spec.with_settings({"fills.path_seed": seed}) for seed in range(5))
    profits = [
        trade_market(own, MarketData(bars, 0), votes, doubts=False).statistics.net_profit for own in specs
    ]
    assert trade_market(spec, MarketData(bars, 0), votes).luck.path_profits == pytest.approx(profits)
    assert len(set(profits)) > 1


def test_a_handful_of_trades_is_never_more_than_luck():
    rise = bw.Bars.of(
        "EURUSD", np.busday_offset("2021-01-04", np.arange(300)), (1.1 * 1.001 ** np.arange(300)).round(5)
    )
    given = {"signals": "ma", "data": rise, "settings": {"orders.stop_level": 0, "orders.take_level": 0}}
    result, search = bw.backtest(**given), bw.optimize(None, {"orders.threshold_open": [5, 10]}, **given)
    assert result.luck.sharpe_interval[0] > 0
    assert "too few trades" in str(result)
    assert search.deflated_sharpe is None
    assert "more than luck" not in f"{result}{search}"

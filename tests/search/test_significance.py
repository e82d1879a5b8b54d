"""The formulas against the papers' values, and the whole verdict on noise and on planted edges."""

import math
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy import stats

from btwizard.analysis.deflation import SharpeEstimate, effective_trials, expected_maximum, lucky_sharpe
from btwizard.analysis.overfitting import overfitting_probability
from btwizard.learning.planted import plant
from btwizard.search.optimizing import optimize
from btwizard.search.significance import Luck, distinct_trials
from tests.search.toys import options

FREE = {"account.spread": 0, "account.swap_markup": 0, "orders.stop_level": 0, "orders.take_level": 0}
GRID = {
    "orders.threshold_open": (5, 65, 20),
    "orders.threshold_close": (5, 65, 30),
    "signals.m.lag": (1, 4, 1),
}


@pytest.mark.parametrize(
    ("trials", "moments", "benchmark", "deflated"),
    [
        (100, (-3, 10), 0.113172, 0.9003968344),
        (46, (-3, 10), 0.100362, 0.9505017069),
        (88, (0, 3), 0.111146, 0.9504908167),
    ],
)
def test_the_deflated_ratio_is_that_of_the_2014_paper(trials, moments, benchmark, deflated):
    lucky = lucky_sharpe(trials, 0.5 / 250)
    assert lucky == pytest.approx(benchmark, abs=5e-7)
    assert SharpeEstimate(2.5 / math.sqrt(250), 1250, *moments).probability_above(lucky) == pytest.approx(
        deflated, abs=1e-9
    )


@pytest.mark.parametrize(
    ("estimate", "probability", "tolerance"),
    [
        (SharpeEstimate(1.585 / math.sqrt(12), 24, -2.448, 10.164), 0.9132343, 5e-8),
        (SharpeEstimate(0.458, 24, -2.448, 10.164), 0.91336, 5e-6),
        (SharpeEstimate(0.458, 24), 0.98167, 5e-6),
        (SharpeEstimate(0.458, 36, -2.448, 10.164), 0.95351, 5e-6),
    ],
)
def test_the_probabilistic_ratio_is_that_of_the_2012_paper(estimate, probability, tolerance):
    assert estimate.probability_above(0) == pytest.approx(probability, abs=tolerance)


def test_one_trial_is_not_deflated_and_a_hundred_are_by_2_53_deviations():
    assert expected_maximum(1) == 0
    assert expected_maximum(100) == pytest.approx(2.5306029, abs=5e-8)


def test_a_ratio_of_2_takes_2_73_years_to_beat_1():
    days = SharpeEstimate(2 / math.sqrt(250), 0).periods_needed(1 / math.sqrt(250))
    assert days / 250 == pytest.approx(2.73119, abs=5e-6)


def test_an_estimate_has_raw_kurtosis():
    returns = np.random.default_rng(0).gamma(2, size=500) - 1.9
    expected = (
        returns.mean() / returns.std(ddof=1),
        500,
        stats.skew(returns),
        stats.kurtosis(returns, fisher=False),
    )
    assert SharpeEstimate.of(returns) == pytest.approx(expected)


def test_a_winner_at_the_median_counts_as_overfitted():
    means = np.array([(4, 1, 0), (3, 0, 2), (-2, 2, 1), (-3, 1, 4.5)]).T
    # With equal squares, the Sharpe ratio ranks as the mean does.
    assert overfitting_probability(np.hstack([means, np.full((3, 4), 25)]), np.arange(3)) == pytest.approx(
        4 / 6
    )


@given(st.integers(0, 999), st.sampled_from([2, 3, 40, 129, 300]), st.sampled_from([4, 8]))
def test_overfitting_equals_a_plain_count_over_the_returns(seed, trials, count):
    random = np.random.default_rng(seed)
    returns = random.normal(
        random.normal(0, 0.1, (trials, 1, 1)), random.uniform(1, 3, (trials, 1, 1)), (trials, count, 10)
    )

    def sharpes(blocks):
        chosen = returns[:, sorted(blocks)].reshape(trials, -1)
        return chosen.mean(axis=1) / chosen.std(axis=1, ddof=1)

    logits = []
    for training in combinations(range(count), count // 2):
        rank = stats.rankdata(sharpes(set(range(count)) - set(training)))[sharpes(training).argmax()]
        logits.append(math.log(rank / (trials + 1 - rank)))
    blocks = np.hstack([returns.sum(axis=2), (returns**2).sum(axis=2)])
    assert overfitting_probability(blocks, np.arange(trials)) == pytest.approx(np.mean(np.array(logits) <= 0))


def test_a_steady_winner_is_found_among_many_chunks_of_trials():
    blocks = np.hstack([np.random.default_rng(0).normal(size=(20_000, 8)), np.ones((20_000, 8))])
    blocks[17_000, :8] += 10
    assert overfitting_probability(blocks, np.arange(20_000), jobs=2) == 0
    assert overfitting_probability(blocks, np.arange(17_000), jobs=2) > 0.1


@pytest.mark.parametrize("families", [1, 5, 40, 400])
def test_near_copies_count_as_about_one_trial(families):
    random = np.random.default_rng(families)
    sums = np.repeat(random.normal(size=(families, 16)), 25, axis=0) + random.normal(
        0, 1e-3, (25 * families, 16)
    )
    assert families * 0.8 <= effective_trials(sums) <= families * 1.2 + 1


def test_a_shared_edge_does_not_hide_how_independent_the_trials_are():
    assert effective_trials(5 + np.random.default_rng(0).normal(size=(200, 16))) > 160


def test_a_pass_with_no_trades_is_no_trial_and_copies_are_one():
    one, other = np.random.default_rng(0).random((2, 32))
    assert distinct_trials(np.array([0 * one, one, other, one, -0.0 * one])).tolist() == [1, 2]


def test_searches_on_noise_are_seldom_called_skill():
    ranges = {**GRID, "signals.m.invert": None}
    searches = [
        optimize(None, ranges, **options(plant("noise", seed, count=400).bars, settings=FREE, jobs=1))
        for seed in range(40)
    ]
    assert np.mean([search.best.stats["sharpe"] for search in searches]) > 1
    assert np.mean([search.deflated_sharpe > 0.95 for search in searches]) <= 0.05
    assert 0.4 < np.mean([search.deflated_sharpe for search in searches]) < 0.6
    assert 0.35 < np.mean([search.pbo for search in searches]) < 0.65


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("strength", "inverts"), [(0.3, [False]), (0.3, [False, True]), (-0.3, [False, True])]
)
def test_a_planted_edge_is_found_and_passes_even_beside_its_inverse(seed, strength, inverts):
    bars = plant("lag", seed, count=1000, lag=3, strength=strength).bars
    search = optimize(None, {**GRID, "signals.m.invert": inverts}, **options(bars, settings=FREE))
    assert search.best.settings["signals.m.lag"] == 3
    assert search.best.settings["signals.m.invert"] == (strength < 0)
    assert search.deflated_sharpe > 0.95
    assert search.pbo < 0.05
    assert "more than luck" in search.luck.verdict


def test_the_verdict_calls_a_loss_a_loss():
    assert Luck(0.01, 0.6, 9, 3, 0.4, lost=True).verdict.startswith("The best of 9 trials is a loss.")
    assert Luck(0.9, None, 1, 1, 0.0).verdict == "The result can't be told from luck."


def test_a_month_of_bars_gets_no_verdict():
    search = optimize(None, GRID, **options(end="2021-03-31"))
    assert (search.deflated_sharpe, search.pbo) == (None, None)
    assert "too few bars" in search.luck.verdict

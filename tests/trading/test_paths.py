import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from benchmarks.synthetic import brownian_bars
from btwizard.engines.compiled.sweep import Passes, Sweep
from btwizard.market.bars import Bars
from btwizard.spec.strategy import load_market
from btwizard.trading import paths
from btwizard.trading.records import HIGH_FIRST, LOW_FIRST, Leg
from btwizard.trading.votes import bar_votes
from tests.markets import random_votes, spec_of, votes_of, weekdays

SPREAD = 1.0
ENTRIES = [(0, 50, 50), (0, 20, 60), (20, 50, 50), (20, 0, 20), (-20, 50, 50), (-20, 20, 60), (-20, 30, 0)]


@st.composite
def legs(draw):
    low, span = draw(st.integers(1, 10**7)), draw(st.sampled_from([0, 1, 2, 31, 33, 900, 10**6]))
    open, close = (float(low + draw(st.sampled_from([0, span]) | st.integers(0, span))) for _ in range(2))
    return Leg(draw(st.integers(-(10**9), 4 * 10**9)), open, float(low + span), float(low), close, 0.0, 0.0)


def walk(leg, seed):
    points = [0.0] * paths.MAX_POINTS
    return points[: paths.walk(points, leg, seed)]


@settings(max_examples=600)
@given(legs(), st.integers(0, 2**31 - 1))
def test_a_walk_has_its_bars_open_high_low_and_close_in_whole_ticks(leg, seed):
    path = walk(leg, seed)
    assert (path[0], max(path), min(path), path[-1]) == (leg.open, leg.high, leg.low, leg.close)
    assert all(point.is_integer() for point in path)


@given(legs(), st.booleans())
def test_a_fixed_path_has_its_bars_four_prices(leg, low_first):
    points = [0.0] * 4
    paths.draw_path(points, leg, LOW_FIRST if low_first else HIGH_FIRST, 0)
    assert (points[0], max(points), min(points), points[-1]) == (leg.open, leg.high, leg.low, leg.close)


def test_a_walk_depends_on_its_bar_and_seed_and_not_on_the_spread():
    leg = Leg(0, 500.0, 900.0, 100.0, 600.0, 0.0, 0.0)
    assert walk(leg, 1) == walk(leg._replace(spread=14.0), 1)
    assert walk(leg, 1) != walk(leg, 2)
    assert walk(leg, 1) != walk(leg._replace(time=86_400), 1)


def test_a_symmetric_bar_goes_up_first_half_the_time():
    walks = (walk(Leg(0, 500.0, 900.0, 100.0, 500.0, 0.0, 0.0), seed) for seed in range(1000))
    assert sum(path.index(900) < path.index(100) for path in walks) == pytest.approx(500, abs=50)


def closes_alone(seed, days=1000):
    return Bars.of(
        "EURUSD",
        weekdays(days),
        (2 + np.cumsum(np.random.default_rng(seed).normal(0, 0.0065, days))).round(5),
    )


def errors_in_standard_errors(make_bars, intrabar):
    """For each kind of entry, how far random votes are from losing just the spread, over twenty years."""
    spec = spec_of(account={"spread": SPREAD, "deposit": 1e9}, fills={"intrabar": intrabar})
    profits = {entry: [] for entry in ENTRIES}
    for seed in range(5):
        bars = make_bars(seed)
        vote = np.random.default_rng([seed, 1]).choice([-100, 100], len(bars))
        sweep, votes = Sweep(spec, bars), [bar_votes(votes_of(bars, vote), spec.orders)]
        for entry in ENTRIES:
            plans = dict(zip(("price_level", "stop_level", "take_level"), entry, strict=True))
            profits[entry].extend(sweep.trace(Passes(1, votes, plans=plans)).trades["profit"])
    return {entry: (np.mean(own) + SPREAD) / np.std(own) * len(own) ** 0.5 for entry, own in profits.items()}


@pytest.mark.parametrize("make_bars", [brownian_bars, closes_alone])
def test_random_votes_on_a_fair_walk_lose_the_spread_and_nothing_else(make_bars):
    errors = errors_in_standard_errors(make_bars, "walk")
    assert max(map(abs, errors.values())) < 3, errors


def test_the_same_measure_catches_the_free_profit_of_a_fixed_path():
    assert errors_in_standard_errors(brownian_bars, "ohlc")[(-20, 20, 60)] > 10


@pytest.mark.parametrize(
    ("symbol", "file"), [("USDJPY", "USDJPY_website.csv"), ("EURUSD", "EURUSD_download.csv")]
)
def test_yahoos_narrow_ranges_give_no_entry_a_free_profit(market_dir, symbol, file):
    spec = spec_of(
        symbol, data=market_dir / "yahoo" / file, account={"spread": SPREAD, "deposit": 1e9}, **{"from": 2013}
    )
    sweep = Sweep(spec, *load_market(spec))
    votes = [bar_votes(random_votes(sweep.bars, seed), spec.orders) for seed in range(20)]
    for entry in ENTRIES:
        plans = dict(zip(("price_level", "stop_level", "take_level"), entry, strict=True))
        assert sweep.run(Passes(20, votes, np.arange(20), plans)).statistics[:, 0].mean() < 0, entry

from datetime import datetime

import numpy as np
import pytest
from hypothesis import given, strategies as st

from btwizard.errors import WizardError
from btwizard.market.bars import Bars
from btwizard.market.instrument import find_instrument
from btwizard.market.loading import load_bars
from btwizard.market.resampling import resample
from btwizard.signal.composition import compose
from btwizard.signal.ensemble import Ensemble
from tests.signal.toys import Echo, Sided, daily, stepped, walk

WEEKLY = compose({"kind": Echo, "timeframe": "W1"})


@pytest.fixture(scope="module")
def fixings():
    bars = load_bars("ecb", find_instrument("EURUSD"))
    return bars.select(bars.rows_between(datetime(2019, 1, 1).date(), datetime(2021, 12, 31).date()))


@pytest.fixture
def broker_file(tmp_path, fixings):
    """Evening closes of the fixings' dates. Each has already made the whole move to the next day's fixing."""
    close = fixings.close[1:]
    opened = np.concatenate([fixings.close[:1], close[:-1]])
    prices = zip(
        opened, np.maximum(opened, close) + 0.001, np.minimum(opened, close) - 0.001, close, strict=True
    )
    rows = (
        f"{day},{o:.5f},{h:.5f},{low:.5f},{c:.5f}\n"
        for day, (o, h, low, c) in zip(fixings.labels(), prices, strict=False)
    )
    path = tmp_path / "broker.csv"
    path.write_text("date,open,high,low,close\n" + "".join(rows))
    return path


def seen_by(composition, bars):
    ensemble = Ensemble(composition)
    ensemble.score(bars)
    return ensemble.runners[0].signal.seen


def hit_rate(closes_read, bars):
    """How often the other series' lead over a close calls the next move."""
    lead, move = (closes_read - bars.close)[5:-1], np.diff(bars.close)[5:]
    return np.mean(lead * move > 0)


def test_the_next_time_is_the_calendars_even_when_that_day_has_no_bar():
    bars = daily([1, 2], days=["2024-12-24", "2024-12-27"])
    assert [bar.next_time for bar in seen_by(compose(Sided), bars)] == [
        datetime(2024, 12, 25),
        datetime(2024, 12, 30),
    ]


def test_a_side_value_is_never_read_before_it_was_published(tmp_path):
    path = tmp_path / "rate.csv"
    path.write_text("date,rate\n2024-01-01,5\n2024-01-02,6\n2024-01-03,7\n")
    composition = compose({"kind": Sided, "series": [{"name": "rate", "path": path, "lag_days": 2}]})
    read = [bar.series["rate"] for bar in seen_by(composition, daily([1] * 6))]
    first_seen = {value: read.index(value) for value in (5, 6, 7)}
    assert np.isnan(read[:2]).all()
    assert first_seen[5] in (2, 3)
    assert first_seen == {5: first_seen[5], 6: first_seen[5] + 1, 7: first_seen[5] + 2}


def test_a_brokers_close_is_not_read_beside_the_same_dates_fixing(fixings, broker_file):
    on_the_date = np.append(fixings.close[1:], np.nan)
    as_bars = Ensemble(compose({"kind": Echo, "data": str(broker_file)})).score(fixings).vote
    series = {"name": "broker", "symbol": "EURUSD", "path": broker_file}
    as_series = np.array(
        [bar.series["broker"] for bar in seen_by(compose({"kind": Sided, "series": series}), fixings)]
    )
    assert hit_rate(on_the_date, fixings) > 0.98
    np.testing.assert_allclose(as_bars[1:], fixings.close[1:])
    np.testing.assert_allclose(as_series[1:], fixings.close[1:])


def test_real_broker_closes_do_not_call_the_next_fixing(market_dir, fixings):
    path = market_dir / "bars/EURUSD_D1.csv"
    broker = load_bars(path, find_instrument("EURUSD"))
    on_the_date = broker.close[np.searchsorted(broker.time, fixings.time, "right") - 1]
    as_bars = Ensemble(compose({"kind": Echo, "data": str(path)})).score(fixings).vote
    assert hit_rate(on_the_date, fixings) > 0.68
    assert abs(hit_rate(as_bars, fixings) - 0.5) < 0.06


def test_the_same_dates_fixing_is_known_by_a_brokers_close(fixings, broker_file):
    broker = load_bars(broker_file, find_instrument("EURUSD"))
    read = Ensemble(compose({"kind": Echo, "data": "ecb"}), data=broker_file).score(broker).vote
    np.testing.assert_allclose(read, fixings.close[:-1])


def test_another_symbol_comes_from_the_strategys_source_and_its_levels_are_dropped(fixings):
    pound = load_bars("ecb", find_instrument("GBPUSD"))
    ensemble = Ensemble(compose({"kind": Echo, "symbol": "gbp/usd"}))
    scores = ensemble.score(fixings).scores["Echo"]
    np.testing.assert_allclose(scores.long, pound.close[np.isin(pound.time, fixings.time)])
    np.testing.assert_array_equal(scores.proposals[-1, 0], [np.nan, np.nan, 0.5])
    assert ensemble.runners[0].signal.context.instrument.symbol == "GBPUSD"


def test_another_symbol_is_never_read_from_the_traded_symbols_file(broker_file):
    with pytest.raises(WizardError, match=r"reads GBPUSD.*its own `data`"):
        Ensemble(compose({"kind": Echo, "symbol": "GBPUSD"}), data=str(broker_file))


def test_a_signal_falls_silent_when_its_own_bars_have_long_ended(broker_file):
    votes = (
        Ensemble(compose({"kind": Echo, "data": str(broker_file)})).score(daily([1] * 20, "2022-01-03")).vote
    )
    assert votes[0] > 0
    assert not votes[10:].any()


def test_a_weekly_bar_is_read_at_fridays_close_and_stands_for_the_next_week():
    votes = Ensemble(WEEKLY).score(daily(range(1, 12))).vote
    assert votes.tolist() == [0, 0, 0, 0, 5, 5, 5, 5, 5, 10, 10]
    assert seen_by(WEEKLY, daily([3, 1, 5, 2, 4]))[0][:5] == (datetime(2024, 1, 1), 3, 5.01, 0.99, 4)


def test_a_week_with_no_friday_is_read_only_once_the_next_has_begun():
    days = ["2024-03-27", "2024-03-28", "2024-04-01"]
    assert Ensemble(WEEKLY).score(daily([1, 2, 3], days=days)).vote.tolist() == [0, 0, 2]


def test_weekend_bars_join_the_next_week():
    bars = daily(range(1, 13), days=np.arange("2024-01-01", "2024-01-13", dtype="datetime64[D]"))
    assert [(bar.open, bar.close) for bar in seen_by(WEEKLY, bars)] == [(1, 5), (6, 12)]


@pytest.mark.parametrize("timeframe", ["H4", "D1"])
def test_coarser_bars_are_those_of_resampling(timeframe):
    prices = walk(120)
    hours = np.datetime64("2024-01-01T00") + np.arange(120)
    bars = Bars.of("EURUSD", hours, prices.close, prices.open, prices.high, prices.low)
    coarse, seen = resample(bars, timeframe), seen_by(compose({"kind": Echo, "timeframe": timeframe}), bars)
    assert [bar[:5] for bar in seen] == list(
        zip(coarse.time.tolist(), coarse.open, coarse.high, coarse.low, coarse.close, strict=True)
    )


def test_a_finer_time_frame_is_refused():
    with pytest.raises(WizardError, match=r"'Echo'.*can't make H1"):
        Ensemble(compose({"kind": Echo, "timeframe": "H1"})).score(walk())


@given(st.sets(st.integers(0, 70), min_size=2, max_size=30), st.sampled_from(["W1", "MN1"]))
def test_whatever_days_are_missing_a_coarser_signal_scores_alike_bar_by_bar(offsets, timeframe):
    bars = daily(range(1, len(offsets) + 1), days=np.datetime64("2024-01-01") + np.array(sorted(offsets)))
    composition = compose({"kind": Echo, "timeframe": timeframe})
    whole = Ensemble(composition).score(bars).vote
    assert [ballot.vote for ballot in stepped(composition, bars)[1]] == whole.tolist()
    assert (whole <= bars.close).all()

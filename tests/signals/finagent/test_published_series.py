from dataclasses import replace

import numpy as np
import pytest

from btwizard.learning.planted import plant
from btwizard.market.bars import Bars
from btwizard.market.instrument import find_instrument
from btwizard.market.loading import load_bars
from btwizard.signal.composition import compose
from tests.signal.toys import score_bars


def scores_with(path, bars, values, lag_days):
    path.write_text("date,value\n" + "".join(map("{},{}\n".format, bars.labels(), values)))
    agent = {"kind": "finagent", "series": [{"name": "news", "path": path, "lag_days": lag_days}]}
    return score_bars(compose(agent), bars).scores["finagent"]


def test_a_changed_value_changes_nothing_before_its_publication(tmp_path):
    bars = plant("noise", 2000, count=200).bars
    values = np.random.default_rng(0).standard_normal(200)
    revised = values + 3 * (np.arange(200) == 150)
    one, other = (scores_with(tmp_path / "news.csv", bars, published, 10) for published in (values, revised))
    first_to_differ = np.flatnonzero(one.diagnostics["forecast"] != other.diagnostics["forecast"])[0]
    published = bars.time[150] + np.timedelta64(10, "D")
    # A date with no time zone may last up to a day longer, and a weekend may follow.
    assert published <= bars.known_from[first_to_differ] <= published + np.timedelta64(4, "D")


def test_a_series_that_foretells_the_price_is_learned_only_if_it_is_published_in_time(tmp_path):
    noise = plant("noise", 2000, count=1_500)
    # Each value is the move that comes three bars after its date.
    bars, values = noise.bars, np.roll(noise.moves, -3)
    bars = Bars.of("EURUSD", np.datetime64("2000-01-01") + np.arange(1_500), bars.close)
    noise = replace(noise, bars=bars)
    in_time, too_late = (
        noise.hit_rate(scores_with(tmp_path / "news.csv", bars, values, lag), last=900) for lag in (0, 3)
    )
    assert in_time > 0.8
    assert too_late == pytest.approx(0.5, abs=0.05)


def test_real_monthly_rates_are_read_beside_real_bars(market_dir):
    bars = load_bars(market_dir / "bars/EURUSD_D1.csv", find_instrument("EURUSD")).select(slice(-400, None))
    rates = [
        {"name": currency, "path": market_dir / f"rates/{currency}_3M.csv"}
        for currency in ("EUR", "USD", "JPY")
    ]
    plain, informed = (
        score_bars(compose({"kind": "finagent", "series": series}), bars).vote for series in ([], rates)
    )
    assert np.isfinite(informed).all() and (informed != plain).any()

from datetime import datetime

import numpy as np
import pandas as pd
import pytest
import talib
from hypothesis import given, strategies as st

from btwizard.signal.contract import AccountView, Bar
from btwizard.signals.finagent import tools
from btwizard.signals.finagent.constants import BAR_FEATURES
from btwizard.signals.finagent.features import FeatureExtractor, phases
from btwizard.signals.finagent.indicators import Indicators, IndicatorWindow

NOW = datetime(2020, 1, 6)
# By then, the averages have forgotten how they were started.
SETTLED = slice(300, None)


def random_bars(count=3_000, seed=0, price=100.0):
    moves, ups, downs = np.random.default_rng(seed).normal(0, 0.005, (3, count))
    close = price * np.exp(moves.cumsum())
    open = np.concatenate([close[:1], close[:-1]])
    high, low = np.maximum(open, close) * (1 + abs(ups)), np.minimum(open, close) * (1 - abs(downs))
    return pd.DataFrame({"open": open, "high": high, "low": low, "close": close})


def indicator_rows(frame):
    window, rows = IndicatorWindow(), []
    for prices in frame.to_numpy().tolist():
        window.update(Bar(NOW, *prices))
        opinions = dict(zip(tools.TOOLS, tools.opinions(window.before, window.now), strict=True))
        rows.append(window.now._asdict() | opinions)
    return pd.DataFrame(rows)


@pytest.fixture(scope="module")
def ours_and_reference():
    frame = random_bars()
    high, low, close = frame.high, frame.low, frame.close
    macd = talib.EMA(close, 7) - talib.EMA(close, 14)
    k, d = talib.STOCH(high, low, close, 9, 3, 0, 3, 0)
    stochastic = 100 + talib.WILLR(high, low, close, 14)
    upper, _, lower = talib.BBANDS(close, 14, 2, 2, matype=0)
    z = (close - close.rolling(14).mean()) / close.rolling(14).std()
    rsi, signal, j = talib.RSI(close, 14), talib.EMA(macd, 9), 3 * k - 2 * d

    def crosses(line, other):
        return (line > other) & (line.shift() <= other.shift())

    return indicator_rows(frame), {
        "rsi": rsi,
        "cci": talib.CCI(high, low, close, 14),
        "atr": talib.ATR(high, low, close, 14),
        "macd": macd,
        "macd_signal": signal,
        "k": k,
        "d": d,
        "stochastic": stochastic,
        "z_score": z,
        "MACD": (crosses(macd, signal), crosses(signal, macd)),
        "KDJ + RSI": (crosses(j, d) & (rsi < 40), crosses(d, j) & (rsi > 60)),
        "Stochastic + Bollinger": ((close < lower) & (stochastic < 20), (close > upper) & (stochastic > 80)),
        "Z-score": (z < -1, z > 1),
    }


@pytest.mark.parametrize(
    "name", ["rsi", "cci", "atr", "macd", "macd_signal", "k", "d", "stochastic", "z_score"]
)
def test_an_indicator_equals_another_librarys(ours_and_reference, name):
    ours, reference = ours_and_reference
    np.testing.assert_allclose(ours[name][SETTLED], reference[name][SETTLED], atol=1e-7)


@pytest.mark.parametrize("tool", tools.TOOLS)
def test_a_tool_follows_its_rule(ours_and_reference, tool):
    ours, reference = ours_and_reference
    buy, sell = (side[SETTLED].astype(int) for side in reference[tool])
    assert min(buy.sum(), sell.sum()) > 10
    assert ours[tool][SETTLED].tolist() == (buy - sell).tolist()


def test_a_line_that_only_touches_its_signal_has_not_crossed():
    below, touching, above = (Indicators(macd=lead) for lead in (-1.0, 0.0, 1.0))
    assert (tools.macd(below, touching), tools.macd(touching, above)) == (0, 1)


@given(st.floats(1e-6, 1e6))
def test_flat_prices_give_no_feature_and_no_opinion(price):
    extractor = FeatureExtractor([], 0.0)
    for _ in range(20):
        read = extractor.read(Bar(NOW, price, price, price, price, 500.0))
        assert not any(read["features"] + read["tools"] + read["returns"] + read["excursions"])


@given(st.integers(0, 1_000), st.integers(-20, 20))
def test_what_the_model_is_told_does_not_depend_on_the_price_scale(seed, power):
    def told(price):
        extractor = FeatureExtractor([], 0.0)
        rows = [
            extractor.read(Bar(NOW, *prices)) for prices in random_bars(30, seed, price).to_numpy().tolist()
        ]
        return [row["features"] + row["tools"] + row["returns"] + row["excursions"] for row in rows]

    assert told(1.0) == told(2.0**power)


def test_outcomes_are_measured_from_the_close_where_they_began():
    extractor = FeatureExtractor([], 0.0)
    for close in range(100, 121):
        read = extractor.read(Bar(NOW, close, close + 2, close - 3, close))
    assert read["returns"] == pytest.approx([1 / 119, 7 / 113, 14 / 106])
    assert read["excursions"] == pytest.approx([(122 - 113) / 113, (113 - 111) / 113])


def test_a_side_series_is_silent_until_its_first_value_and_then_gives_its_level_and_change():
    extractor = FeatureExtractor(["rate"], 0.0)
    values = np.sinh([np.nan, 1, 3, 3]).tolist()
    rows = [extractor.read(Bar(NOW, 1, 1, 1, 1, series={"rate": value}))["features"] for value in values]
    seen = np.array(rows)[:, len(BAR_FEATURES) :][:, :2]
    np.testing.assert_allclose(seen, [[0, 0], [0, 0], [2, 2], [1, 0]])


def test_the_real_account_is_read_in_shares_of_its_previous_state():
    extractor = FeatureExtractor([], 0.0)
    extractor.read(Bar(NOW, 1, 1, 1, 1, account=AccountView(1_000, 1_250, 0, 0, 0, 0)))
    read = extractor.read(Bar(NOW, 1, 1, 1, 1, account=AccountView(1_100, 1_000, -0.1, -9.0, -100, 3)))
    assert read["account"] == pytest.approx([0.1, -0.2, -9.0, -0.1, 3])


def test_phases_start_together_on_a_new_year_that_is_a_monday():
    assert phases(datetime(2024, 1, 1)) == [0, 1] * 4
    assert phases(datetime(2024, 1, 1, 6))[-2:] == pytest.approx([1, 0])

import numpy as np
import pandas as pd
import pytest
import talib
from numpy.testing import assert_allclose

from btwizard.market.indicators import Candles
from tests.signals.standard.prices import VOTING, history, walk

BARS = walk(900)
OPEN, HIGH, LOW, CLOSE = BARS.bars.open, BARS.bars.high, BARS.bars.low, BARS.bars.close
TYPICAL, MEDIAN = (HIGH + LOW + CLOSE) / 3, (HIGH + LOW) / 2
AWESOME = talib.SMA(MEDIAN, 5) - talib.SMA(MEDIAN, 34)


def line(kind, bars=BARS, **settings):
    indicator, pieces = VOTING[kind](**settings).line, (slice(1), slice(1, 11), slice(11, None))
    return np.concatenate([indicator.update(Candles.of(bars.bars, rows)) for rows in pieces])


def sums(values, period):
    return pd.Series(values).rolling(period).sum().to_numpy()


def symmetric(values):
    return np.r_[[np.nan] * 3, np.convolve(values, [1, 2, 2, 1], "valid")]


@pytest.mark.parametrize(
    ("kind", "settings", "expected"),
    [
        ("ma", {}, talib.SMA(CLOSE, 12)),
        ("ma", {"method": "lwma", "applied": "weighted"}, talib.WMA(talib.WCLPRICE(HIGH, LOW, CLOSE), 12)),
        ("ma", {"shift": 3}, np.r_[[np.nan] * 3, talib.SMA(CLOSE, 12)[:-3]]),
        ("envelopes", {}, talib.SMA(CLOSE, 45)),
        ("ama", {}, talib.KAMA(CLOSE, 10)),
        ("rsi", {}, talib.RSI(CLOSE, 8)),
        ("rsi", {"period": 14, "applied": "open"}, talib.RSI(OPEN, 14)),
        ("cci", {}, talib.CCI(CLOSE, CLOSE, CLOSE, 8)),
        ("cci", {"applied": "typical"}, talib.CCI(HIGH, LOW, CLOSE, 8)),
        ("wpr", {}, talib.WILLR(HIGH, LOW, CLOSE, 8)),
        ("stochastic", {"slowing": 1}, talib.STOCHF(HIGH, LOW, CLOSE, 8, 1)[0]),
        ("stochastic", {"slowing": 1, "applied": "close_close"}, talib.STOCHF(CLOSE, CLOSE, CLOSE, 8, 1)[0]),
        ("ao", {}, AWESOME),
        ("ac", {}, AWESOME - talib.SMA(AWESOME, 5)),
    ],
)
def test_a_line_equals_ta_lib_from_its_first_value(kind, settings, expected):
    assert_allclose(line(kind, **settings), expected, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("dema", talib.DEMA(CLOSE, 12)),
        ("tema", talib.TEMA(CLOSE, 12)),
        ("macd", talib.MACD(CLOSE, 12, 24, 9)[0]),
        ("trix", talib.TRIX(CLOSE, 14) / 100),
        ("bearspower", LOW - talib.EMA(CLOSE, 13)),
        ("bullspower", HIGH - talib.EMA(CLOSE, 13)),
    ],
)
def test_an_exponential_line_equals_ta_lib_once_the_seed_has_faded(kind, expected):
    assert_allclose(line(kind)[400:], expected[400:], rtol=0, atol=1e-12)


def test_the_slowed_stochastic_divides_sums():
    top, bottom = talib.MAX(HIGH, 8), talib.MIN(LOW, 8)
    assert_allclose(line("stochastic"), 100 * sums(CLOSE - bottom, 3) / sums(top - bottom, 3), atol=1e-9)


def test_demarker_is_the_share_of_new_highs_in_new_highs_and_lows():
    up, down = (sums(np.diff(prices, prepend=np.nan).clip(0), 8) for prices in (HIGH, -LOW))
    assert_allclose(line("demarker"), up / (up + down), atol=1e-12)


def test_vigor_is_the_filtered_body_over_the_filtered_range():
    expected = sums(symmetric(CLOSE - OPEN), 10) / sums(symmetric(HIGH - LOW), 10)
    assert_allclose(line("rvi"), expected, atol=1e-12)


def test_the_fractal_average_takes_its_speed_from_two_halves_and_their_whole():
    half, whole = ((talib.MAX(HIGH, n) - talib.MIN(LOW, n)) / n for n in (12, 24))
    speed = np.exp(-4.6 * (np.log2((half + np.roll(half, 12)) / whole) - 1))
    values = line("frama")
    before = np.r_[CLOSE[22], values[23:-1]]
    assert_allclose(values[23:], speed[23:] * CLOSE[23:] + (1 - speed[23:]) * before)


def test_the_fractal_average_recovers_from_gaps_that_overflow_it():
    close = np.r_[np.tile([1.0, 2.0], 100), [1.5] * 5]
    assert np.isfinite(line("frama", history(close, close, close + 1e-6, close), period=1)[1:]).all()


@pytest.mark.parametrize(
    ("kind", "value"),
    {
        "rsi": 50,
        "cci": 0,
        "demarker": 0,
        "stochastic": 100,
        "wpr": -50,
        "rvi": 0,
        "trix": 0,
        "frama": 1.1,
    }.items(),
)
def test_a_line_has_a_defined_value_on_flat_prices(kind, value):
    assert line(kind, history([1.1] * 60))[-1] == value


def test_rsi_is_100_with_no_losses():
    assert line("rsi", history(np.linspace(1, 2, 20)))[-1] == 100


def test_percent_range_repeats_itself_when_the_range_closes():
    assert line("wpr", history([1.0, 1.2, 1.1, *[1.1] * 9]), period=3)[-1] == -100


@pytest.mark.parametrize("kind", sorted(VOTING.keys() - {"sar"}))
def test_a_line_knows_how_long_it_waits(kind):
    assert np.isnan(line(kind)).sum() == VOTING[kind]().line.wait

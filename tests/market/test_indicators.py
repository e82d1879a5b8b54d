from math import nan
from types import SimpleNamespace
from typing import get_args

import numpy as np
import pandas as pd
import pytest
import talib
from hypothesis import HealthCheck, given, settings, strategies as st
from numpy.testing import assert_allclose

from btwizard.errors import WizardError
from btwizard.market.indicators import (
    Atr,
    AverageMethod,
    Candles,
    Channel,
    Sar,
    Shift,
    applied_price,
    moving_average,
)

RANDOM = np.random.default_rng(1)
CLOSE = 1.1 + RANDOM.normal(0, 0.005, 900).cumsum()
HIGH, LOW = CLOSE + RANDOM.uniform(0, 0.006, 900), CLOSE - RANDOM.uniform(0, 0.006, 900)


pytestmark = pytest.mark.usefixtures("each_loop_mode")


def stream(indicator, *columns):
    """In pieces of uneven lengths. Given several columns, they are the highs, the lows and any closes."""
    columns, values = np.array(columns, float), []
    for piece in np.split(columns, [cut for cut in (1, 2, 7, 300) if cut < columns.shape[1]], axis=1):
        values.append(
            indicator.update(piece[0] if len(piece) == 1 else Candles(piece[0], *piece[:2], piece[-1]))
        )
    return np.concatenate(values)


@pytest.mark.parametrize("period", [1, 2, 3, 8, 13, 500])
def test_a_channel_is_the_range_of_the_last_bars(period):
    channel = Channel(period)
    pieces = [channel.update(HIGH[rows], LOW[rows]) for rows in (slice(1), slice(1, 9), slice(9, None))]
    expected = pd.Series(HIGH).rolling(period).max(), pd.Series(LOW).rolling(period).min()
    assert_allclose(np.concatenate(pieces, axis=1), expected, rtol=0)


@pytest.mark.parametrize("period", [2, 12, 45])
@pytest.mark.parametrize(("method", "reference"), [("sma", talib.SMA), ("lwma", talib.WMA)])
def test_window_averages_equal_ta_lib_from_the_first_value(method, reference, period):
    assert_allclose(stream(moving_average(method, period), CLOSE), reference(CLOSE, period), rtol=1e-11)


@pytest.mark.parametrize(("method", "span"), [("ema", 12), ("smma", 23)])
def test_exponential_averages_equal_ta_lib_once_the_seed_has_faded(method, span):
    assert_allclose(stream(moving_average(method, 12), CLOSE)[400:], talib.EMA(CLOSE, span)[400:], rtol=1e-12)


def test_an_ema_starts_from_the_first_price_and_an_smma_from_the_mean():
    assert_allclose(stream(moving_average("ema", 3), [8, 4, 2, 8]), [nan, nan, 4, 6])
    assert_allclose(stream(moving_average("smma", 3), [8, 4, 3, 8]), [nan, nan, 5, 6])


@pytest.mark.parametrize("method", get_args(AverageMethod))
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(prices=st.lists(st.floats(0.5, 200), min_size=1, max_size=30), period=st.integers(1, 9))
def test_an_average_passes_over_nan_and_stays_between_its_prices(method, prices, period):
    values = stream(moving_average(method, period), [nan, nan, *prices])
    assert np.isnan(values[: period + 1]).all()
    warm = values[period + 1 :]
    assert ((min(prices) - 1e-9 <= warm) & (warm <= max(prices) + 1e-9)).all()


@pytest.mark.parametrize("method", ["sma", "lwma"])
def test_a_huge_price_leaves_no_trace_after_it_has_left_the_window(method):
    assert stream(moving_average(method, 4), [1e15, *[1.25] * 8])[-1] == 1.25


def test_a_shift_gives_earlier_values_and_never_later_ones():
    assert_allclose(stream(Shift(2), [1, 2, 3, 4]), [nan, nan, 1, 2])
    assert_allclose(stream(Shift(0), [1, 2]), [1, 2])
    with pytest.raises(WizardError, match="future"):
        Shift(-1)


def test_atr_equals_ta_lib_from_the_first_value():
    assert_allclose(stream(Atr(14), HIGH, LOW, CLOSE), talib.ATR(HIGH, LOW, CLOSE, 14), rtol=1e-11)


@pytest.mark.parametrize(("step", "maximum"), [(0.02, 0.2), (0.05, 0.12)])
def test_sar_equals_ta_lib_after_its_first_turns(step, maximum):
    assert_allclose(stream(Sar(step, maximum), HIGH, LOW)[100:], talib.SAR(HIGH, LOW, step, maximum)[100:])


def test_sar_starts_short_and_turns_on_a_break_but_not_on_a_touch():
    assert_allclose(stream(Sar(), [10, 9, 10, 10.5], [9, 7, 8, 9]), [nan, 10, 10, 7])


@pytest.mark.parametrize(
    ("kind", "price"),
    {"close": 5, "open": 3, "high": 12, "low": 1, "median": 6.5, "typical": 6, "weighted": 5.75}.items(),
)
def test_applied_prices(kind, price):
    assert applied_price(kind, SimpleNamespace(open=3, high=12, low=1, close=5)) == price

from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

import btwizard as bw
from tests.market.samples import as_yahoo, days, load, save

SOUND = days(300, "2021-01-04", level=1.2)


def changed(row, **prices):
    bars = SOUND.copy()
    bars.loc[bars.index[row], list(prices)] = list(prices.values())
    return bars


def reversed_dates(bars):
    return bars[::-1].set_axis(bars.index)


@pytest.mark.parametrize(
    ("bars", "cause"),
    [
        (changed(-1, close=1.0), "line 301: the last close, 1, has lost digits"),
        (changed(-1, close=1.0)[["close"]], "line 301: the last close, 1, has lost digits"),
        (changed(100, high=1.52345), r"line 102: the price 1\.52345 is a spike"),
        (changed(100, low=0.92345), r"line 102: the price 0\.92345 is a spike"),
        (changed(100, close=1.42345), r"line 102: the price 1\.42345 is a spike"),
        (changed(100, close=1.42345)[["close"]], r"line 102: the price 1\.42345 is a spike"),
        (changed(100, high=1.52345, close=1.52345), r"line 102: the price 1\.52345 is a spike"),
        (changed(-1, close=1.72345)[["close"]], r"line 301: the price 1\.72345 is a spike"),
        (changed(slice(100, 102), close=1.62345)[["close"]], r"line 102: the price 1\.62345 is a spike"),
        (pd.concat([SOUND[:50], SOUND[50:].round(2)]), "line 52: from here the prices are rounded"),
        (SOUND.round(2), r"rounded to 0\.01, which is 100 pips"),
        (reversed_dates(SOUND[:20]), "the open is the next row's close"),
    ],
)
def test_damage_is_refused_with_its_cause(tmp_path, bars, cause):
    path = save(tmp_path, bars.to_csv())
    with pytest.raises(bw.WizardError, match=cause):
        load(path)
    assert len(load(path, check_prices=False)) == len(bars)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [(lambda closes: closes[:60].round(3), "which is 10 pips"), (reversed_dates, "from last to first")],
)
def test_the_fixings_show_up_real_closes_that_are_rounded_or_reversed(damage, cause):
    with pytest.raises(bw.WizardError, match=cause):
        load(damage(load("ecb").to_frame().loc["2014":"2016", ["close"]]))


@pytest.mark.parametrize(
    ("low", "after"), [(0.71, 0.85), (0.92, 0.985)], ids=["a peg that breaks", "a flash crash"]
)
def test_a_real_shock_is_kept(low, after):
    bars, level = SOUND.copy(), SOUND["open"].iloc[100]
    bars.iloc[101:] *= after
    bars.iloc[100] = [level, level, level * low, level * after]
    assert load(bars).low[100] == pytest.approx(level * low, abs=1e-5)


@given(st.integers(0, 10**6), st.integers(3, 80), st.sampled_from([4, 5]), st.booleans())
def test_sound_prices_are_never_taken_for_damaged(seed, count, decimals, closes_alone):
    bars = days(count, seed=seed).round(decimals)
    assert len(load(bars[["close"]] if closes_alone else bars)) == count


def test_round_prices_that_are_made_up_are_taken():
    assert len(load(pd.Series(1.1 + 0.01 * (np.arange(200) % 3), pd.bdate_range("2015", periods=200)))) == 200


def test_a_gap_of_months_is_in_the_summary():
    result = bw.backtest(signals="ma", data=SOUND.drop(SOUND.loc["2021-05":"2021-08"].index), doubts=False)
    assert "no bars between 2021-04-30 and 2021-09-01" in " ".join(str(result).split())
    assert "gap" not in str(bw.backtest(signals="ma", data=SOUND, doubts=False))


@pytest.mark.parametrize("timeframe", ["D1", "W1"])
def test_yahoos_bars_give_the_same_backtest_once_converted(cli, tmp_path, timeframe):
    bars = as_yahoo(SOUND)
    # Yahoo's ranges miss the last of each day.
    missed = 0.2 * (bars["high"] - bars["low"])
    bars = bars.assign(
        high=np.maximum(bars["high"] - missed, bars["open"]),
        low=np.minimum(bars["low"] + missed, bars["open"]),
    )
    original, converted = save(tmp_path, bars.to_csv()), tmp_path / "converted.csv"
    cli("data", "convert", original, "--timeframe", timeframe, "--out", converted)
    table = {"orders": {"price_level": -20}, "read": {"timeframe": timeframe}}
    first = bw.backtest(table, signals="ma", data=original, doubts=False)
    assert first.statistics.slippage_paid > 0
    for data in (converted, first.bars.to_frame()):
        assert bw.backtest(table, signals="ma", data=data, doubts=False).trade_rows == first.trade_rows


def test_a_real_file_that_stops_inside_its_last_close_is_refused(tmp_path):
    text = (
        load("ecb", until=date(2023, 2, 24))
        .to_frame()[["close"]][-60:]
        .add(0.00001)
        .to_csv(float_format="%.5f")
    )
    with pytest.raises(bw.WizardError, match=r"1\.05, has lost digits"):
        load(save(tmp_path, text[:-4]))
    assert len(load(save(tmp_path, text[:-1]))) == 60

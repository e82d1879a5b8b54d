"""Made-up prices, and ways to save them."""

from datetime import datetime

import numpy as np
import pandas as pd

from btwizard.market.instrument import find_instrument
from btwizard.market.loading import load_bars
from btwizard.market.source import ReadOptions

FIELDS = ["open", "high", "low", "close"]


def walk(index, seed=0, step=0.001, level=1.1):
    """Sound bars: each opens where the last one closed, and passes through 24 prices."""
    path = level + np.random.default_rng(seed).normal(0, step, 24 * len(index) + 1).cumsum()
    inside = np.lib.stride_tricks.sliding_window_view(path.round(5), 25)[::24]
    prices = [inside[:, 0], inside.max(axis=1), inside.min(axis=1), inside[:, -1]]
    return pd.DataFrame(dict(zip(FIELDS, prices, strict=True)), pd.DatetimeIndex(index, name="time"))


def days(count=40, start="2023-01-02", **kind):
    return walk(pd.bdate_range(start, periods=count), **kind)


def hours(start="2023-01-08 22:00", end="2023-01-27 21:00", **kind):
    """Hourly bars stamped in UTC, while the market is open: from 17:00 on Sunday in New York to Friday's."""
    index = pd.date_range(start, end, freq="h")
    return walk(index[new_york_days(index).day_of_week < 5], **{"step": 0.0002, **kind})


def new_york_days(utc_index):
    local = utc_index.tz_localize("UTC").tz_convert("America/New_York").tz_localize(None)
    return (local + pd.Timedelta(hours=7)).normalize()


def grouped(bars, keys):
    return bars.groupby(keys).agg({"open": "first", "high": "max", "low": "min", "close": "last"})


def as_yahoo(bars):
    return bars.assign(close=bars.open)


def load(data, symbol="EURUSD", until=None, **options):
    return load_bars(data, find_instrument(symbol), ReadOptions.parse(options), until=until)


def save(folder, text, name="prices.csv", encoding="utf-8"):
    path = folder / name
    path.write_bytes(text.encode(encoding))
    return path


def lines(bars, row, header=None):
    """A line a bar, by a template with the fields t, o, h, l and c."""
    rows = [row.format(t=t, o=o, h=h, l=low, c=c) for t, o, h, low, c in bars[FIELDS].itertuples()]
    return "\n".join([header, *rows] if header else rows) + "\n"


def same(bars, expected):
    assert bars.time.tolist() == expected.index.to_pydatetime().tolist()
    np.testing.assert_array_equal(bars.to_frame()[FIELDS], expected[FIELDS])


def utc(text):
    return np.datetime64(datetime.fromisoformat(text), "s")

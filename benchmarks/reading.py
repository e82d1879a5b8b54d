"""A million minute bars: loading and resampling them, against pandas reading the file when told its form."""

import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.timing import print_table, side_by_side
from btwizard.market.instrument import find_instrument
from btwizard.market.loading import load_bars
from btwizard.market.source import ReadOptions

BARS = 1_000_000


class Form(NamedTuple):
    stamp: str
    separator: str = ","
    header: bool = True
    decimal: str = "."


FORMS = {
    "ISO stamps": Form("%Y-%m-%d %H:%M:%S"),
    "HistData": Form("%Y%m%d %H%M%S", ";", header=False),
    "MetaTrader 5, date and time apart": Form("%Y.%m.%d\t%H:%M:%S", "\t"),
    "Day first, decimal commas": Form("%d.%m.%Y %H:%M", ";", decimal=","),
}


def minute_bars() -> pd.DataFrame:
    minutes = pd.date_range("2019-01-07", periods=BARS * 3 // 2, freq="min")
    steps = np.random.default_rng(0).normal(0, 2e-5, 4 * BARS)
    path = (1.14 + steps.cumsum()).round(5).reshape(BARS, 4)
    prices = {"open": path[:, 0], "high": path.max(axis=1), "low": path.min(axis=1), "close": path[:, 3]}
    return pd.DataFrame({"time": minutes[minutes.day_of_week < 5][:BARS], **prices, "volume": 1})


def write(bars: pd.DataFrame, form: Form, path: Path) -> None:
    date_form, time_form = form.stamp[: form.stamp.index("%H") - 1], form.stamp[form.stamp.index("%H") :]
    days, day_rows = np.unique(bars.time.dt.normalize(), return_inverse=True)
    dates = pd.DatetimeIndex(days).strftime(date_form).to_numpy(object)[day_rows]
    clock = pd.date_range("2019-01-07", periods=1440, freq="min").strftime(time_form).to_numpy(object)
    times = clock[bars.time.dt.hour * 60 + bars.time.dt.minute]
    stamps = {"date": dates, "time": times} if form.separator in form.stamp else {"time": dates + " " + times}
    table = pd.concat([pd.DataFrame(stamps), bars.drop(columns="time")], axis=1)
    table.to_csv(path, sep=form.separator, decimal=form.decimal, header=form.header, index=False)


def read_with_pandas(path: Path, form: Form) -> pd.Series:
    table = pd.read_csv(path, sep=form.separator, decimal=form.decimal, header=0 if form.header else None)
    stamps = table.iloc[:, 0]
    if form.separator in form.stamp:
        stamps = stamps + " " + table.iloc[:, 1]
    return pd.to_datetime(stamps, format=form.stamp.replace("\t", " "))


def main() -> None:
    bars, rows = minute_bars(), []
    instrument, options = find_instrument("EURUSD"), ReadOptions(timeframe="H1", tz="NY+7")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "minutes.csv"
        for name, form in FORMS.items():
            write(bars, form, path)
            ours = partial(load_bars, path, instrument, options)
            assert len(ours()) == -(-BARS // 60)
            times = side_by_side({"pandas": partial(read_with_pandas, path, form), "ours": ours})
            ratio = times["ours"] / times["pandas"]
            rows.append([name, f"{times['pandas']:.2f}", f"{times['ours']:.2f}", f"{ratio:.2f}"])
    print_table(["Form", "pandas reads (s)", "btwizard reads, checks, resamples (s)", "Ratio"], rows)


if __name__ == "__main__":
    main()

"""The real yfinance, against a fake session."""

import subprocess
import sys
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from btwizard.data.yahoo import ticker_of
from btwizard.data.yahoo_cache import YahooRows
from btwizard.errors import WizardError
from btwizard.market.instrument import find_instrument
from tests.data.fake_yahoo import TRUE_DAYS, TRUE_HOURS, install
from tests.market.samples import load, same

OTHER_PROCESS = """
import os, sys, time, pandas, pathlib, pytest
from tests.data.fake_yahoo import install
from tests.market.samples import load

folder, act = pathlib.Path(sys.argv[1]), sys.argv[2]
fake = install(pytest.MonkeyPatch(), folder)
fake.now = pandas.Timestamp("2023-06-21 10:30", tz="UTC")
if act == "die":
    os.fsync = lambda file: (os.ftruncate(file, 100), os._exit(9))
else:
    fake.on_prices = lambda: (print("downloading", flush=True), time.sleep(0.7))
load("yahoo")
"""


@pytest.fixture
def yahoo(monkeypatch, tmp_path):
    return install(monkeypatch, tmp_path)


def cached(folder):
    return (folder / "yahoo/EURUSD=X_1d.v1.json").read_bytes()


def start_other_process(folder, act):
    command = [sys.executable, "-c", OTHER_PROCESS, str(folder), act]
    return subprocess.Popen(command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE, text=True)


def test_a_download_is_repaired_and_todays_bar_lends_its_open_and_goes(yahoo):
    bars = load("yahoo")
    same(bars, TRUE_DAYS[:"2023-06-13"])
    assert bars.source == "Yahoo Finance EURUSD=X"


def test_hourly_bars_are_in_utc_without_the_running_hour(yahoo):
    same(load("yahoo", timeframe="H1"), TRUE_HOURS[:"2023-06-14 09:00"])


def test_only_missing_dates_are_fetched(yahoo):
    load("yahoo")
    load("yahoo")
    yahoo.now += pd.Timedelta(days=7)
    load("yahoo", until=date(2023, 6, 13))
    assert len(yahoo.starts) == 1
    same(load("yahoo"), TRUE_DAYS[:"2023-06-20"])
    assert yahoo.starts[1:] == [pd.Timestamp("2023-06-13", tz="Europe/London")]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("limit", "rate limit"),
        ("offline", "can't be reached or is down"),
        ("page", "can't be reached or is down"),
        ("error", "is down, and says: Internal error"),
        ("empty", "sent no prices"),
    ],
)
class TestPassingFaults:
    def test_each_has_its_message_after_bounded_tries(self, yahoo, fault, message):
        yahoo.fault = fault
        with pytest.raises(WizardError, match=message):
            load("yahoo")
        assert yahoo.pauses == [1, 2, 4]

    def test_one_that_passes_is_outlasted(self, yahoo, fault, message):
        yahoo.fault, yahoo.mends_after = fault, 2
        same(load("yahoo"), TRUE_DAYS[:"2023-06-13"])

    def test_the_cache_is_unharmed_and_its_dates_still_work(
        self, yahoo, tmp_path, cli, capsys, fault, message
    ):
        load("yahoo")
        before, yahoo.fault = cached(tmp_path), fault
        yahoo.now += pd.Timedelta(days=7)
        same(load("yahoo"), TRUE_DAYS[:"2023-06-13"])
        assert "cached on 2023-06-14" in capsys.readouterr().err
        with pytest.raises(WizardError, match=f"{message}.*dates before 2023-06-14"):
            load("yahoo", until=date(2023, 6, 16))
        assert cli("data", "fetch").code == 2
        assert cached(tmp_path) == before


def test_an_unknown_symbol_is_not_tried_again(yahoo):
    with pytest.raises(WizardError, match="doesn't know the symbol XAUUSD"):
        load("yahoo", "XAUUSD")
    assert yahoo.pauses == []


def test_dates_beyond_reach_are_refused_before_any_request(yahoo, cli):
    assert "reach back 730 days" in cli("data", "fetch", "--timeframe", "H1", "--from", "2020-01-01").err
    assert "minute bars" in cli("data", "fetch", "--timeframe", "M5").err
    assert yahoo.starts == []
    assert "runs from 2023-02-01" in cli("data", "fetch", "--to", "1990-01-01").err


def test_the_dollar_is_left_out_of_a_ticker_as_its_base():
    assert [ticker_of(find_instrument(symbol)) for symbol in ("USDJPY", "GBPUSD")] == ["JPY=X", "GBPUSD=X"]


def test_fetch_reports_and_writes_the_repaired_bars(yahoo, cli, tmp_path):
    outcome = cli("data", "fetch", "--symbol", "EURUSD", "--out", tmp_path / "out.csv")
    assert "took the close from the next open" in outcome.out
    same(load(tmp_path / "out.csv"), TRUE_DAYS[:"2023-06-13"])


def test_a_download_killed_in_mid_write_leaves_the_cache_whole_and_unlocked(yahoo, tmp_path):
    load("yahoo")
    before = cached(tmp_path)
    with start_other_process(tmp_path, "die") as other:
        assert other.wait() == 9
    assert cached(tmp_path) == before
    yahoo.now += pd.Timedelta(days=7)
    same(load("yahoo"), TRUE_DAYS[:"2023-06-20"])


def test_a_second_download_waits_for_the_first_and_uses_it(yahoo, tmp_path):
    yahoo.now += pd.Timedelta(days=7)
    with start_other_process(tmp_path, "dawdle") as other:
        assert other.stdout.readline() == "downloading\n"
        same(load("yahoo"), TRUE_DAYS[:"2023-06-20"])
    assert (other.returncode, yahoo.starts) == (0, [])


def test_a_cache_damaged_from_outside_is_fetched_anew(yahoo, tmp_path):
    load("yahoo")
    (tmp_path / "yahoo/EURUSD=X_1d.v1.json").write_bytes(cached(tmp_path)[:200])
    same(load("yahoo"), TRUE_DAYS[:"2023-06-13"])


def test_a_cache_of_the_first_version_opens(yahoo, tmp_path):
    (tmp_path / "yahoo").mkdir()
    (tmp_path / "yahoo/EURUSD=X_1d.v1.json").write_text(
        '{"version": 1, "zone": "Europe/London", "fetched": "2023-01-04T09:00:00",'
        ' "time": [1672617600, 1672704000, 1672790400], "values": [[1.07, 1.06, 1.05], [1.08, 1.07, null],'
        " [1.05, 1.04, null], [1.07, 1.06, null], [0, 0, 0]]}"
    )
    assert load("yahoo", until=date(2023, 1, 3)).close.tolist() == [1.06, 1.05]


def test_with_no_cache_folder_a_run_goes_on_and_a_fetch_says_why_not(yahoo, tmp_path, cli, capsys):
    (tmp_path / "yahoo").write_text("in the way")
    same(load("yahoo"), TRUE_DAYS[:"2023-06-13"])
    assert "the download is not kept" in capsys.readouterr().err
    outcome = cli("data", "fetch")
    assert outcome.code == 2
    assert "BTWIZARD_CACHE_DIR" in outcome.err


@pytest.mark.parametrize("timeframe", ["D1", "H1"])
def test_a_split_rescales_the_whole_cache(yahoo, timeframe):
    before = load("yahoo", timeframe=timeframe, check_prices=False)
    yahoo.now, yahoo.scale = yahoo.now + pd.Timedelta(days=7), 0.5
    after = load("yahoo", timeframe=timeframe, check_prices=False)
    assert after.close[: len(before)] == pytest.approx(before.close / 2, abs=1e-5)
    assert len(after) > len(before)


def test_a_split_rescales_the_hours_that_yahoo_no_longer_has():
    def rows(first, *opens):
        time = np.arange(first, first + len(opens)).astype("datetime64[h]").astype("datetime64[s]")
        return YahooRows(time, np.array([opens] * 5, float), "UTC", time[-1])

    assert rows(0, 100, 102, 104).updated(rows(2, 26, 27)).values[0].tolist() == [25, 25.5, 26, 27]

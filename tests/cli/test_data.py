import json

import pandas as pd
import pytest

from tests.market.samples import as_yahoo, days, hours, load, same, save


def test_convert_prints_the_bars_as_the_engines_see_them(cli, tmp_path):
    path = save(tmp_path, as_yahoo(days())[::-1].to_csv(sep=";", decimal=","))
    outcome = cli("data", "convert", path, "--symbol", "EURUSD")
    assert outcome.out == days()[:-1].to_csv(float_format="%.5f", lineterminator="\n")
    assert "took the close from the next open" in outcome.err


def test_convert_takes_a_zone_a_time_frame_and_a_period(cli, tmp_path):
    path, out = save(tmp_path, hours().to_csv()), tmp_path / "daily.csv"
    period = "--from", "2023.01.10", "--to", "2023-01-12"
    assert cli("data", "convert", path, "--tz", "UTC", "--timeframe", "D1", *period, "--out", out).code == 0
    same(load(out), load(hours(), tz="UTC", timeframe="D1").to_frame()[1:4])


def test_inspect_tells_how_a_file_was_read_what_was_mended_and_the_gaps(cli, tmp_path):
    bars = days().drop(pd.bdate_range("2023-01-13", "2023-01-17")).rename(columns={"close": "Last"})
    bars.loc["2023-02-01"] = None
    path = save(tmp_path, bars.to_csv())
    facts = json.loads(cli("data", "inspect", path, "--json").out)
    assert (facts["bars"], facts["first"], facts["last"]) == (36, "2023-01-02", "2023-02-24")
    assert [tuple(gap.values()) for gap in facts["gaps"]] == [
        ("2023-01-12", "2023-01-18", 3),
        ("2023-01-31", "2023-02-02", 1),
    ]
    text = cli("data", "inspect", path).out
    for expected in ("close = 'Last'", "Dropped 1 row with a missing price", "3 missing between 2023-01-12"):
        assert expected in text


@pytest.mark.parametrize("zone", [(), ("--tz", "UTC")])
def test_missing_hours_are_gaps_and_weekends_are_not(cli, tmp_path, zone):
    lost = [
        *pd.date_range("2023-01-11 05:00", periods=3, freq="h"),
        *pd.date_range("2023-01-17 21:00", periods=4, freq="h"),
    ]
    gaps = json.loads(
        cli("data", "inspect", save(tmp_path, hours().drop(lost).to_csv()), "--json", *zone).out
    )["gaps"]
    assert [(gap["after"], gap["missing"]) for gap in gaps] == [
        ("2023-01-17T20:00:00", 4),
        ("2023-01-11T04:00:00", 3),
    ]


def test_an_instrument_can_be_defined_with_set(cli, tmp_path):
    table = [f"--set=instrument.{pair}" for pair in ("quote=USD", "digits=2", "spread=1")]
    outcome = cli(
        "data", "convert", save(tmp_path, "date,close\n2023-01-03,125.07\n"), "--symbol", "ACME", *table
    )
    assert outcome.out.splitlines()[1] == "2023-01-03,125.07,125.07,125.07,125.07"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("--out", "prices.csv"), "this run reads it"),
        (("--from", "2030-01-01"), "no bars in that period"),
        (("--date-order", "xyz"), "read.date_order"),
        (("--set", "orders.stop_level=3"), "read.KEY=VALUE"),
    ],
)
def test_a_mistake_gets_one_message_and_loses_nothing(cli, tmp_path, monkeypatch, words, cause):
    monkeypatch.chdir(tmp_path)
    path = save(tmp_path, days().to_csv())
    outcome = cli("data", "convert", path.name, *words)
    assert (outcome.code, outcome.out) == (2, "")
    assert cause in outcome.err
    same(load(path), days())

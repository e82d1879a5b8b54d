import json
import shutil
from pathlib import Path

import pytest

import btwizard as bw

DAY = ["--to", "2023-03-06"]


@pytest.fixture
def strategy(tmp_path):
    """It votes 60 for buying on 2023-03-06, when the ECB fixed EURUSD at 1.0646."""
    (tmp_path / "votes.csv").write_text("time,long,short\n2023-03-06,60,0\n")
    path = tmp_path / "daily.toml"
    path.write_text('[signals.file]\npath = "votes.csv"\n[orders]\nprice_level = 20\n[account]\nspread = 1\n')
    return path


def test_it_prints_the_order_and_keeps_its_state_beside_the_strategy(cli, strategy):
    first, second = cli("next", strategy, *DAY), cli("next", strategy, *DAY)
    assert (
        "PLACE   buy limit 0.1 lots at 1.06270, stop loss 1.05770, take profit 1.06770, for 4 bars"
        in first.out
    )
    assert "daily-EURUSD.state" in first.err
    assert strategy.with_name("daily-EURUSD.state").exists()
    assert second == (0, first.out, "")


def test_a_market_orders_levels_are_also_given_from_its_fill(cli, strategy):
    printed = cli("next", strategy, *DAY, "--set", "orders.price_level=0", "--set", "orders.take_level=0").out
    assert "at market (last 1.06470), stop loss 1.05970 (50.0 pips from the fill), no take profit" in printed


@pytest.mark.parametrize(
    ("real", "line"),
    [
        (["--position", "short:lots=0.2,entry=1.07"], "CLOSE   short 0.2 lots from 1.07000, at market"),
        (["--pending", "sell_limit:lots=0.2,price=1.07"], "CANCEL  sell limit 0.2 lots at 1.07000: the vote"),
        (["--position", "long:lots=1,entry=1.06,stop=1.05"], "Nothing to do"),
        (["--position", "long:lots=1,entry=1.06"], "to stop loss 1.05500, no take profit: it has no stop"),
        (
            ["--position", "long:lots=1,entry=1.06", "--set", "trailing.kind=fixed_pips"],
            "to stop loss 1.06160",
        ),
    ],
)
def test_it_answers_for_the_real_account(cli, strategy, real, line):
    assert line in cli("next", strategy, *DAY, *real).out


def test_json_holds_the_vote_its_parts_and_the_orders(cli, strategy, tmp_path):
    advice = json.loads(
        cli("next", strategy, *DAY, "--state", tmp_path / "s", "--balance", 500, "--json").out
    )
    assert (advice["time"], advice["vote"], advice["balance"], advice["position"]) == (
        "2023-03-06",
        60,
        500,
        None,
    )
    assert advice["signals"] == [
        {"name": "file", "long": 60, "short": 0, "weight": 1, "share": 60, "veto": False}
    ]
    assert [(order["action"], order["type"], order["price"]) for order in advice["orders"]] == [
        ("place", "limit", 1.0627)
    ]


def test_the_strategy_file_is_never_overwritten_as_a_state(cli, strategy):
    before = strategy.read_text()
    assert cli("next", strategy, *DAY, "--state", strategy).code == 2
    assert strategy.read_text() == before


def test_the_stored_version_1_state_still_goes_on(cli, tmp_path):
    """It was saved on 2023-03-06, with an order to buy at 1.06274 for 4 bars and a balance of 12,345."""
    state = shutil.copy(Path(__file__).parents[1] / "engines/paper/samples" / "daily_v1.state", tmp_path)
    words = "--state", state, "--to", "2023-03-07", "--set", "fills.between_closes=jump", "--json"
    advice = json.loads(cli("next", "--signal", "rsi", *words).out)
    assert (advice["balance"], advice["pending"]["price"], advice["pending"]["bars_left"]) == (
        12_345,
        1.06274,
        3,
    )


def test_forgetting_the_data_is_answered_with_the_states_own_source(cli, strategy, tmp_path):
    prices = tmp_path / "broker.csv"
    prices.write_text("time,close\n2023-03-01,1.067\n2023-03-02,1.06\n2023-03-03,1.063\n2023-03-06,1.068\n")
    assert cli("next", strategy, *DAY, "--data", prices).code == 0
    refusal = " ".join(cli("next", strategy, *DAY).err.split())
    assert "other prices: the bar of 2023-03-03" in refusal
    assert "broker.csv" in refusal.partition("Give the same data")[2]


def test_an_unknown_key_of_a_position_is_answered_with_the_known_ones(cli, strategy):
    refusal = cli("next", strategy, *DAY, "--position", "long:lots=0.1,entry=1.07,sl=1.06").err
    assert "'position.sl'. Choose from: entry, lots, side, stop, take." in refusal


def test_a_winners_test_dates_are_not_those_of_next(cli, tmp_path):
    winner, period = tmp_path / "winner.toml", ["--from", "2020", "--to", "2021"]
    cli("optimize", "--signal", "ma", *period, "--range", "orders.threshold_open=10,20", "--best", winner)
    advice = json.loads(cli("next", winner, "--json").out)
    assert (advice["time"], advice["balance"]) == (
        bw.load_bars("ecb", bw.find_instrument("EURUSD")).labels()[-1],
        10_000,
    )

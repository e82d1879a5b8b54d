import io
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import btwizard as bw
from btwizard.assembly import load_strategy, ready_made
from btwizard.plugins import registered
from btwizard.signal.shorthand import parse_signal

ROOT = Path(__file__).parents[2]
QUICK = ("--signal", "ma", "--from", "2022-01-01", "--to", "2022-12-31")


def run_json(cli, *words):
    outcome = cli("run", *words, "--json")
    assert outcome.code == 0, outcome.err
    return json.loads(outcome.out, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))


def test_the_script_trades_the_ready_made_mlp_on_real_eurusd_and_prints_the_same_twice(cli, tmp_path):
    script = subprocess.run(
        [sys.executable, ROOT / "run_backtest.py"], capture_output=True, text=True, cwd=tmp_path
    )
    assert (script.stderr, script.stdout) == ("", cli("run").out)
    assert all(
        word in script.stdout
        for word in ("mlp: EURUSD D1", "Net profit", "Spread paid", "European Central Bank")
    )
    result = run_json(cli)
    assert result["settings"]["orders"]["price_level"] != 0
    assert result["stats"]["trades"] > 100


def test_the_ready_made_strategy_trades_a_brokers_yen_bars(cli, market_dir):
    words = (
        "--symbol",
        "USDJPY",
        "--data",
        market_dir / "bars/USDJPY_D1.csv",
        "--from",
        "2023-01-01",
        "--to",
        "2023-12-31",
    )
    result = run_json(cli, *words)
    assert result == run_json(cli, *words)
    assert {trade[key][:4] for trade in result["trades"] for key in ("entry_time", "exit_time")} == {"2023"}
    assert len(set(result["path"]["net_profit_by_seed"])) > 1


def test_help_imports_no_heavy_library():
    code = (
        "import sys; from btwizard.cli.app import main; main(['--help']); main(['run', '--help']);"
        "sys.exit(' '.join({'jax', 'numba', 'backtrader', 'pandas'} & sys.modules.keys()) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "--signal" in done.stdout


def test_json_and_the_trades_file_agree_with_the_statistics(cli, tmp_path):
    result = run_json(cli, *QUICK, "--trades", tmp_path / "trades.csv")
    trades = pd.read_csv(tmp_path / "trades.csv")
    assert ",".join(trades).startswith(
        "side,lots,entry_time,entry_price,exit_time,exit_price,profit,exit_reason"
    )
    assert trades["profit"].tolist() == [trade["profit"] for trade in result["trades"]]
    assert trades["profit"].sum() == pytest.approx(result["stats"]["net_profit"])
    assert (result["data"]["from"], result["data"]["to"]) == ("2022-01-03", "2022-12-30")


def test_the_settings_in_json_repeat_the_run(cli):
    import btwizard

    result = run_json(cli, *QUICK, "--set", "trailing.kind=atr", "--symbol", "gbp/jpy")
    assert btwizard.backtest(result["settings"]).stats == result["stats"]


def test_a_run_with_no_trades_says_why_and_leaves_figures_undefined(cli):
    words = (*QUICK, "--set", "signals.ma.weight=0.05")
    assert "No order was placed. The strongest vote was" in cli("run", *words).out
    assert run_json(cli, *words)["stats"]["sharpe"] is None


def test_scores_has_a_row_for_each_bar_of_the_period(cli):
    table = pd.read_csv(
        io.StringIO(cli("scores", *QUICK, "--signal", "ma:period=30,weight=0.5,invert=true").out)
    )
    assert list(table) == ["time", "vote", "ma_long", "ma_short", "ma2_long", "ma2_short"]
    assert (table["time"].iloc[0], table["time"].iloc[-1]) == ("2022-01-03", "2022-12-30")
    expected = (table["ma_long"] - table["ma_short"] - 0.5 * (table["ma2_long"] - table["ma2_short"])) / 2
    assert table["vote"].tolist() == expected.tolist()


def test_a_signal_named_like_a_formula_stays_text_in_csv(cli, tmp_path):
    (tmp_path / "odd.toml").write_text('[signals."=1+1"]\nkind = "ma"\n')
    assert cli("scores", tmp_path / "odd.toml", "--to", "1999").out.startswith("time,vote,'=1+1_long,")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--set", "orders.stop_levl=5"], "Unknown setting 'orders.stop_levl'. Did you mean 'stop_level'?"),
        (["--set", "stop_level=5"], "Did you mean 'orders.stop_level'?"),
        (["--set", "signals.mb.period=5"], "Unknown signal name 'mb'"),
        (["--set", "money.lot=5"], "Did you mean 'lots'?"),
        (
            ["--set", "orders.threshold_open=101"],
            "orders.threshold_open = 101: should be less than or equal to 100",
        ),
        (["--set", "money.lots=0,1"], "money.lots = '0,1'"),
        (["--set", "account.deposit=nan"], "account.deposit"),
        (["--set", "orders"], "--set takes KEY=VALUE"),
        (["--set", "orders=3"], "'orders' is a table"),
        (["--set", "orders.levels_from=ma"], "proposes no levels"),
        (["--signal", "mlb"], "Unknown signal 'mlb'. Did you mean 'mlp'?"),
        (["--signal", "rsi,period=3"], "--signal takes KIND"),
        (["--symbol", "EURUSB"], "Unknown symbol 'EURUSB'. Did you mean 'EURUSD'?"),
        (["--data", "missing.csv"], "No such file: missing.csv"),
        (["prices.csv"], "write --data prices.csv"),
        (["--report", "out.pdf"], ".html"),
        (["missing.toml"], "No such file: missing.toml"),
        (["mlp-eurusb"], "Did you mean 'mlp-eurusd'?"),
        (["--from", "2023-02-01", "--to", "2023-01-01"], "The period is empty"),
        (["--from", "2023-01-07", "--to", "2023-01-08"], "The period is empty"),
        (["--from", "2090-01-01"], "The period is empty"),
        (["--from", "01/02/2023"], "year first"),
        (["--from", "2023-02-30"], "day is out of range"),
        (["--to", "1999-01-08"], "Too few bars"),
        (["--from", "2023-01-09", "--to", "2023-01-09"], "Too few bars"),
        (["--trades", "no/such/folder.csv"], "does not exist"),
        (["--set", "wrapper=3"], "wrapper = 3"),
        (["--seed", "x"], "--seed"),
        (["--sybol", "EURUSD"], "--sybol"),
    ],
)
def test_a_mistake_gets_one_clear_message(cli, words, message):
    outcome = cli("run", *words, "--signal", "ma")
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err
    assert outcome.err.count("\n") == 1


def test_an_output_never_replaces_an_input(cli, tmp_path):
    prices = tmp_path / "prices.csv"
    prices.write_text(before := cli("data", "convert", "ecb", "--symbol", "EURUSD").out)
    assert "this run reads it" in cli("run", *QUICK, "--data", prices, "--trades", prices).err
    assert prices.read_text() == before


@pytest.mark.parametrize(
    ("text", "table"),
    [
        ("mlp", {"kind": "mlp"}),
        ("mlp:layers=[8,4],Weight=0.5", {"kind": "mlp", "layers": [8, 4], "weight": 0.5}),
        (r"C:\mine.py:Mine", {"kind": r"C:\mine.py:Mine"}),
        (r"C:\mine.py:Mine:on=true", {"kind": r"C:\mine.py:Mine", "on": True}),
        (r"file:path=C:\a,b.csv, weight=2", {"kind": "file", "path": r"C:\a,b.csv", "weight": 2}),
        (
            'x:series=[{name="a",lag_days=2}],n=1',
            {"kind": "x", "series": [{"name": "a", "lag_days": 2}], "n": 1},
        ),
    ],
)
def test_a_signal_option_is_a_kind_and_its_settings(text, table):
    assert parse_signal(text) == table


def test_signals_lists_every_plugin_and_shows_ones_settings(cli):
    listing = cli("signals").out
    assert all(name in listing for group in ("signals", "money", "trailing") for name in registered(group))
    assert all(words in cli("signals", "fixed_risk").out for words in ("percent", "<= 100", "0.5:3:0.5"))
    assert all(title in cli("signals", "sar").out for title in ("sar (signal)", "sar (trailing rule)"))


def test_each_learner_alone_and_all_three_are_ready_made_for_both_pairs():
    specs = [load_strategy(name) for name in ready_made() if not name.endswith("g10")]
    sets = [("mlp",), ("transformer",), ("finagent",), ("mlp", "transformer", "finagent")]
    found = {(spec.symbol, tuple(voter.kind for voter in spec.signals.voters)) for spec in specs}
    assert found == {(symbol, kinds) for symbol in ("EURUSD", "USDJPY") for kinds in sets}


OWN_RULES = """
import math
import btwizard as bw

class Thirds(bw.MoneyRule):
    class Settings(bw.Settings):
        times: int = bw.setting(1, "Thirds of a lot")

    def lots(self, entry):
        return self.settings.times / 3

class Counting(bw.MoneyRule):
    def start(self, instrument, period):
        self.entries = []

    def lots(self, entry):
        self.entries.append(entry)
        return 0.01 * len(self.entries)

class Broken(bw.TrailingRule):
    def levels(self, holding):
        return 1 / 0

class LongOnly(bw.WizardStrategy):
    def enter(self, entry):
        if entry.side > 0:
            super().enter(entry)
"""


def test_a_users_own_rules_and_wrapper_run_from_a_file(cli, tmp_path):
    (rules := tmp_path / "own.py").write_text(OWN_RULES)
    compiled = run_json(cli, *QUICK, "--set", f"money.kind={rules}:Thirds", "--set", "money.times=2")
    assert ({trade["lots"] for trade in compiled["trades"]}, bool(compiled["luck"]["shifted_p_value"])) == (
        {0.66},
        True,
    )
    stateful = run_json(cli, *QUICK, "--set", f"money.kind={rules}:Counting")
    assert [trade["lots"] for trade in stateful["trades"][:3]] == [0.01, 0.02, 0.03]
    assert {
        trade["side"] for trade in run_json(cli, *QUICK, "--set", f"wrapper={rules}:LongOnly")["trades"]
    } == {"long"}
    assert (
        "The rule Broken failed (own.py, line 22): ZeroDivisionError"
        in cli("run", *QUICK, "--set", f"trailing.kind={rules}:Broken").err
    )


def test_closes_are_bridged_unless_jumps_are_asked_for(cli):
    limit = [*QUICK, "--set", "orders.price_level=20"]
    assert "the path drawn between two closes. Over 5 path seeds" in " ".join(cli("run", *limit).out.split())
    assert "lost just the costs" in " ".join(
        cli("run", *limit, "--set", "fills.between_closes=jump").out.split()
    )


def test_a_veto_is_not_reported_as_a_weak_vote(cli):
    assert "vetoed every bar" in cli("run", *QUICK, "--signal", "itf:bad_days=[1,2,3,4,5]").out


def test_a_plugin_imports_the_files_beside_it(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "own_sizes.py").write_text("SIZE = 0.07")
    rule = "class Own(bw.MoneyRule):\n    def lots(self, entry):\n        return SIZE"
    (tmp_path / "rule.py").write_text(f"import btwizard as bw\nfrom own_sizes import SIZE\n{rule}")
    assert (
        run_json(cli, *QUICK, "--set", f"money.kind={tmp_path / 'rule.py'}:Own")["trades"][0]["lots"] == 0.07
    )


@pytest.mark.parametrize(("period", "engine"), [(("--from", "2023"), "backtrader"), ((), "compiled")])
def test_a_long_history_is_compiled_and_either_engine_prints_the_same(cli, period, engine):
    words = "run", "--signal", "rsi", "--to", "2023", "--set", "trailing.kind=atr", *period
    chosen, other = cli(*words).out, {"compiled": "backtrader", "backtrader": "compiled"}[engine]
    assert f"Engine           {engine}\n" in chosen
    assert cli(*words, "--engine", other.upper()).out == chosen.replace(f"  {engine}\n", f"  {other}\n")


def test_an_engine_that_is_unknown_or_cannot_serve_is_refused(cli):
    assert "Did you mean 'compiled'" in cli("run", "--engine", "compile").err
    words = "run", "--signal", "ma", "--from", "2023", "--set", f"wrapper={__name__}:OwnWrapper"
    assert "backtrader alone" in cli(*words, "--engine", "compiled").err


class OwnWrapper(bw.WizardStrategy):
    pass


class DividingByZero(bw.MoneyRule):
    def lots(self, entry):
        return 0.1 / entry.losses


@pytest.mark.parametrize("engine", ["compiled", "backtrader"])
def test_a_rule_that_divides_by_zero_fails_on_either_engine(engine):
    with pytest.raises(bw.WizardError, match="ZeroDivisionError"):
        bw.backtest(signals="ma", start="2023", settings={"money.kind": DividingByZero}, engine=engine)


SIZE = 0.1


class OfGlobalSize(bw.MoneyRule):
    def lots(self, entry):
        return SIZE


def test_a_compiled_rule_follows_a_global_that_has_changed(monkeypatch):
    for size in (0.2, 0.3, 0.2):
        monkeypatch.setitem(globals(), "SIZE", size)
        result = bw.backtest(
            signals="ma", start="2023", settings={"money.kind": OfGlobalSize}, engine="compiled"
        )
        assert set(result.trades["lots"]) == {size}


class SizedByAGlobal(OfGlobalSize):
    def observe(self, bar):
        globals()["SIZE"] = 0.1 + 0.1 * (bar.time.year % 2)
        return 0.0


class FlatInOddYears(bw.ExitRule):
    def observe(self, bar):
        self.is_odd = bar.time.year % 2 == 1
        return 0.0

    def deadline(self, time):
        return time if self.is_odd else None


def test_a_rule_that_keeps_more_than_its_reading_is_asked_bar_by_bar_on_a_long_history(monkeypatch):
    monkeypatch.setitem(globals(), "SIZE", 0.1)
    given = {"signals": "ma", "end": "2020", "doubts": False}
    sized = bw.backtest(settings={"money.kind": SizedByAGlobal}, **given).orders
    assert sized["lots"].tolist() == pytest.approx(0.1 + 0.1 * (sized["time"].dt.year % 2))
    timed = bw.backtest(settings={"exits.odd.kind": FlatInOddYears}, **given).orders
    assert set(timed["time"].dt.year) == set(range(2000, 2021, 2))

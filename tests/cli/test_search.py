import json

import pandas as pd
import pytest

from btwizard.metatrader.reading import read_set_file

PERIOD = ("--from", "2022", "--to", "2023")
AVERAGE = ("--signal", "ma", *PERIOD)
RANGES = ("--range", "orders.stop_level=40:120:40", "--range", "signals.ma.invert")
EXPERT = """Signal_ThresholdOpen=10||10||40||50||Y
Signal_ThresholdClose=10||10||1||100||N
Signal_PriceLevel=0.0
Signal_StopLevel=80.0||40.0||40.0||120.0||Y
Signal_TakeLevel=80.0
Signal_Expiration=4
Signal_MA_PeriodMA=12
Signal_MA_Shift=0
Signal_MA_Method=0||0||0||1||Y
Signal_MA_Applied=1
Signal_MA_Weight=1.0
"""


def printed(outcome):
    assert outcome.code == 0, outcome.err
    return json.loads(outcome.out, parse_constant=pytest.fail)


def test_optimize_prints_its_winner_and_writes_each_pass_and_a_strategy_that_runs(cli, tmp_path):
    out, best = tmp_path / "passes.csv", tmp_path / "best.toml"
    found = printed(cli("optimize", *AVERAGE, *RANGES, "--json", "--out", out, "--best", best))
    passes = pd.read_csv(out)
    assert found["passes"] == len(passes) == 6
    assert found["seconds"] > 0
    assert 0 <= found["deflated_sharpe"] <= 1
    assert 0 <= found["pbo"] <= 1
    assert list(passes) == ["orders.stop_level", "signals.ma.invert", *found["best"]["stats"], "criterion"]
    assert passes.iloc[passes["sharpe"].argmax(), :2].to_dict() == found["best"]["settings"]
    assert printed(cli("run", best, "--json"))["stats"] == found["best"]["stats"]


def test_the_summary_leads_with_the_verdict_and_shows_the_forward_test(cli):
    lines = cli("optimize", *AVERAGE, *RANGES, "--forward", "2023-07-01").out.splitlines()
    assert lines[0] == "ma: EURUSD D1, 2022-01-03 to 2023-06-30"
    assert lines[1].startswith("The best of 6 trials")
    assert any(line.startswith("Forward          2023-07-03 to 2023-12-29") for line in lines)


def test_with_no_range_the_thresholds_are_searched(cli):
    outcome = cli("optimize", *AVERAGE, "--json")
    assert list(printed(outcome)["best"]["settings"]) == ["orders.threshold_open", "orders.threshold_close"]
    assert "with no --range" in outcome.err


def test_a_set_files_marked_ranges_are_searched_and_its_winner_goes_back(cli, tmp_path):
    source, best = tmp_path / "expert.set", tmp_path / "best.set"
    source.write_text(EXPERT, "utf-16")
    found = printed(cli("optimize", source, *PERIOD, "--json", "--best", best))
    assert found["passes"] == 2 * 3 * 2
    assert read_set_file(best).ranges == read_set_file(source).ranges
    assert printed(cli("run", best, *PERIOD, "--json"))["stats"] == found["best"]["stats"]
    assert printed(cli("optimize", source, *PERIOD, "--json", "--set", "orders.stop_level=60"))["passes"] == 4


def test_a_criterion_comes_from_a_users_file(cli, tmp_path):
    (tmp_path / "mine.py").write_text("def busiest(stats):\n    return stats.trades\n")
    words = "--criterion", f"{tmp_path / 'mine.py'}:busiest", "--json", "--out", tmp_path / "passes.csv"
    found = printed(cli("optimize", *AVERAGE, *RANGES, *words))
    assert found["best"]["stats"]["trades"] == pd.read_csv(tmp_path / "passes.csv")["trades"].max()


def test_walkforward_gives_each_window_and_the_one_account(cli, tmp_path):
    words = "walkforward", *AVERAGE, *RANGES, "--train", "1y", "--test", "6m"
    found = printed(cli(*words, "--json", "--out", tmp_path / "windows.csv"))
    assert [window["test"]["from"] for window in found["windows"]] == ["2023-01-03", "2023-07-03"]
    assert pd.read_csv(tmp_path / "windows.csv")["out_net_profit"].sum() == pytest.approx(
        found["stats"]["net_profit"]
    )
    assert f"{found['stats']['net_profit']:+,.2f} USD" in cli(*words).out


def test_scout_ranks_symbols_and_seeds(cli):
    words = "scout", *AVERAGE, "--symbols", "EURUSD,USDJPY", "--symbols", "EURGBP", "--seeds", 2
    found = printed(cli(*words, "--json"))
    assert len({(candidate["symbol"], candidate["seed"]) for candidate in found["candidates"]}) == 6
    assert f"Best             {found['best']['symbol']} with seed" in cli(*words).out


@pytest.mark.parametrize(
    "words",
    [
        ("optimize", *RANGES, "--criterion", "USDJPY.py:mine", "--best", "USDJPY.py"),
        ("optimize", "--range", "data=other.csv,USDJPY.csv", "--out", "USDJPY.csv"),
        ("scout", "--data", "{symbol}.csv", "--out", "USDJPY.csv"),
    ],
)
def test_no_output_replaces_a_file_that_the_search_reads(cli, tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    (tmp_path / words[-1]).write_text("mine")
    assert "this run reads it" in cli(*words, *AVERAGE).err
    assert (tmp_path / words[-1]).read_text() == "mine"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("--range", "orders.stop_level=10:50"), "START:STOP:STEP"),
        (("--range", "orders.stop_level=10:10:100"), "START:STOP:STEP"),
        (("--report", "out.pdf"), "end its name in .html"),
        (("--range", "orders.stop_level="), "needs values"),
        (("--range", "orders.stop_level", "--range", "Orders.Stop_Level"), "two ranges"),
        (("--range", "orders.stop_level=1:1e6:1", "--range", "orders.take_level=1:1e6:1"), "--method tpe"),
        ((*RANGES, "--out", "no/such/folder.csv"), "does not exist"),
        ((*RANGES, "--criterion", "absent.py:mine"), "No such file: absent.py"),
        ((*RANGES, "--criterion", "mine.py"), "as in mine.py:my_criterion"),
        (
            ("--range", "orders.threshold_open=10:20:2.5", "--best", "best.set"),
            "can't hold orders.threshold_open = 12.5",
        ),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(cli, tmp_path, monkeypatch, words, cause):
    monkeypatch.chdir(tmp_path)
    code, out, err = cli("optimize", *AVERAGE, *words)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert cause in err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("marked", ["40.0||400.0||120.0", "40.0||400.0||40.0"])
def test_a_marked_step_beyond_the_stop_gives_the_start_alone(cli, tmp_path, marked):
    source = tmp_path / "expert.set"
    source.write_text(EXPERT.replace("40.0||40.0||120.0", marked))
    found = printed(cli("optimize", source, *PERIOD, "--json"))
    assert (found["passes"], found["best"]["settings"]["orders.stop_level"]) == (2 * 2, 40)


def test_the_summary_says_why_there_are_fewer_trials_than_passes(cli):
    words = cli("optimize", *AVERAGE, *RANGES, "--range", "orders.expiration=1,2").out.split()
    assert "The 12 passes make 6 trials: those with the same returns count once" in " ".join(words)


def test_a_scout_cautions_about_closes_that_jump(cli, tmp_path):
    report, jump = tmp_path / "scout.HTM", ["--set", "fills.between_closes=jump"]
    assert "jumps from close" in cli("scout", *AVERAGE, *jump, "--symbols", "EURUSD", "--report", report).out
    assert "The price jumps from close to close" in report.read_text("utf-8")

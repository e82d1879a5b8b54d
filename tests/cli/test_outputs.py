"""An output replaces an earlier one of its kind, and nothing else."""

from pathlib import Path

import pytest

import btwizard as bw

QUICK = ["--signal", "ma", "--from", "2023", "--to", "2023"]
SEARCH = [*QUICK, "--range", "orders.threshold_open=10,20"]
OUTPUTS = [
    (["run", *QUICK, "--trades"], "out.csv"),
    (["run", *QUICK, "--save"], "out.state"),
    (["scores", *QUICK, "--save"], "out.state"),
    (["run", *QUICK, "--report"], "out.html"),
    (["optimize", *SEARCH, "--best"], "out.toml"),
    (["optimize", *SEARCH, "--best"], "out.set"),
    (["optimize", *SEARCH, "--forward", "half", "--out"], "out.csv"),
    (["walkforward", *SEARCH, "--train", "6m", "--test", "3m", "--out"], "out.csv"),
    (["scout", *QUICK, "--symbols", "EURUSD", "--out"], "out.csv"),
    (["data", "convert", "ecb", "--from", "2023", "--out"], "out.csv"),
]
OTHERS = {
    ".csv": "time,open,high,low,close\n2023-01-02,1.07000,1.08000,1.06000,1.07500\n",
    ".html": "<!doctype html>\n<p>Mine</p>",
    ".toml": "[signals.ma]\n",
    ".set": "Signal_ThresholdOpen=10\n",
}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("words", "name"), OUTPUTS, ids=lambda value: value if isinstance(value, str) else value[0]
)
def test_another_file_is_kept_unless_forced_and_an_earlier_output_is_replaced(cli, words, name):
    path = Path(name)
    if path.suffix in OTHERS:
        path.write_text(OTHERS[path.suffix])
    else:
        cli("next", "--signal", "ma", "--to", "2023", "--state", path)
    before, refused = path.read_bytes(), cli(*words, path)
    assert (refused.code, refused.out, path.read_bytes()) == (2, "", before)
    assert "--force" in refused.err
    assert cli(*words, path, "--force").code == 0
    assert path.read_bytes() != before
    assert cli(*words, path).code == 0


def test_a_winner_that_the_user_has_edited_is_kept(cli):
    cli("optimize", *SEARCH, "--best", path := Path("winner.toml"))
    path.write_text(path.read_text().replace("stop_level = 50", "stop_level = 60"))
    assert cli("optimize", *SEARCH, "--best", path).code == 2


def test_python_keeps_other_files_too():
    (path := Path("notes.html")).write_text("mine")
    result = bw.backtest(signals="ma", start="2023", doubts=False)
    for write in (lambda: bw.write_report(result, path), lambda: bw.score(signals="ma", save=path)):
        with pytest.raises(bw.WizardError, match="exists"):
            write()
    assert path.read_text() == "mine"


def test_a_converted_file_with_columns_of_the_users_is_kept(cli):
    words = ["data", "convert", "ecb", "--from", "2023", "--out", path := Path("mine.csv")]
    cli(*words)
    path.write_text(path.read_text().replace("\n", ",note\n"))
    assert cli(*words).code == 2


def test_saving_a_strategy_replaces_no_other_kind_of_file():
    (path := Path("daily.state")).write_text("mine")
    with pytest.raises(bw.WizardError, match="is not a strategy"):
        bw.save_strategy(bw.assemble(signals="ma"), path)

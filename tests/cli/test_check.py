import pytest

PEEKER = """
import numpy as np
import btwizard as bw
from btwizard.signal.contract import Scores

class Peeker(bw.Signal):
    def update(self, bar): ...
    def long_condition(self): return 0
    def short_condition(self): return 0

    def score_history(self, history):
        rises = np.append(np.diff(history.bars.close) > 0, False)
        return Scores(100.0 * rises, 100.0 * ~rises)
"""


@pytest.mark.parametrize(
    "words",
    [["--signal", "rsi"], ["rsi:period=5"], ["RSI", "--symbol", "USDJPY", "--data", "ecb", "--to", "2020"]],
)
def test_a_sound_signal_passes(cli, words):
    outcome = cli("check", *words)
    assert (outcome.code, outcome.out.splitlines()[0]) == (0, "rsi: passed")


def test_every_signal_of_a_strategy_is_checked_and_one_fault_fails_the_command(cli, tmp_path):
    (tmp_path / "mine.py").write_text(PEEKER)
    strategy = tmp_path / "mixed.toml"
    strategy.write_text('[signals.g.signals.bad]\nkind = "mine.py:Peeker"\n[signals.ma]\nsymbol = "GBPUSD"\n')
    outcome = cli("check", strategy)
    assert outcome.code == 1
    assert [line for line in outcome.out.splitlines() if line[0] != " "] == ["g.bad: FAILED", "ma: passed"]
    assert "FAIL  later bars never change an earlier score" in outcome.out


def test_a_file_with_no_class_named_is_refused(cli):
    outcome = cli("check", "mine.py")
    assert (outcome.code, outcome.out) == (2, "")
    assert "mine.py:MyClass" in outcome.err

"""The three learners through checkpoints and the score cache, from the command line."""

import io
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import tomlkit

from tests.signal.learners import LEARNERS

SAMPLES = Path(__file__).parent / "samples"
SCORES_AND_IMPORTS = """
import sys
from btwizard.cli.app import main
code = main(["scores", *sys.argv[1:]])
print("jax" in sys.modules, file=sys.stderr)
sys.exit(code)
"""
SECOND_HALF = ["--from", "1999-07-01", "--to", "1999-12-31"]


@pytest.fixture
def strategy(tmp_path):
    signals = {**LEARNERS, "mlp": {**LEARNERS["mlp"], "members": 2}, "rsi": {}}
    (tmp_path / "all.toml").write_text(tomlkit.dumps({"signals": signals}))
    return tmp_path / "all.toml"


def scores_in_a_new_process(*words):
    """What is printed, and whether JAX was imported."""
    done = subprocess.run([sys.executable, "-c", SCORES_AND_IMPORTS, *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout, done.stderr.split()[-1] == "True"


def test_a_run_resumed_in_a_new_process_gives_exactly_the_scores_of_an_unbroken_one(cli, strategy, tmp_path):
    assert cli("scores", strategy, "--to", "1999-06-30", "--save", tmp_path / "saved").code == 0
    resumed, _ = scores_in_a_new_process(strategy, *SECOND_HALF, "--load", tmp_path / "saved")
    assert resumed == cli("scores", strategy, *SECOND_HALF).out
    assert (pd.read_csv(io.StringIO(resumed)).nunique() > 1).all()


def test_loading_and_freezing_equals_freezing_there_and_differs_from_learning_on(cli, strategy, tmp_path):
    cli("scores", strategy, "--to", "1999-06-30", "--save", tmp_path / "saved")
    frozen = cli("scores", strategy, *SECOND_HALF, "--freeze").out
    assert cli("scores", strategy, *SECOND_HALF, "--freeze", "--load", tmp_path / "saved").out == frozen
    frozen, learning = (
        pd.read_csv(io.StringIO(text)) for text in (frozen, cli("scores", strategy, *SECOND_HALF).out)
    )
    assert [
        name for name in [*LEARNERS, "rsi"] if frozen[f"{name}_long"].equals(learning[f"{name}_long"])
    ] == ["rsi"]


def test_a_repeat_is_served_from_the_cache_without_importing_jax(cli, strategy):
    first = cli("scores", strategy, *SECOND_HALF).out
    assert scores_in_a_new_process(strategy, *SECOND_HALF) == (first, False)


def test_the_stored_version_1_checkpoint_still_resumes(cli):
    """`checkpoint_v1.csv` is what an unbroken run of `checkpoint_v1.toml` gave when the sample was saved."""
    strategy, saved = SAMPLES / "checkpoint_v1.toml", SAMPLES / "checkpoint_v1.safetensors"
    outcome = cli("scores", strategy, "--load", saved)
    assert outcome.code == 0, outcome.err
    found, expected = pd.read_csv(io.StringIO(outcome.out)), pd.read_csv(SAMPLES / "checkpoint_v1.csv")
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, atol=0.05)

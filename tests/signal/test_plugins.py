"""A user's own signal, from a file and from a package installed with pip."""

import json
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from btwizard.signal.composition import compose
from tests.signal.toys import daily, score_bars

EXAMPLE = Path(__file__).parents[2] / "examples" / "plugin_signal.py"
YEAR = ["--from", "2023-01-01", "--to", "2023-12-31"]
PYPROJECT = """
[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"

[project]
name = "range-signals"
version = "1.0"

[project.entry-points."btwizard.signals"]
breakout = "range_signals:Breakout"
"""


def test_the_example_follows_a_close_beyond_the_range():
    composition = compose({"kind": f"{EXAMPLE}:Breakout", "period": 2})
    assert score_bars(composition, daily([1, 2, 3, 3, 1.5])).vote.tolist() == [0, 0, 100, 0, -100]


def test_the_example_passes_its_own_check(capsys):
    runpy.run_path(str(EXAMPLE), run_name="__main__")
    assert "Breakout: passed" in capsys.readouterr().out


@pytest.fixture(scope="module")
def with_package(tmp_path_factory):
    """Run the command line in a process that sees the example as an installed package."""
    source, site = tmp_path_factory.mktemp("source"), tmp_path_factory.mktemp("site")
    (source / "pyproject.toml").write_text(PYPROJECT)
    shutil.copy(EXAMPLE, source / "range_signals.py")
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", *offline, "--target", site, source], check=True
    )

    def run(*words):
        environment = {**os.environ, "PYTHONPATH": str(site)}
        done = subprocess.run(
            [sys.executable, "-m", "btwizard", *words], env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_an_installed_signal_is_listed(with_package, cli):
    assert "breakout" in with_package("signals")
    assert "breakout" not in cli("signals").out


def test_an_installed_signal_is_composed_and_optimised_like_any_other(with_package, cli):
    strategy = ["--signal", "rsi:weight=0.2", "--signal", "breakout", *YEAR, "--json"]
    found = json.loads(with_package("optimize", *strategy, "--range", "signals.breakout.period=5:15:5"))
    period = found["best"]["settings"]["signals.breakout.period"]
    from_file = cli("run", *strategy[:3], f"{EXAMPLE}:Breakout:period={period}", *strategy[4:])
    assert found["passes"] == 3
    assert found["best"]["stats"]["trades"] > 0
    assert found["best"]["stats"]["net_profit"] == pytest.approx(
        json.loads(from_file.out)["stats"]["net_profit"]
    )

import os
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from btwizard.cli.app import main
from tests import markets

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    """Keep the user's own cache out of the tests. Workers and child processes inherit this one."""
    if not hasattr(config, "workerinput"):
        folder = tempfile.TemporaryDirectory(prefix="btwizard-tests-", ignore_cleanup_errors=True)
        config.add_cleanup(folder.cleanup)
        os.environ["BTWIZARD_CACHE_DIR"] = os.environ.get("BTWIZARD_TEST_CACHE_DIR", folder.name)
        # No test may reach the user's own server, or their paid answers.
        os.environ["BTWIZARD_DATA_DIR"] = f"{folder.name}/data"
        os.environ.pop("OPENAI_BASE_URL", None)
        os.environ.pop("OPENAI_API_KEY", None)


@pytest.fixture(scope="session")
def market_dir():
    """The folder of real market files, which are not part of the project."""
    if not os.environ.get("BTWIZARD_MARKET_DIR"):
        pytest.skip("BTWIZARD_MARKET_DIR is not set")
    return Path(os.environ["BTWIZARD_MARKET_DIR"]).resolve()


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run the command line in this process."""

    def run(*words):
        code = main([str(word) for word in words])
        return Outcome(code, *capsys.readouterr())

    return run


@pytest.fixture(params=["on_backtrader", "with_backtraders_orders", "compiled"])
def each_engine(request, monkeypatch):
    """Run a candle table on each engine, and through the orders of backtrader."""
    monkeypatch.setattr(markets, "ENGINE", getattr(markets, request.param))


@pytest.fixture(params=["python", "compiled"])
def each_loop_mode(request, monkeypatch):
    monkeypatch.setattr(
        "btwizard.jit.loops.ROWS_IN_PYTHON", -1 if request.param == "compiled" else float("inf")
    )

"""backtrader's own optimiser, in a user's script."""

import multiprocessing
import subprocess
import sys

import pytest

import btwizard as bw
from examples import optimise_thresholds as example
from tests.search.toys import Drifter, Momentum

LEVELS = {"orders.price_level": 20, "orders.stop_level": 100, "orders.take_level": 100}


def test_the_example_prints_what_each_backtest_gives():
    lines = subprocess.run(
        [sys.executable, example.__file__], capture_output=True, text=True, check=True
    ).stdout.splitlines()
    assert len(lines) == 12
    opening, closing, trades, profit = map(float, lines[1].split())
    settings = {**LEVELS, "orders.threshold_open": opening, "orders.threshold_close": closing}
    alone = bw.backtest(
        signals="mlp", settings=settings, doubts=False, start=example.START, end=example.END
    ).stats
    assert (trades, profit) == (alone["trades"], round(alone["net_profit"], 2))
    assert any(int(line.split()[2]) for line in lines[1:-1])


def test_ready_votes_are_scored_once_for_all_passes():
    votes = bw.score(signals=Momentum, start=example.START, end=example.END)
    assert Momentum.scored
    Momentum.scored.clear()
    assert len(example.optimise(votes, maxcpus=1)) == 10
    assert not Momentum.scored


@pytest.fixture(params=["votes", "composition"])
def signals(request):
    """A learner, which would carry the future into the next pass if passes shared it."""
    return (
        bw.score(signals=Drifter, start=example.START, end=example.END)
        if request.param == "votes"
        else bw.compose(Drifter)
    )


def test_passes_do_not_depend_on_their_order(signals):
    forward = example.optimise(signals, [10, 50], [10, 60], maxcpus=1)
    assert forward == example.optimise(signals, [50, 10], [60, 10], maxcpus=1)
    assert len({stats["net_profit"] for stats in forward.values()}) > 2


@pytest.mark.skipif(example.CORES == 1, reason="backtrader's pool fails from Python 3.14")
@pytest.mark.filterwarnings("ignore:Pickle, copy, and deepcopy support:DeprecationWarning")
def test_passes_do_not_depend_on_maxcpus_under_spawn(monkeypatch):
    signals, pools = bw.score(signals=Drifter, start=example.START, end=example.END), []

    def spawning_pool(size):
        pools.append(multiprocessing.get_context("spawn").Pool(size))
        return pools[-1]

    monkeypatch.setattr(multiprocessing, "Pool", spawning_pool)
    spread = example.optimise(signals, [10, 50], [10, 60], maxcpus=2)
    pools.pop().join()
    assert spread == example.optimise(signals, [10, 50], [10, 60], maxcpus=1)

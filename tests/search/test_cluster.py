"""A real Dask scheduler and two workers, each a process of its own, on loopback."""

import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest
from distributed import Client

import btwizard as bw
from btwizard.search import batching, cluster
from btwizard.search.optimizing import optimize
from btwizard.search.store import PassStore
from btwizard.search.walk_forward import walkforward
from tests.search.toys import BARS, THRESHOLDS, Drifter, Raising, options

GRID = {"orders.threshold_open": (2, 80, 2), "orders.stop_level": (20, 200, 20), "signals.m.lag": None}
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    """The scheduler's address, a client of it, and the processes by name."""
    folder = tmp_path_factory.mktemp("dask")
    card = ["--scheduler-file", str(folder / "scheduler.json")]
    environment = os.environ | {
        "PYTHONPATH": str(Path(__file__).parents[2]),
        "DASK_TEMPORARY_DIRECTORY": str(folder),
    }
    with ExitStack() as stack:

        def start(*words):
            command = [sys.executable, "-m", "dask", *words, *card, *LOOPBACK]
            process = stack.enter_context(
                subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL)
            )
            stack.callback(process.kill)
            return process

        scheduler = start("scheduler", "--port", "0")
        workers = {name: start("worker", "--no-nanny", "--nthreads", "1", "--name", name) for name in "ab"}
        client = stack.enter_context(Client(scheduler_file=card[1], timeout=120, set_as_default=False))
        client.wait_for_workers(2, 120)
        yield json.loads(Path(card[1]).read_text())["address"], client, workers | {"scheduler": scheduler}


def assert_same(remote, local):
    pd.testing.assert_frame_equal(remote.table, local.table, check_exact=True)
    assert remote.luck == local.luck


@pytest.mark.parametrize(("ranges", "engine"), [(GRID, "compiled"), (THRESHOLDS, "backtrader")])
def test_a_cluster_gives_the_local_result(dask, ranges, engine):
    given = options(engine=engine, forward="third", jobs=1)
    assert_same(optimize(None, ranges, cluster=dask[0], **given), optimize(None, ranges, **given))


def test_a_cluster_walks_forward_as_one_machine_does(dask):
    given = options(train="1y", test="4m")
    assert_same(walkforward(None, GRID, cluster=dask[0], **given), walkforward(None, GRID, **given))


def test_a_learner_is_trained_on_the_workers_when_its_settings_are_searched(dask):
    ranges, given = {**THRESHOLDS, "seed": (1, 5, 1)}, {"signals": Drifter, "data": BARS}
    local = optimize(None, ranges, **given)
    Drifter.started.clear()
    assert_same(optimize(None, ranges, cluster=dask[0], **given), local)
    assert len(Drifter.started) == 1


def test_a_pass_that_fails_on_a_worker_is_named(dask):
    with pytest.raises(bw.WizardError, match=r"orders\.threshold_open=40 failed: AwkwardError"):
        optimize(None, THRESHOLDS, **options(cluster=dask[0], settings={"wrapper": Raising}))


def test_an_address_with_no_scheduler_is_one_clear_error(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf, pytest.raises(bw.WizardError, match="Cannot reach a Dask scheduler"):
        deaf.bind(("127.0.0.1", 0))
        optimize(None, THRESHOLDS, **options(cluster=f"tcp://127.0.0.1:{deaf.getsockname()[1]}"))


def kill_midway(process, monkeypatch):
    """Gives the sizes of the tasks whose results come in."""
    add, arrived = PassStore.add, []

    def add_and_kill(store, finished):
        add(store, finished)
        arrived.append(len(finished.points))
        if len(arrived) == 10:
            process.kill()
            process.wait()

    monkeypatch.setattr(batching, "_SWEEP_SIZES", (30, 30))
    monkeypatch.setattr(PassStore, "add", add_and_kill)
    return arrived


def test_a_worker_killed_midway_changes_nothing(dask, monkeypatch):
    address, client, processes = dask
    local = optimize(None, GRID, **options())
    arrived = kill_midway(processes["a"], monkeypatch)
    assert_same(optimize(None, GRID, **options(cluster=address)), local)
    assert sum(arrived) == 1200
    assert len(client.nthreads()) == 1


def test_a_lost_scheduler_ends_the_search_and_one_machine_goes_on_with_it(dask, monkeypatch):
    address, client, processes = dask
    client.close()
    arrived = kill_midway(processes["scheduler"], monkeypatch)
    with pytest.raises(bw.WizardError, match="was lost"):
        optimize(None, GRID, **options(cluster=address))
    kept = sum(arrived)
    assert f"Resumed: {kept} passes" in optimize(None, GRID, **options()).notes[0]

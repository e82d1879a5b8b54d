import os
from pathlib import Path

import pandas as pd
import pytest

from btwizard.search import batching, store
from btwizard.search.optimizing import optimize
from btwizard.search.store import PassStore, read_passes
from btwizard.search.tasks import SweepTask
from btwizard.search.walk_forward import walkforward
from btwizard.signal.composition import compose
from btwizard.trading.statistics import Statistics
from tests.search.toys import BARS, altered, options

GRID = {"orders.threshold_open": (10, 80, 10), "orders.stop_level": (20, 100, 20), "signals.m.invert": None}


@pytest.fixture(autouse=True)
def small_tasks(monkeypatch):
    monkeypatch.setattr(batching, "_SWEEP_SIZES", (8, 8))


@pytest.fixture
def ran(monkeypatch):
    """The number of passes in each task."""
    counts, run = [], SweepTask.run
    monkeypatch.setattr(SweepTask, "run", lambda task: counts.append(len(task.rows)) or run(task))
    return counts


def interrupt(search, tasks=3):
    """Ctrl-C, as the results of so many tasks have come in. Gives the number of their passes."""
    add, added = PassStore.add, []

    def add_then_stop(self, finished):
        add(self, finished)
        added.append(len(finished.points))
        if len(added) == tasks:
            raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(PassStore, "add", add_then_stop)
        search()
    return sum(added)


@pytest.mark.parametrize(
    ("search", "tasks"),
    [
        (lambda: optimize(None, GRID, **options()), 3),
        (lambda: optimize(None, GRID, **options(method="tpe", passes=40)), 3),
        (lambda: walkforward(None, GRID, train="1y", test="4m", **options()), 13),
    ],
    ids=["grid", "tpe", "walk-forward"],
)
def test_an_interrupted_search_goes_on_and_ends_the_same(search, tasks, folder, ran, capsys):
    whole = search()
    kept = interrupt(search, tasks)
    assert f"kept: {kept} passes" in capsys.readouterr().err
    ran.clear()
    resumed = search()
    assert sum(ran) == whole.pass_count - kept
    pd.testing.assert_frame_equal(resumed.table, whole.table, check_exact=True)
    assert resumed.luck == whole.luck
    assert not list(folder.iterdir())


@pytest.mark.parametrize(
    ("ranges", "given"),
    [
        ({**GRID, "orders.stop_level": (21, 101, 20)}, options()),
        (GRID, options(settings={"account.spread": 3})),
        (GRID, options(altered(BARS, "2022-01-03", 1))),
        (GRID, options(end="2022-01-03")),
    ],
    ids=["ranges", "costs", "bars", "period"],
)
def test_another_search_takes_nothing_from_an_interrupted_one(ranges, given, folder, ran):
    interrupt(lambda: optimize(None, GRID, **options()))
    ran.clear()
    assert optimize(None, ranges, **given).pass_count == sum(ran)


def test_an_edited_input_file_starts_the_search_afresh(folder, tmp_path, ran):
    path = tmp_path / "votes.csv"
    given = {"data": BARS, "signals": compose(m={"kind": "file", "path": str(path)})}
    pd.DataFrame({"time": BARS.labels(), "long": 90, "short": 0}).to_csv(path, index=False)
    interrupt(lambda: optimize(None, GRID, **given))
    path.write_text(path.read_text().replace(",90,", ",50,"))
    ran.clear()
    assert optimize(None, GRID, **given).pass_count == sum(ran)


def test_passes_are_saved_on_the_way_and_a_damaged_file_is_run_again(folder, ran, monkeypatch):
    monkeypatch.setattr(store, "SAVE_SECONDS", 0)
    interrupt(lambda: optimize(None, GRID, **options()))
    files = list(folder.glob("*/*.passes"))
    assert len(files) == 3
    files[0].write_bytes(files[0].read_bytes()[:-1] + b"\x01")
    ran.clear()
    assert optimize(None, GRID, **options()).pass_count == 80
    assert sum(ran) == 80 - 16


def test_a_result_that_cannot_be_delivered_loses_no_pass(folder, ran):
    def full_disk(result):
        raise OSError

    with pytest.raises(OSError):
        optimize(None, GRID, deliver=full_disk, **options())
    ran.clear()
    assert optimize(None, GRID, **options()).pass_count == 80
    assert not ran


def test_a_cache_that_cannot_be_written_does_not_stop_a_search(folder, monkeypatch, capsys):
    monkeypatch.setattr(store, "SAVE_SECONDS", 0)
    folder.rmdir()
    folder.write_text("in the way")
    assert optimize(None, GRID, **options()).pass_count == 80
    assert capsys.readouterr().err.count("can't be resumed") == 1


def test_a_search_left_for_a_month_is_dropped(folder):
    interrupt(lambda: optimize(None, GRID, **options()))
    (left,) = folder.iterdir()
    os.utime(left, (0, 0))
    optimize(None, ["orders.stop_level"], **options())
    assert not left.exists()


def test_a_file_of_version_1_opens():
    stored = read_passes(Path(__file__).with_name("version_1.passes"))
    assert stored.points.tolist() == [[0, 1], [2, 3]]
    assert [Statistics(*row).net_profit for row in stored.statistics] == [12.5, -40]
    assert stored.blocks.shape == (2, 32)

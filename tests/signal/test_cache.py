import importlib
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from btwizard.market.instrument import find_instrument
from btwizard.signal import score_cache
from btwizard.signal.composition import compose
from btwizard.signal.contract import Context, Scores
from tests.signal.toys import score_bars, walk

BARS = walk(30)
PLUGIN = """
from pathlib import Path

from btwizard import settings as declared
from btwizard.signal.contract import Needs, Proposal, SideSeries, Signal


class Slow(Signal):
    cacheable = learns = True
    updates = []

    class Settings(declared.Settings):
        step: int = 1
        table: Path | None = None
        rates: str | None = None

    def start(self):
        self.count = 0

    def needs(self):
        rates = self.settings.rates
        return Needs(series=(SideSeries(name="rate", path=rates),) if rates else ())

    def update(self, bar):
        self.updates.append(bar.time)
        self.count += self.settings.step * (not self.frozen)

    def long_condition(self):
        return self.count

    def short_condition(self):
        return 0

    def veto(self):
        return self.count == 3

    def proposal(self, side):
        return Proposal(size=0.5)

    def diagnostics(self):
        return {"pair": [self.count, 1]}


class Heir(Slow):
    pass
"""


@pytest.fixture
def entries(tmp_path, monkeypatch):
    monkeypatch.setenv("BTWIZARD_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache" / "scores"


@pytest.fixture
def plugin(tmp_path, entries):
    (tmp_path / "slow.py").write_text(PLUGIN)
    return tmp_path / "slow.py"


def run(kind, bars=BARS, context=None, settings=None, **options):
    """The scores, and how many bars the signal really took in."""
    composition = compose(slow={"kind": kind, **(settings or {})})
    updates = composition.voters[0].signal_class().updates
    updates.clear()
    return score_bars(composition, bars, context, **options).scores["slow"], len(updates)


def write_old(path, text):
    path.write_text(text)
    os.utime(path, (1e9, 1e9))


def test_a_repeat_gives_the_same_scores_with_no_work(plugin):
    (first, work), (second, repeated) = run(f"{plugin}:Slow"), run(f"{plugin}:Slow", settings={"weight": 0.5})
    assert (work, repeated) == (30, 0)
    np.testing.assert_equal(vars(second), vars(first))


@pytest.mark.parametrize(
    "change",
    [
        {"bars": walk(30, seed=1)},
        {"settings": {"step": 2}},
        {"context": Context(seed=1)},
        {"context": Context(find_instrument("EURUSD", {"spread": 9}))},
        {"first_row": 10, "freeze": True},
    ],
    ids=["data", "settings", "seed", "instrument", "freeze"],
)
def test_any_change_is_scored_afresh(plugin, change):
    run(f"{plugin}:Slow")
    assert run(f"{plugin}:Slow", **change)[1] == 30


@pytest.mark.parametrize("key", ["table", "rates"])
def test_an_edited_input_file_is_scored_afresh(plugin, tmp_path, key):
    path, work = tmp_path / "input.csv", []
    for value in (1, 1, 2):
        write_old(path, f"date,rate\n2024-12-02,{value}\n2024-12-03,5\n2024-12-04,6\n")
        work.append(run(f"{plugin}:Slow", settings={key: str(path)})[1])
    assert work == [30, 0, 30]


def test_an_edited_plugin_file_is_scored_afresh(plugin):
    run(f"{plugin}:Slow")
    plugin.write_text(PLUGIN.replace("return self.count\n", "return self.count / 2\n"))
    assert run(f"{plugin}:Slow")[0].long[-1] == 15


def test_another_library_version_is_scored_afresh(plugin, tmp_path, monkeypatch):
    run(f"{plugin}:Slow")
    (tmp_path / "site" / "jax-99.0.dist-info").mkdir(parents=True)
    monkeypatch.syspath_prepend(tmp_path / "site")
    assert run(f"{plugin}:Slow")[1] == 30


def test_any_file_of_a_plugins_package_counts_as_its_code(entries, tmp_path, monkeypatch):
    package = tmp_path / "slow_package"
    package.mkdir()
    write_old(package / "__init__.py", PLUGIN)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(sys.modules, "slow_package", importlib.import_module("slow_package"))
    work = [run("slow_package:Slow")[1] for _ in range(2)]
    write_old(package / "helper.py", "FACTOR = 2")
    work += [run("slow_package:Slow")[1] for _ in range(2)]
    # Edited after its import, the file no longer says what code is running.
    (package / "helper.py").write_text("FACTOR = 3")
    work += [run("slow_package:Slow")[1] for _ in range(2)]
    assert work == [30, 0, 30, 0, 30, 30]


def test_a_class_that_does_not_itself_ask_for_it_is_not_cached(plugin):
    assert [run(f"{plugin}:Heir")[1] for _ in range(2)] == [30, 30]


def test_a_signal_catches_up_on_cached_bars_before_it_goes_on(plugin):
    run(f"{plugin}:Slow", BARS.select(slice(20)), first_row=10, freeze=True)
    assert run(f"{plugin}:Slow", first_row=10, freeze=True)[0].long[-1] == 10


def test_a_loaded_signal_is_never_served_a_fresh_ones_scores(plugin, tmp_path):
    old, new = BARS.select(slice(10)), BARS.select(slice(10, None))
    run(f"{plugin}:Slow", old, save=tmp_path / "saved")
    assert run(f"{plugin}:Slow", new)[0].long[-1] == 20
    assert run(f"{plugin}:Slow", new, load=tmp_path / "saved")[0].long[-1] == 30


@pytest.mark.parametrize("damage", [lambda b: b[:50], lambda b: b[:-40] + bytes([b[-40] ^ 1]) + b[-39:]])
def test_a_damaged_entry_is_computed_again_and_replaced(plugin, entries, damage):
    run(f"{plugin}:Slow")
    (entry,) = entries.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert [run(f"{plugin}:Slow")[1] for _ in range(2)] == [30, 0]


def test_a_cache_that_cannot_be_written_does_not_stop_a_run(plugin, monkeypatch):
    monkeypatch.setenv("BTWIZARD_CACHE_DIR", str(plugin))
    assert run(f"{plugin}:Slow")[0].long[-1] == 30


def test_the_least_recently_used_entries_go_when_the_cache_is_full(entries, monkeypatch):
    monkeypatch.setattr(score_cache, "MAX_BYTES", 40_000)
    for age, key in enumerate("ab"):
        score_cache.keep(key, Scores.silent(1000))
        os.utime(entries / key, (age, age))
    score_cache.fetch("a")
    score_cache.keep("c", Scores.silent(1000))
    assert sorted(path.name for path in entries.iterdir()) == ["a", "c"]


def test_readers_never_see_half_of_what_others_are_writing(entries, monkeypatch):
    monkeypatch.setattr(score_cache, "MAX_BYTES", 400_000)

    def write_and_read(number):
        score_cache.keep(f"key{number % 3}", Scores(np.full(10_000, number % 3.0), np.zeros(10_000)))
        found = score_cache.fetch(f"key{(number + 1) % 3}")
        return None if found is None else found.long.tolist() == [(number + 1) % 3] * 10_000

    with ThreadPoolExecutor(6) as pool:
        outcomes = set(pool.map(write_and_read, range(90)))
    assert outcomes - {None} == {True}

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, strategies as st
from safetensors.numpy import save_file

from btwizard.errors import WizardError
from btwizard.market.bars import DAY
from btwizard.market.instrument import find_instrument
from btwizard.settings import setting
from btwizard.signal.array_file import ArrayFormat
from btwizard.signal.checkpoint import FORMAT
from btwizard.signal.composition import compose
from btwizard.signal.contract import AccountView, Context
from btwizard.signal.ensemble import Ensemble
from tests.signal.toys import Banker, Coin, Echo, KeptTally, Tally, daily, score_bars, walk

ROOT = Path(__file__).parents[2]
BARS = walk(60)
TALLY = compose(tally=KeptTally)
MIXED = compose(
    KeptTally,
    Tally,
    Coin,
    weekly={"signals": {"kept": {"kind": KeptTally}, "replayed": {"kind": Echo}}, "timeframe": "W1"},
)


@pytest.fixture
def saved(tmp_path):
    """A learner's checkpoint after the first 30 bars."""
    path = tmp_path / "saved.safetensors"
    score_bars(TALLY, BARS.select(slice(30)), save=path)
    return path


@given(cut=st.integers(6, 59), only_new_bars=st.booleans())
def test_a_resumed_run_equals_an_unbroken_one(tmp_path_factory, cut, only_new_bars):
    path = tmp_path_factory.mktemp("resume") / "saved"
    score_bars(MIXED, BARS.select(slice(cut)), save=path)
    skipped = cut * only_new_bars
    resumed = score_bars(MIXED, BARS.select(slice(skipped, None)), first_row=cut - skipped, load=path)
    assert resumed.vote.tolist() == [0] * (cut - skipped) + score_bars(MIXED, BARS).vote[cut:].tolist()


@pytest.mark.parametrize("kind", [Tally, KeptTally])
def test_a_loaded_learner_is_frozen_as_it_was_saved(tmp_path, kind):
    bars, path = daily(range(1, 9)), tmp_path / "saved"
    score_bars(compose(kind), bars.select(slice(4)), save=path)
    assert score_bars(compose(kind), bars, first_row=6, load=path, freeze=True).vote[6:].tolist() == [3, 3]


@pytest.mark.parametrize("kind", [Tally, KeptTally])
def test_what_was_frozen_when_saved_stays_unlearned_and_learning_goes_on(tmp_path, kind):
    bars, path = daily(range(1, 9)), tmp_path / "saved"
    score_bars(compose(kind), bars.select(slice(6)), first_row=3, freeze=True, save=path)
    assert score_bars(compose(kind), bars, first_row=6, load=path).vote[6:].tolist() == [3, 4]


def test_a_signal_that_reads_the_account_replays_the_accounts_that_it_saw(tmp_path):
    bars, path = daily([1, 1, 1]), tmp_path / "saved"
    first, second = Ensemble(compose(Banker)), Ensemble(compose(Banker))
    for row, lots in enumerate([1, 10]):
        first.step(bars, row, AccountView(1, 1, lots, 0, 0, 0))
    first.save(path)
    second.prepare(bars, first_row=2, load=path)
    assert second.step(bars, 2, AccountView(1, 1, 20, 0, 0, 0)).vote == 31


def test_a_test_on_dates_already_learned_is_refused(saved):
    message = f"already learned from the bars up to {BARS.labels()[29]}.*--from {BARS.trading_day[29] + 1}"
    for freeze in (False, True):
        with pytest.raises(WizardError, match=message):
            score_bars(TALLY, BARS, first_row=29, load=saved, freeze=freeze)


@pytest.mark.parametrize(
    ("composition", "context", "message"),
    [
        (
            compose(tally={"kind": KeptTally, "start": 5}),
            None,
            r"signals\.tally\.start = 0, but this run has 5",
        ),
        (compose(tally=Tally), None, "kind = KeptTally, but this run has Tally"),
        (
            compose(tally={"kind": KeptTally, "timeframe": "W1"}),
            None,
            "timeframe = unset, but this run has W1",
        ),
        (compose(other=KeptTally), None, "has no signal 'other'. It holds: tally"),
        (TALLY, Context(seed=7), "seed = 0, but this run has 7"),
        (TALLY, Context(find_instrument("USDJPY")), "symbol = EURUSD, but this run has USDJPY"),
    ],
)
def test_other_settings_are_refused_by_name(saved, composition, context, message):
    with pytest.raises(WizardError, match=message):
        score_bars(composition, BARS, context, first_row=30, load=saved)


@pytest.mark.parametrize(
    ("bars", "message"),
    [
        (walk(60, seed=1), "saved on other prices"),
        (replace(BARS, period=7 * DAY), "saved on D1 bars, but these are W1"),
        (BARS.select(slice(45, None)), "Give the bars in between"),
    ],
)
def test_bars_that_do_not_continue_the_saved_ones_are_refused(saved, bars, message):
    with pytest.raises(WizardError, match=message):
        score_bars(TALLY, bars, first_row=len(bars) - 5, load=saved)


def test_weights_may_change_and_a_later_release_may_add_a_setting(saved):
    class Settings(KeptTally.Settings):
        added: tuple[int, ...] = setting((1, 2), "New in this release")

    later = type("KeptTally", (KeptTally,), {"Settings": Settings})
    votes = score_bars(compose(tally={"kind": later, "weight": 0.5}), BARS, first_row=30, load=saved)
    assert votes.vote[-1] == np.sum(np.diff(BARS.close) > 0) / 2


def test_a_checkpoint_cut_short_anywhere_is_refused(saved):
    whole = saved.read_bytes()
    for size in (0, 7, 100, len(whole) // 2, len(whole) - 1):
        saved.write_bytes(whole[:size])
        with pytest.raises(WizardError, match="cut short"):
            Ensemble(TALLY).load(saved)


def test_a_changed_byte_anywhere_is_refused(saved):
    whole = saved.read_bytes()
    for place in range(0, len(whole), 7):
        saved.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        with pytest.raises(WizardError):
            Ensemble(TALLY).load(saved)


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda path: None, "No such file"),
        (lambda path: path.write_text("date,close\n2024-01-01,1.1\n"), "not a checkpoint at all"),
        (lambda path: save_file({"w": np.zeros(2)}, path), "another program's file"),
        (lambda path: ArrayFormat("daily state", 1).write(path, {}, {}), "it is a btwizard daily state"),
        (lambda path: replace(FORMAT, version=99).write(path, {}, {}), "version 99.*Upgrade"),
    ],
)
def test_other_files_are_refused_with_the_reason(tmp_path, write, message):
    write(tmp_path / "other")
    with pytest.raises(WizardError, match=message):
        Ensemble(TALLY).load(tmp_path / "other")


def test_a_state_that_is_not_numbers_is_refused_and_the_old_file_stays(saved):
    class Pickler(Tally):
        def state(self):
            return {"model": np.array([object()])}

    before = saved.read_bytes()
    with pytest.raises(WizardError, match=r"'Pickler'.*'model'.*must hold numbers"):
        score_bars(compose(Pickler), BARS, save=saved)
    assert saved.read_bytes() == before


STALLING_SAVE = """
import pathlib, sys, time
from tests.signal.test_checkpoint import BARS, TALLY, score_bars

def write_half_and_stall(path, content):
    with path.open("wb") as file:
        file.write(content[: len(content) // 2])
    print("writing", flush=True)
    time.sleep(60)

pathlib.Path.write_bytes = write_half_and_stall
score_bars(TALLY, BARS, save=sys.argv[1])
"""


def test_a_process_killed_while_saving_leaves_the_old_checkpoint_whole(saved):
    before = saved.read_bytes()
    with subprocess.Popen(
        [sys.executable, "-c", STALLING_SAVE, saved], cwd=ROOT, stdout=subprocess.PIPE
    ) as child:
        said = child.stdout.readline()
        child.kill()
    assert said.strip() == b"writing"
    assert saved.read_bytes() == before

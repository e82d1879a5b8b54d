import numpy as np
import pytest

from btwizard.errors import WizardError
from btwizard.plugins import registered
from btwizard.signal.check import check_signal
from btwizard.signal.contract import Proposal, Scores
from tests.signal.learners import LEARNERS
from tests.signal.toys import Banker, Coin, Echo, KeptTally, Quiet, Tally, walk


class Peeker(Quiet):
    """Its fast path is one bar out."""

    def score_history(self, history):
        rises = np.append(np.diff(history.bars.close) > 0, False)
        return Scores(100.0 * rises, np.zeros(len(history)))


class WholeSampleScaler(Quiet):
    def score_history(self, history):
        close = history.bars.close
        return Scores(100 * close / close.max(), np.zeros(len(history)))


class Unseeded(Coin):
    def start(self):
        self.random = np.random.default_rng()


class UnseededLevels(Unseeded):
    def long_condition(self):
        return 50

    def proposal(self, side):
        return Proposal(stop=self.score)


class Loud(Echo):
    def long_condition(self):
        return 100 * self.seen[-1].close


class Restarter(Tally):
    """Its fast path forgets the bars before it."""

    learns = False

    def score_history(self, history):
        self.start()
        return super().score_history(history)


class Fidget(Coin):
    def long_condition(self):
        return self.random.uniform(0, 100)


class Forgetful(KeptTally):
    def restore(self, state):
        self.close = float(state["close"])


class NeedsARange(Quiet):
    def long_condition(self):
        return 100 * (self.bar.close - self.bar.low) / (self.bar.high - self.bar.low)


def broken_promises(report):
    return [finding.promise for finding in report.findings if finding.fault]


# The tests of news check these two, with their files and their server.
@pytest.mark.parametrize("kind", sorted(registered("signals").keys() - {"news", "finagent_llm"}))
def test_every_registered_signal_keeps_every_promise(kind, tmp_path):
    settings = LEARNERS.get(kind, {"bad_days": 2} if kind == "itf" else {})
    if kind == "file":
        settings = {"path": tmp_path / "votes.csv"}
        settings["path"].write_text("time,long,short\n2024-06-03,80,0\n2024-09-02,0,60\n")
    report = check_signal(kind, **settings)
    assert report.passed, report
    assert not report.silent


@pytest.mark.parametrize("signal", [Coin, Tally, KeptTally, Banker, {"kind": KeptTally, "timeframe": "W1"}])
def test_sound_signals_of_every_sort_pass(signal):
    assert broken_promises(check_signal(signal, walk(60))) == []


@pytest.mark.parametrize("signal", [Peeker, WholeSampleScaler])
def test_a_signal_that_peeks_ahead_is_caught(signal):
    assert "later bars never change an earlier score" in broken_promises(check_signal(signal))


@pytest.mark.parametrize(
    ("signal", "promise"),
    [
        (Unseeded, "the same seed gives the same scores"),
        (UnseededLevels, "the same seed gives the same scores"),
        (Loud, "scores lie within 0..100"),
        (Restarter, "bar by bar equals one call"),
        (Fidget, "asking for a score changes nothing"),
        (Forgetful, "saving and resuming changes nothing"),
        (NeedsARange, "flat prices and a 15% gap give sound scores"),
    ],
)
def test_each_broken_promise_is_caught_and_named(signal, promise):
    report = check_signal(signal, walk(60))
    assert not report
    assert broken_promises(report)[0] == promise
    assert "on the bar of 2024-" in str(report)


def test_a_signal_that_never_speaks_is_pointed_out():
    assert "silent on every bar" in str(check_signal(Quiet, walk(20)))


def test_too_few_bars_are_refused():
    with pytest.raises(WizardError, match="Too few bars"):
        check_signal("ma", walk(15))

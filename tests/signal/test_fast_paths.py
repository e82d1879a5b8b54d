"""A fast path never skips an override, and never differs from `update`."""

import numpy as np
import pandas as pd
import pytest

import btwizard as bw
from btwizard.signal.ensemble import Ensemble
from btwizard.signals.mlp import Mlp
from btwizard.strategies.trailing import NoTrailing
from tests.markets import bars_of, fine_walk
from tests.search.toys import Drifter, Momentum

BARS = bars_of(fine_walk(600, 12, 0))


class Vetoing(Mlp):
    def veto(self):
        return self.bars_seen % 2 == 0


class LongOnly:
    def short_condition(self):
        return 0.0


class MixedIn(LongOnly, Mlp):
    pass


class Contrary(Mlp):
    def inputs(self, bar):
        return {"change": -super().inputs(bar)["change"]}


class Cautious(LongOnly, Momentum):
    pass


@pytest.mark.parametrize("kind", [Vetoing, MixedIn, Contrary, Cautious])
def test_an_override_is_obeyed_in_one_call_as_bar_by_bar(kind):
    bars, ensemble = BARS.select(slice(150)), Ensemble(bw.compose(kind))
    stepped = [tuple(ensemble.step(bars, row)[:2]) for row in range(len(bars))]
    ours, parents = (bw.score(signals=scored, data=bars) for scored in (kind, kind.__bases__[-1]))
    assert (
        list(zip(ours.vote, ours.veto, strict=True))
        == stepped
        != list(zip(parents.vote, parents.veto, strict=True))
    )


class Tight(NoTrailing):
    def levels(self, holding):
        return holding.price - holding.side * 10 * holding.pip, np.nan


def test_a_subclass_of_the_rule_that_never_trails_does():
    plain, tight = (
        bw.backtest({"trailing": {"kind": kind}}, signals="ma", data=BARS, doubts=False)
        for kind in ("none", Tight)
    )
    assert tight.statistics.net_profit != plain.statistics.net_profit


class Centred(bw.Signal):
    """Its fast path peeks, from this bar on."""

    class Settings(bw.Settings):
        first: int = 0

    def start(self):
        self.closes = []

    def update(self, bar):
        self.closes.append(bar.close)

    def long_condition(self):
        return float(np.mean(self.closes[-5:]))

    def short_condition(self):
        return 0.0

    def score_history(self, history):
        closes = pd.Series(history.bars.close)
        means = (closes.rolling(5, 1, center=peeks).mean() for peeks in (True, False))
        return bw.Scores(np.where(closes.index >= self.settings.first, *means), np.zeros(len(closes)))


@pytest.mark.parametrize("first", [0, 350])
@pytest.mark.parametrize("run", [bw.backtest, bw.score, bw.optimize, bw.scout])
def test_a_fast_path_that_peeks_is_refused_by_every_run(run, first):
    with pytest.raises(bw.WizardError, match="score_history differs from its update"):
        run(signals=[{"kind": Centred, "first": first}], data=BARS)


def test_one_that_does_not_is_taken():
    assert bw.score(signals=[{"kind": Centred, "first": 10**6}], data=BARS).vote.all()


class Thawed(bw.Signal):
    """Learns whether moves follow on, frozen or not."""

    learns = True

    def start(self):
        self.close, self.move, self.link = None, 0.0, 0.0

    def update(self, bar):
        move = np.sign(bar.close - (self.close or bar.close))
        self.link += self.rate() * (move * self.move - self.link)
        self.close, self.move = bar.close, move

    def rate(self):
        return 0.002

    def long_condition(self):
        return max(0.0, 100 * self.link * self.move)

    def short_condition(self):
        return max(0.0, -100 * self.link * self.move)


class Freezing(Thawed):
    def rate(self):
        return 0.002 * (not self.frozen)


class Forgetful(Thawed):
    def rate(self):
        return 0.1


@pytest.mark.parametrize(
    ("kind", "passes"), [(Thawed, False), (Forgetful, False), (Freezing, True), (Drifter, True)]
)
def test_check_verifies_that_freezing_freezes(kind, passes):
    faults = dict(bw.check_signal(kind).findings)
    assert (faults["freezing stops its learning"] is None) == passes


class Late(Centred):
    """It differs from `update` only once there are many bars, and never peeks."""

    def score_history(self, history):
        scores = super().score_history(history)
        return bw.Scores(np.where(np.arange(len(history)) < 550, scores.long, 0), scores.short)


class Through(Mlp):
    def veto(self):
        return self.bars_seen > 550

    def score_history(self, history):
        return super().score_history(history)


@pytest.mark.parametrize("signal", [{"kind": Late, "first": 10**6}, {"kind": Through}])
def test_a_difference_that_comes_late_is_refused(signal):
    with pytest.raises(bw.WizardError, match="differs from its update"):
        bw.score(signals=[signal], data=BARS)


class AboveMean(Centred):
    def long_condition(self):
        return 100.0 * (self.closes[-1] > sum(self.closes[-3:]) / 3)

    def score_history(self, history):
        closes = pd.Series(history.bars.close)
        return bw.Scores(100.0 * (closes > closes.rolling(3, 1).sum() / 3), np.zeros(len(closes)))


def test_a_tie_that_two_sums_break_differently_is_no_difference():
    bars = bw.load_bars("ecb", bw.find_instrument("EURUSD"))
    history = bw.History(bars)
    assert (
        AboveMean().score_history(history).long != bw.Signal.score_history(AboveMean(), history).long
    ).any()
    assert bw.score(signals=AboveMean, data=bars).vote.any()


def test_a_method_that_is_replaced_later_is_obeyed(monkeypatch):
    patched = type("Patched", (Mlp,), {})
    monkeypatch.setattr(patched, "veto", lambda self: True)
    assert bw.score(signals=patched, data=BARS.select(slice(120))).veto.all()


class FastThawed(Freezing):
    def score_history(self, history):
        frozen, self.frozen = self.frozen, False
        scores = super().score_history(history)
        self.frozen = frozen
        return scores


def test_a_fast_path_that_learns_while_frozen_is_refused():
    with pytest.raises(bw.WizardError, match="bar by bar, frozen"):
        bw.score(signals=FastThawed, data=BARS, start="2022-06-01", freeze=True)

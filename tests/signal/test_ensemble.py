import pickle

import numpy as np
import pytest
from hypothesis import given, strategies as st

from btwizard.errors import WizardError
from btwizard.signal.composition import compose
from btwizard.signal.contract import AccountView, Context, Proposal, Scores
from btwizard.signal.ensemble import Ensemble
from tests.signal.toys import Banker, Coin, Echo, Fixed, Quiet, Tally, daily, score_bars, stepped, walk

MIXED = compose(
    Coin, Tally, pair={"signals": {"echo": {"kind": Echo}, "coin": {"kind": Coin}}, "timeframe": "W1"}
)


def holding(lots):
    return AccountView(1000, 1000, lots, 0, 0, 0)


def long_scores(composition, name, seed=0):
    return Ensemble(composition, Context(seed=seed)).score(walk(5)).scores[name].long.tolist()


def test_bar_by_bar_equals_one_call():
    bars = walk()
    whole, (ensemble, ballots) = Ensemble(MIXED).score(bars), stepped(MIXED, bars)
    assert [ballot.vote for ballot in ballots] == whole.vote.tolist() == ensemble.votes().vote.tolist()
    np.testing.assert_array_equal(
        ensemble.votes().scores["pair.echo"].proposals, whole.scores["pair.echo"].proposals
    )


@given(st.integers(0, 40), st.integers(0, 40))
def test_calls_and_steps_can_be_mixed(called, steps):
    bars, ensemble = walk(), Ensemble(MIXED)
    ensemble.score(bars.select(slice(called)))
    for row in range(called, called + steps):
        ensemble.step(bars, row)
    rest = ensemble.score(bars.select(slice(called + steps, None)))
    assert ensemble.votes().vote.tolist() == Ensemble(MIXED).score(bars).vote.tolist()
    assert rest.time.tolist() == bars.time[called + steps :].tolist()


def test_a_running_panel_can_be_sent_to_another_process():
    bars = walk()
    ensemble = pickle.loads(pickle.dumps(stepped(MIXED, bars.select(slice(40)))[0]))
    ensemble.score(bars.select(slice(40, None)))
    assert ensemble.votes().vote.tolist() == Ensemble(MIXED).score(bars).vote.tolist()


def test_a_bar_is_never_taken_in_twice():
    bars, ensemble = daily([1, 2]), Ensemble(compose(Tally))
    ensemble.score(bars)
    with pytest.raises(WizardError, match="up to 2024-01-02, so not 2024-01-02 again"):
        ensemble.step(bars, 1)


def test_each_signal_has_a_seed_of_its_own_that_follows_the_strategys():
    pair = compose(a=Coin, b=Coin)
    assert long_scores(pair, "a") == long_scores(pair, "a")
    assert len({tuple(long_scores(pair, name, seed)) for name in "ab" for seed in (0, 1)}) == 4


def test_renaming_ignoring_or_adding_another_kind_leaves_a_seed_alone():
    changed = compose(Fixed, first={"kind": Coin, "ignore": True}, second=Coin)
    assert long_scores(changed, "second") == long_scores(compose(a=Coin, b=Coin), "b")


def test_a_ballot_gives_the_named_signals_proposal():
    ballot = Ensemble(compose(Echo, Fixed)).step(daily([1.1]), 0)
    assert ballot.proposal("Echo", "long") == (0.01, 0.02, 0.5)
    assert np.isnan([ballot.proposal("Echo", "short"), ballot.proposal("Fixed", "long")]).all()


def test_freezing_stops_learning_at_the_first_traded_bar():
    votes = score_bars(compose(Tally), daily([1, 2, 3, 4, 5]), first_row=3, freeze=True)
    assert votes.vote.tolist() == [0, 1, 2, 2, 2]


def test_freezing_a_learner_that_has_learned_nothing_is_refused():
    with pytest.raises(WizardError, match="--from"):
        score_bars(compose(Tally), walk(), freeze=True)


@pytest.mark.parametrize(("common", "count", "gets"), [({}, 10, 10), ({"timeframe": "W1"}, 40, 8)])
def test_too_few_of_a_signals_own_bars_are_refused(common, count, gets):
    class Slow(Quiet):
        def warm_up(self):
            return 10

    with pytest.raises(WizardError, match=f"'Slow' needs more than 10 to warm up, and gets {gets}"):
        score_bars(compose({"kind": Slow, **common}), daily([1] * count))


def test_a_signal_that_reads_the_account_has_no_scores_without_one():
    for attempt in (lambda c: score_bars(c, walk()), lambda c: Ensemble(c).step(walk(), 0)):
        with pytest.raises(WizardError, match="'Banker' reads the real account"):
            attempt(compose(Banker))


def test_only_a_signal_that_asks_for_the_account_sees_it():
    ensemble = Ensemble(compose(Banker, Echo))
    assert ensemble.step(daily([1]), 0, holding(3)).vote == 2
    assert ensemble.runners[1].signal.seen[0].account is None


def test_a_mixed_panel_scores_ahead_what_needs_no_account():
    bars, ensemble = daily([2, 4, 6, 8]), Ensemble(compose(Banker, Echo))
    ensemble.prepare(bars, first_row=2)
    assert len(ensemble.runners[1].signal.seen) == 4
    assert [ensemble.step(bars, 2, holding(2)).vote, ensemble.step(bars, 3, holding(10)).vote] == [6, 12]
    assert ensemble.votes().scores["Banker"].long.tolist() == [2, 4, 6, 16]


def score_in_one_call(composition, bars):
    return score_bars(composition, bars)


both_ways = pytest.mark.parametrize("run", [score_in_one_call, stepped])


@both_ways
@pytest.mark.parametrize("score", [100.5, -1, np.nan, np.inf, None, "high"])
def test_a_score_outside_0_to_100_names_the_signal_and_the_bar(run, score):
    class Wild(Quiet):
        def short_condition(self):
            return score if self.bar.close == 2 else 0

    with pytest.raises(WizardError, match=r"'mine' stopped on the bar of 2024-01-02: its short score is"):
        run(compose(mine=Wild), daily([1, 2, 3]))


@both_ways
@pytest.mark.parametrize("offer", [Proposal(stop=-1), Proposal(take=np.inf), Proposal(size=1.5), 0.5])
def test_an_impossible_proposal_is_refused(run, offer):
    class Greedy(Quiet):
        def proposal(self, side):
            return offer

    with pytest.raises(WizardError, match=r"on the bar of 2024-01-01: its .*long"):
        run(compose(Greedy), daily([1]))


@both_ways
def test_an_exception_names_the_signal_the_bar_and_the_line(run):
    class Faulty(Quiet):
        def update(self, bar):
            self.ratio = 1 / (bar.close - 3)

    message = r"'Faulty' failed on the bar of 2024-01-03: ZeroDivisionError.*\(test_ensemble\.py, line \d+\)"
    with pytest.raises(WizardError, match=message):
        run(compose(Faulty), daily([1, 2, 3]))


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (Scores(np.zeros(2), np.zeros(2)), r"'long' has the shape \(2,\), not \(3,\)"),
        (Scores(np.array([0, 0, 101]), np.zeros(3)), "2024-01-03: its long score is 101"),
        ([0, 0, 0], "must give Scores"),
    ],
)
def test_a_fast_path_is_held_to_the_same_rules(answer, message):
    class Fast(Quiet):
        def score_history(self, history):
            return answer

    with pytest.raises(WizardError, match=message):
        score_bars(compose(Fast), daily([1, 2, 3]))


def test_diagnostics_that_come_and_go_are_refused():
    class Moody(Quiet):
        def diagnostics(self):
            return {"up": 1} if self.bar.close > 1 else {}

    for run in (score_bars, lambda *given: stepped(*given)[0].votes()):
        with pytest.raises(WizardError, match=r"'Moody'.*same keys on every bar"):
            run(compose(Moody), daily([1, 2]))


def test_a_signal_cannot_alter_the_prices():
    class Careless(Quiet):
        def score_history(self, history):
            history.bars.close[:] -= 1

    bars = daily([1, 2])
    with pytest.raises(WizardError, match="read-only"):
        score_bars(compose(Careless), bars)
    assert bars.close.tolist() == [1, 2]


@pytest.mark.parametrize("init", [lambda self: None, lambda self, period=5: None])
def test_a_signal_with_its_own_init_is_pointed_to_start(init):
    with pytest.raises(WizardError, match=r"Mine has an __init__.*def start\(self\)"):
        Ensemble(compose(type("Mine", (Coin,), {"__init__": init})))

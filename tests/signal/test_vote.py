import pytest
from hypothesis import given, strategies as st

from btwizard.signal.composition import compose
from btwizard.signal.ensemble import Ensemble
from tests.signal.toys import Fixed, daily, stepped

BAR = daily([1.1])
both_sides = pytest.mark.parametrize("side", [1, -1], ids=["long", "short"])


def net(score, **common):
    return {"kind": Fixed, "long": max(score, 0), "short": max(-score, 0), **common}


def group(*members, **common):
    return {"signals": {f"m{number}": member for number, member in enumerate(members)}, **common}


def count(*tables):
    """The vote and the veto, which must be the same in one call and bar by bar."""
    votes, (ballot,) = Ensemble(compose(*tables)).score(BAR), stepped(compose(*tables), BAR)[1]
    assert (votes.vote[0], votes.veto[0]) == (ballot.vote, ballot.veto)
    return ballot.vote, ballot.veto


@both_sides
@pytest.mark.parametrize(("first", "vote"), [(100, -12), (10, -30)])
def test_the_divisor_is_the_count_not_the_sum_of_weights(side, first, vote):
    assert count(net(side * first, weight=0.4), net(side * -80, weight=0.8)) == (side * vote, False)


@both_sides
def test_a_silent_signal_counts_in_the_divisor(side):
    assert count(net(side * 90), net(0), net(0))[0] == side * 30


@both_sides
def test_a_signal_of_no_weight_counts_in_the_divisor(side):
    assert count(net(side * 90), net(50, weight=0))[0] == side * 45


@both_sides
def test_an_inverted_signal_is_subtracted(side):
    assert count(net(side * 60), net(side * 20, invert=True))[0] == side * 20


@both_sides
def test_an_ignored_signal_is_left_out_with_its_veto(side):
    assert count(net(side * 60), net(-100, ignore=True, veto=True)) == (side * 60, False)


def test_a_signals_short_score_is_taken_from_its_long_score():
    assert count({"kind": Fixed, "long": 10, "short": 80})[0] == -70


@both_sides
def test_any_signal_can_veto_whatever_its_weight(side):
    assert count(net(side * 60), net(0, veto=True, weight=0)) == (side * 30, True)


def test_a_vote_that_equals_a_threshold_on_paper_does_so_exactly():
    assert count(net(100, weight=0.1), net(100, weight=0.57), net(100, weight=0.23))[0] == 30


@both_sides
def test_a_group_votes_as_one_signal(side):
    assert count(net(side * 20), group(net(side * 90), net(side * -30), net(0), weight=0.5))[0] == side * 15


def test_groups_nest_invert_and_pass_on_a_veto():
    inner = group(net(80), net(0, veto=True), invert=True)
    assert count(group(inner, net(100)), net(10)) == (20, True)


@given(st.lists(st.tuples(st.integers(-100, 100), st.integers(0, 10)), min_size=1, max_size=6))
def test_the_vote_is_the_mean_of_the_weighted_net_scores(seats):
    vote, _ = count(*(net(score, weight=tenths / 10) for score, tenths in seats))
    assert vote == pytest.approx(sum(score * tenths for score, tenths in seats) / 10 / len(seats), abs=1e-9)

import pickle

import pytest

from btwizard.errors import WizardError
from btwizard.signal.composition import Composition, compose
from tests.signal.toys import Echo, Fixed


def test_unnamed_signals_take_their_kinds_name_and_then_a_number():
    assert [voter.name for voter in compose(Fixed, Fixed, "RSI", Fixed3=Echo).voters] == [
        "Fixed",
        "Fixed2",
        "rsi",
        "Fixed3",
    ]


def test_a_composition_is_not_iterable_and_can_be_sent_to_another_process():
    composition = compose("rsi", pair={"signals": {"ma": {"period": 5}}})
    assert pickle.loads(pickle.dumps(composition)) == composition
    with pytest.raises(TypeError):
        iter(composition)


def test_a_table_reads_back_as_the_same_table():
    table = compose(a={"kind": "ma", "period": 5}, b={"signals": {"rsi": {"weight": 0.5}}}).to_table()
    assert Composition.from_table(table).to_table() == table
    assert (table["a"]["period"], table["b"]["signals"]["rsi"]["weight"]) == (5, 0.5)


def test_members_read_their_groups_bars_unless_they_name_their_own():
    members = {"a": {"kind": Fixed}, "b": {"kind": Fixed, "timeframe": "monthly"}}
    signals = compose(slow={"signals": members, "timeframe": "w1"}).signals()
    assert [(voter.name, voter.common.timeframe) for voter in signals] == [
        ("slow.a", "W1"),
        ("slow.b", "MN1"),
    ]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({}, "at least one signal"),
        ({"rsi": 5}, "must be a table"),
        ({"rsy": {}}, "Did you mean 'rsi'"),
        ({"rsi": {"wieght": 1}}, r"signals\.rsi\.wieght.*Did you mean 'weight'"),
        ({"rsi": {"weight": -1}}, r"signals\.rsi\.weight = -1"),
        ({"rsi": {"timeframe": "X9"}}, "Unknown time frame"),
        ({"rsi": {"ignore": True}}, "nothing would vote"),
        ({"a.b": {"kind": "rsi"}}, "has a dot"),
        ({"g": {"signals": {"rsi": {"perod": 3}}}}, r"signals\.g\.signals\.rsi\.perod"),
        ({f"s{number}": {"kind": "rsi"} for number in range(65)}, "the limit is 64"),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(table, message):
    with pytest.raises(WizardError, match=message):
        Composition.from_table(table)


def test_a_live_signal_is_refused_since_each_run_builds_its_own():
    with pytest.raises(WizardError, match="Give the class Fixed"):
        compose(Fixed())

"""Each command, given straight to the machine."""

import pytest

from btwizard.trading.advance import advance
from btwizard.trading.commands import Cancel, Close, Modify, Place, apply
from btwizard.trading.machine import Machine
from btwizard.trading.records import FORCED, LIMIT, MARKET, SIGNAL, AccountLimits, Order
from btwizard.trading.trader import Decision
from tests.markets import spec_of
from tests.trading.candle_table import FLAT, Trade, both_sides, mirrored, trades_of


def ticks(side, pips):
    return 110_000 + 10 * side * pips


def run(side, rows, *commands):
    """The commands of list n are applied at the close of bar n."""
    priced, machine = spec_of().venue().price(mirrored(side, rows)), Machine(AccountLimits(10_000))
    book = machine.add_symbol(priced.terms)
    for row in range(len(rows)):
        book.load_bar(priced, row, at_end=row == len(rows) - 1)
        advance(machine)
        for command in commands[row] if row < len(commands) else ():
            apply(command, book)
    return machine


@both_sides
@pytest.mark.parametrize(("share", "lots"), [(1.0, [0.25]), (0.5, [0.12, 0.13]), (0.02, [0.25])])
def test_a_share_is_closed_at_the_next_open_in_whole_lot_steps(side, share, lots):
    rows = [FLAT, FLAT, (10, 30, 10, 30)]
    ledger = run(side, rows, [Place(Order(side, MARKET, lots=0.25))], [Close(SIGNAL, share)]).ledger
    closed, left = [Trade(1, 0, 2, 10, "signal")] * (share > 0.02), [Trade(1, 0, 2, 30, "end")] * (share < 1)
    assert trades_of(side, ledger) == closed + left
    assert [trade.lots for trade in ledger.trades] == pytest.approx(lots)


@both_sides
def test_a_gap_through_the_stop_comes_before_a_close(side):
    entry = Place(Order(side, MARKET, lots=0.1, stop=200))
    ledger = run(side, [FLAT, FLAT, (-30, -30, -30, -30)], [entry], [Close(FORCED, 0.5)]).ledger
    assert trades_of(side, ledger) == [Trade(1, 0, 2, -30, "stop_loss")]


@both_sides
def test_modify_moves_the_stop_and_the_target(side):
    entry, moved = (
        Place(Order(side, MARKET, lots=0.1, stop=500, take=500)),
        Modify(ticks(side, -10), ticks(side, 70)),
    )
    assert trades_of(
        side, run(side, [FLAT, FLAT, (0, 60, 0, 0), (0, 0, -20, 0)], [entry], [moved]).ledger
    ) == [Trade(1, 0, 3, -10, "stop_loss")]


@both_sides
def test_cancel_takes_out_one_order_and_the_others_add_up(side):
    orders = [Order(side, LIMIT, ticks(side, pips), 0.1) for pips in (-10, -20, -40)]
    machine = run(side, [FLAT, FLAT, (0, 0, -50, 0)], map(Place, orders), [Cancel(orders[1])])
    assert trades_of(side, machine.ledger) == [Trade(2, -25, 2, 0, "end")]
    counts = machine.book(0).counts
    assert (counts.placed, counts.filled, counts.cancelled) == (3, 2, 1)


def test_a_decision_keeps_every_command():
    first, second = Order(1), Order(-1)
    commands = [
        Cancel(first),
        Close(SIGNAL, 1.0),
        Place(first),
        Place(second),
        Modify(1, 2),
        Close(SIGNAL, 0.5),
    ]
    decision = Decision.of(commands)
    assert (decision.cancel, decision.close, decision.entry) == (first, SIGNAL, first)
    assert list(decision.commands()) == commands

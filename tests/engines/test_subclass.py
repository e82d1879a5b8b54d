"""What the manual lets a subclass of WizardStrategy do, and what an ordinary strategy may call its own."""

import backtrader as bt
import pytest

import btwizard as bw
from tests.engines.scripts import Scripted, cerebro_for, flat, script
from tests.markets import candles, votes_of

ROWS = [flat(1.1), flat(1.1), flat(1.101), flat(1.102), flat(1.103)]


def run(strategy, vote, rows=ROWS):
    cerebro = cerebro_for(rows)
    cerebro.addstrategy(strategy, signals=votes_of(candles(rows), vote))
    return cerebro.run()[0]


class Listening(bw.WizardStrategy):
    heard = ()

    def notify_order(self, order):
        if not order.alive():
            self.heard += ((order.getstatusname(), order.info.get("reason"), order.executed.size),)


def test_decide_may_change_the_vote_and_the_decision():
    class Contrary(Listening):
        def decide(self, vote):
            decision = super().decide(vote._replace(vote=-vote.vote))
            return decision._replace(entry=None) if decision.close else decision

    assert run(Contrary, [50, -50]).heard == (("Completed", None, -10_000), ("Completed", "signal", 10_000))


def test_enter_may_change_the_entry():
    class Double(Listening):
        def enter(self, entry):
            entry.lots *= 2
            super().enter(entry)

    assert run(Double, [50]).heard == (("Completed", None, 20_000), ("Completed", "end", -20_000))


def test_the_close_is_reported_cancelled_when_a_gap_stops_the_position_first():
    heard = run(Listening, [50, -50], [flat(1.1), flat(1.1), flat(1.09), flat(1.09)]).heard
    assert heard[1:4] == (
        ("Completed", "stop_loss", -10_000),
        ("Canceled", None, 0),
        ("Completed", None, -10_000),
    )


def test_a_subclass_may_cancel_the_close():
    class Stubborn(Listening):
        def enter(self, entry):
            if entry.side > 0:
                super().enter(entry)
            else:
                self.cancel(*self.broker.get_orders_open())

    assert run(Stubborn, [50, -50]).heard[1:] == (("Canceled", None, 0), ("Completed", "end", -10_000))


def test_a_close_at_a_limit_never_opens_a_position():
    def close_twice(strategy):
        strategy.close(exectype=bt.Order.Limit, price=1.102)
        strategy.close()

    assert script(ROWS, lambda strategy: strategy.buy(size=10_000), close_twice).fills == [
        (10_000, 1.1),
        (-10_000, 1.101),
    ]


def test_a_strategy_may_keep_a_price_line_in_self_close():
    class Aliasing(Scripted):
        def __init__(self):
            self.close = self.data.close

    cerebro = cerebro_for(ROWS)
    cerebro.addstrategy(
        Aliasing, steps={1: lambda strategy: strategy.buy(size=1000 * round(strategy.close[0]))}
    )
    assert cerebro.run()[0].profits == [pytest.approx(2)]

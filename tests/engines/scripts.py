"""Ordinary backtrader strategies, as a script of what to do on which bar."""

import backtrader as bt

from btwizard import FxBroker
from tests.markets import candles


class Scripted(bt.Strategy):
    params = (("steps", None),)

    def start(self):
        self.heard, self.closed, self.kept, self.values = [], [], None, []

    def notify_order(self, order):
        if not order.alive():
            self.heard.append(order)

    def notify_trade(self, trade):
        if trade.isclosed:
            self.closed.append(trade)

    def next(self):
        self.values.append(self.broker.getvalue())
        if step := self.p.steps.get(len(self) - 1):
            self.kept = step(self) or self.kept

    @property
    def fills(self):
        return [
            (order.executed.size, round(order.executed.price, 5))
            for order in self.heard
            if order.executed.size
        ]

    @property
    def statuses(self):
        return [order.getstatusname() for order in self.heard]

    @property
    def profits(self):
        return [round(trade.pnlcomm, 2) for trade in self.closed]


def flat(price):
    return (price,) * 4


def cerebro_for(rows, symbol="EURUSD", days=None, options=None, **settings):
    cerebro = bt.Cerebro(**{"stdstats": False, **(options or {})})
    cerebro.adddata(bt.feeds.PandasData(dataname=candles(rows, days=days).to_frame()), name=symbol)
    cerebro.broker = FxBroker(**{"spread": 0, "swap_markup": 0, "interest": "none", **settings})
    return cerebro


def script(rows, *steps, **settings):
    """Step n runs at the close of bar n."""
    cerebro = cerebro_for(rows, **settings)
    cerebro.addstrategy(Scripted, steps=dict(enumerate(steps)))
    return cerebro.run()[0]

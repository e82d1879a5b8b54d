"""WizardStrategy in your own Cerebro, with backtrader's analyzers and one of your own."""

from collections import Counter

import backtrader as bt  # type: ignore[import-untyped]

import btwizard as bw


class OrderFates(bt.Analyzer):  # type: ignore[misc]
    def start(self) -> None:
        self.rets = Counter[str]()

    def notify_order(self, order: bt.Order) -> None:
        if not order.alive():
            self.rets[order.info.get("reason", order.getstatusname())] += 1


cerebro = bt.Cerebro()
cerebro.adddata(bw.feed("EURUSD", "ecb", start="2020-01-01", end="2023-12-31"))
cerebro.broker = bw.FxBroker(deposit=5000, commission=3.5)
cerebro.addstrategy(bw.WizardStrategy, signals=bw.compose("macd", "rsi"), threshold_open=20, price_level=20)
cerebro.addanalyzer(OrderFates, _name="fates")
cerebro.addanalyzer(bt.analyzers.SQN, _name="quality")
cerebro.addanalyzer(bw.Stats, _name="stats")
analyzers = cerebro.run()[0].analyzers

print(f"Final value: {cerebro.broker.getvalue():,.2f}")
print(f"Sharpe ratio: {analyzers.stats.get_analysis()['sharpe']:.2f}")
print(f"SQN: {analyzers.quality.get_analysis().sqn:.2f}")
print(dict(analyzers.fates.get_analysis()))

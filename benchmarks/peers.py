"""The same bracket strategy in other backtesters. Each function returns a job to time."""

from collections.abc import Callable

import backtrader as bt
import numpy as np
import pandas as pd

PIP = 0.0001
UNITS = 10_000


class Brackets(bt.Strategy):
    params = (
        ("votes", None),
        ("threshold", 10),
        ("entry", 20),
        ("stop", 50),
        ("take", 50),
        ("expiration", 4),
    )

    def start(self) -> None:
        self.entry, self.placed = None, 0

    def next(self) -> None:
        vote, given = self.p.votes[len(self) - 1], self.p
        if self.position:
            return
        if self.entry and self.entry.alive():
            if len(self) - self.placed >= given.expiration:
                self.cancel(self.entry)
        elif abs(vote) >= given.threshold:
            pip = PIP if vote > 0 else -PIP
            price = self.data.close[0] - given.entry * pip
            bracket = self.buy_bracket if vote > 0 else self.sell_bracket
            levels = {"stopprice": price - given.stop * pip, "limitprice": price + given.take * pip}
            self.entry, self.placed = bracket(size=UNITS, price=price, **levels)[0], len(self)


def stock_backtrader(frame: pd.DataFrame, votes: np.ndarray) -> Callable[[], object]:
    """With no observers and no analyzers, which is its fastest."""

    def job() -> object:
        cerebro = bt.Cerebro(stdstats=False)
        cerebro.adddata(bt.feeds.PandasData(dataname=frame))
        cerebro.broker.setcash(1e6)
        cerebro.addstrategy(Brackets, votes=votes.tolist())
        return cerebro.run()

    return job


def backtesting_py(frame: pd.DataFrame, votes: np.ndarray) -> Callable[[], object]:
    import backtesting

    # Its progress bar would be on the clock.
    backtesting.backtesting._tqdm = lambda steps, **options: steps
    listed = votes.tolist()

    class Limits(backtesting.Strategy):
        def init(self) -> None:
            self.placed = 0

        def next(self) -> None:
            row = len(self.data) - 1
            if self.position:
                return
            if self.orders:
                if row - self.placed >= 4:
                    self.orders[0].cancel()
            elif abs(listed[row]) >= 10:
                pip = PIP if listed[row] > 0 else -PIP
                price, self.placed = self.data.Close[-1] - 20 * pip, row
                (self.buy if pip > 0 else self.sell)(
                    size=UNITS, limit=price, sl=price - 50 * pip, tp=price + 50 * pip
                )

    test = backtesting.Backtest(frame.rename(columns=str.title), Limits, cash=1e6, finalize_trades=True)
    return test.run


def vectorbt(frame: pd.DataFrame, votes: np.ndarray, settings: dict[str, np.ndarray]) -> Callable[[], object]:
    """MarketData orders, as it has no pending ones. The signal tables are made beforehand, off the clock."""
    import vectorbt as vbt

    longs, shorts = (side * votes[:, None] >= settings["threshold_open"] for side in (1, -1))
    stops, takes = (
        settings[key][None, :] * PIP / frame["close"].mean() for key in ("stop_level", "take_level")
    )
    prices = {name: frame[name] for name in ("open", "high", "low")}

    def job() -> object:
        portfolio = vbt.Portfolio.from_signals(
            frame["close"],
            longs,
            short_entries=shorts,
            sl_stop=stops,
            tp_stop=takes,
            size=UNITS,
            init_cash=1e6,
            freq="1D",
            **prices,
        )
        return portfolio.sharpe_ratio()

    return job

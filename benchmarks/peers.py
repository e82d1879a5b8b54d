"""Like strategies in other backtesters: brackets on ready votes, and searches over an average's crossings."""

import os
from collections.abc import Callable
from functools import lru_cache

import backtrader as bt
import numpy as np
import pandas as pd

PIP = 0.0001
UNITS = 10_000
_PASSES_A_CALL = 250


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


def raptorbt(frame: pd.DataFrame, periods: np.ndarray, stops: np.ndarray, takes: np.ndarray) -> float:
    """Buy as the close crosses above its average, and sell as it crosses back. It returns the trades a pass.

    Each array has a value a pass. Stops and targets are shares of the price.
    """
    # One core, and no look-up of newer versions.
    os.environ |= {"RAYON_NUM_THREADS": "1", "RAPTORBT_NO_VERSION_CHECK": "1"}
    import raptorbt as rbt

    columns = [np.array(frame[name], float) for name in ("open", "high", "low", "close", "volume")]
    times, close = frame.index.as_unit("ns").asi8.copy(), columns[3]

    @lru_cache(1)
    def signals(period: int) -> tuple[np.ndarray, np.ndarray]:
        above = close > rbt.sma(close, period)
        return above, ~above

    @lru_cache(1)
    def config(stop: float, take: float) -> object:
        made = rbt.BacktestConfig(initial_capital=1e6, fees=1e-4, fill_timing="next_bar_open")
        made.set_fixed_stop(stop)
        made.set_fixed_target(take)
        return made

    trades = []
    for first in range(0, len(periods), _PASSES_A_CALL):
        passes = zip(
            *(column[first : first + _PASSES_A_CALL].tolist() for column in (periods, stops, takes)),
            strict=True,
        )
        items = [
            rbt.BatchSingleItem("", *signals(period), config=config(*levels)) for period, *levels in passes
        ]
        trades += [
            result.metrics.total_trades for _, result in rbt.batch_single_backtest(times, *columns, items)
        ]
    return float(np.mean(trades))


def vectorbt(frame: pd.DataFrame, periods: np.ndarray, stops: np.ndarray, takes: np.ndarray) -> float:
    """The same on its Rust engine, with the Sharpe ratio as the only statistic."""
    import vectorbt as vbt

    vbt.settings["engine"], trades = "rust", []
    prices = {name: frame[name] for name in ("open", "high", "low")}
    for first in range(0, len(periods), _PASSES_A_CALL):
        rows = slice(first, first + _PASSES_A_CALL)
        windows = periods[rows] if np.ptp(periods[rows]) else periods[first : first + 1]
        averages = vbt.MA.run(frame["close"], windows)
        portfolio = vbt.Portfolio.from_signals(
            frame["close"],
            averages.close_crossed_above(averages.ma),
            averages.close_crossed_below(averages.ma),
            sl_stop=stops[None, rows],
            tp_stop=takes[None, rows],
            size=UNITS,
            init_cash=1e7,
            freq="1D",
            engine="rust",
            **prices,
        )
        portfolio.sharpe_ratio()
        trades.append(len(portfolio.order_records) / 2)
    return sum(trades) / len(periods)

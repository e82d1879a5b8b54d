"""What the model is told of each bar. Prices become shares of the price, so no pair needs its own tuning."""

import math
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np

from btwizard import AccountView, Bar, State

from .constants import HORIZONS, LEVEL_HORIZON, SERIES_PLACES
from .indicators import IndicatorWindow
from .tools import opinions

LEVEL_SPAN = 250
DAY_SECONDS = 86_400
EPOCH = datetime(1970, 1, 1)


class FeatureExtractor:
    def __init__(self, series: Sequence[str], spread: float) -> None:
        self._series, self._spread = series, spread
        self._window = IndicatorWindow()
        # A row for each of high, low, volume, ATR and the side series: its count, mean and last value.
        self._levels = [[0.0, 0.0, 0.0] for _ in range(4 + len(series))]
        self._money = (0.0, 0.0)

    def read(self, bar: Bar) -> dict[str, Any]:
        window = self._window
        window.update(bar)
        moment = bar.time.replace(tzinfo=None) - EPOCH
        start = window.closes[-1 - LEVEL_HORIZON]
        ahead = slice(-LEVEL_HORIZON, None)
        extremes = max(list(window.highs)[ahead]) - start, start - min(list(window.lows)[ahead])
        return {
            "features": self._features(bar),
            "tools": opinions(window.before, window.now),
            "returns": [_share(bar.close - window.closes[-1 - h], window.closes[-1 - h]) for h in HORIZONS],
            "excursions": [_share(max(extreme, 0), start) for extreme in extremes],
            "close": float(bar.close),
            "spread": _share(self._spread, bar.close),
            "time": [moment.days, moment.seconds],
            "phases": phases(bar.time),
            "account": self._account(bar.account),
        }

    def state(self) -> State:
        return {
            **self._window.state(),
            "levels": np.array(self._levels),
            "money": np.array(self._money, float),
        }

    def restore(self, state: State) -> None:
        self._window.restore(state)
        self._levels, self._money = state["levels"].tolist(), tuple(state["money"].tolist())

    def _features(self, bar: Bar) -> list[float]:
        """In the order of `BAR_FEATURES`, each centred on zero. The model scales them."""
        now, price = self._window.now, self._window.closes[-2]
        change, body, high, low, atr, macd, macd_signal = (
            _share(distance, price)
            for distance in (
                *(bar.close - price, bar.close - bar.open, bar.high - bar.open, bar.low - bar.open),
                *(now.atr, now.macd, now.macd_signal),
            )
        )
        # asinh is a logarithm that takes zero and negative numbers too.
        outside = [math.asinh(bar.series.get(name, math.nan)) for name in self._series]
        levels = zip(self._levels, [high, low, math.asinh(bar.volume), atr, *outside], strict=True)
        (high, _), (low, _), (volume, _), (atr, _), *series = (_follow(*level) for level in levels)
        of_bar = [change, body, high, low, volume, now.rsi - 50, now.cci, atr, macd, macd_signal]
        series += [(0.0, 0.0)] * (SERIES_PLACES - len(series))
        return of_bar + [value for level_and_change in series for value in level_and_change]

    def _account(self, account: AccountView | None) -> list[float]:
        """The strategy's account, in the order of the fields of `account.RelativeAccount`."""
        if account is None:
            return [0.0] * 5
        balance, equity = self._money
        self._money = account.balance, account.equity
        return [
            _share(account.balance - balance, balance),
            _share(account.equity - equity, equity),
            account.exposure,
            _share(account.open_profit, balance),
            float(account.bars_held),
        ]


def phases(time: datetime) -> list[float]:
    """Where `time` lies in its year, month, week and day, each as a point on a circle."""
    day = (time.hour * 3600 + time.minute * 60 + time.second) / DAY_SECONDS
    turns = (
        (time.timetuple().tm_yday - 1 + day) / 366,
        (time.day - 1 + day) / 31,
        (time.weekday() + day) / 7,
        day,
    )
    return [wave(math.tau * turn) for turn in turns for wave in (math.sin, math.cos)]


def _follow(level: list[float], value: float) -> tuple[float, float]:
    """Move a level's running record on, and give the value less its mean, and less its last value."""
    if not math.isfinite(value):
        return 0.0, 0.0
    count, mean, last = level if level[0] else (0, value, value)
    count = min(int(count) + 1, LEVEL_SPAN)
    level[:] = count, mean + (value - mean) / count, value
    return value - mean, value - last


def _share(part: float, whole: float) -> float:
    return part / abs(whole) if whole else 0.0

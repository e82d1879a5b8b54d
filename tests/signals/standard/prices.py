"""Made-up prices for the standard modules' tests."""

import numpy as np

from btwizard.market.bars import Bars
from btwizard.plugins import registered
from btwizard.signal.contract import History

MODULES = {name: point.load() for name, point in registered("signals").items() if ".standard" in point.module}
VOTING = {name: module for name, module in MODULES.items() if name != "itf"}


def history(close, open=None, high=None, low=None, **rest):
    days = np.datetime64("2010-01-04") + np.arange(len(close))
    return History(Bars.of("EURUSD", days, close, open, high, low, **rest))


def walk(count, seed=0, digits=5):
    random = np.random.default_rng(seed)
    path = (1.2 * np.exp(random.normal(0, 0.002, count * 6).cumsum())).round(digits).reshape(count, 6)
    return history(path[:, -1], path[:, 0], path.max(axis=1), path.min(axis=1))


def scores(signal, bars):
    scored = signal.score_history(bars)
    return np.stack([scored.long, scored.short], axis=1)

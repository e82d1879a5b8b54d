"""Daily bars of a market in which nobody has an edge."""

import numpy as np

from btwizard.market.bars import Bars


def brownian_bars(seed: int, days: int = 1000, daily: float = 0.0065, price: float = 2.0) -> Bars:
    """Bars of a fine, fair walk. Between its steps, the extremes are drawn as those of a Brownian bridge."""
    random, steps = np.random.default_rng(seed), 100
    step = daily / steps**0.5
    moves = random.normal(0, step, (days, steps))
    ends = price + np.cumsum(moves).reshape(days, steps)
    up, down = (np.sqrt(moves**2 - 2 * step**2 * np.log(random.random(moves.shape))) for _ in range(2))
    high, low = (ends + (up - moves) / 2).max(axis=1), (ends - (down + moves) / 2).min(axis=1)
    prices = np.round([ends[:, -1], ends[:, 0] - moves[:, 0], high, low], 5)
    return Bars.of("EURUSD", np.busday_offset("1900-01-01", np.arange(days)), *prices)

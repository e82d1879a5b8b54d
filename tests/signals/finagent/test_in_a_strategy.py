"""FinAgent through the whole product."""

import numpy as np

import btwizard
from benchmarks.synthetic import brownian_bars

BARS = brownian_bars(0, 220)


def backtest(**settings):
    return btwizard.backtest(signals="finagent", data=BARS, settings=settings, doubts=False)


def test_it_can_set_the_strategys_levels_and_size():
    result = backtest(**{"orders.levels_from": "finagent", "orders.size_from": "finagent", "money.lots": 1})
    rows = np.searchsorted(BARS.time, result.orders["time"].to_numpy())
    proposed = result.votes.scores["finagent"].proposals[rows, (result.orders["side"] == "short").astype(int)]
    assert len(rows) > 10
    np.testing.assert_allclose(result.orders[["stop_distance", "take_distance"]], proposed[:, :2], atol=1e-5)
    np.testing.assert_allclose(result.orders["lots"], proposed[:, 2], atol=0.01)


def test_on_the_strategys_account_its_scores_depend_on_the_trades():
    def votes(account, lots):
        return backtest(**{"signals.finagent.account": account, "money.lots": lots}).scores["vote"]

    assert votes("paper", 0.1).equals(votes("paper", 2))
    assert not votes("strategy", 0.1).equals(votes("strategy", 2))

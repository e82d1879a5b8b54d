"""What a result is compared with: one long position, on the same account and with the same costs."""

import statistics
from dataclasses import replace

import numpy as np

from btwizard.engines.backtrader.runner import run_strategy
from btwizard.market.bars import Bars
from btwizard.results.result import Result
from btwizard.signal.composition import compose
from btwizard.signal.contract import Scores
from btwizard.signal.vote import Votes
from btwizard.strategy.spec import StrategySpec
from btwizard.trading.settings import Orders
from btwizard.trading.slots import Choice

# Later trades are sized on profits that the deposit didn't have.
SIZING_TRADES = 25


def usual_lots(result: Result) -> float:
    """The median size of the first trades. With none: the fixed size that was set, or the smallest."""
    if sizes := [trade.lots for trade in result.ledger.trades[:SIZING_TRADES]]:
        return round(statistics.median_low(sizes), 8)
    return float(result.spec.money.to_table().get("lots", result.spec.instrument.min_lots))


def held_beside(result: Result) -> Result:
    return buy_and_hold(result.spec, result.bars, usual_lots(result))


def buy_and_hold(spec: StrategySpec, bars: Bars, lots: float) -> Result:
    """Buy at the first price that a strategy could get, and sell at the last close."""
    holding = replace(
        spec,
        wrapper="wizard",
        signals=compose(hold="ma"),
        orders=Orders.parse({"stop_level": 0, "take_level": 0}),
        money=Choice.of("money", {"kind": "fixed_lot", "lots": lots, "percent": 0}),
        trailing=Choice.of("trailing", {}),
        given={},
    )
    once = Scores(100.0 * (np.arange(len(bars)) == 0), np.zeros(len(bars)))
    votes = Votes(holding.signals, bars.time, {"hold": once})
    return Result.of(holding, run_strategy(holding, bars, 0, votes), votes)

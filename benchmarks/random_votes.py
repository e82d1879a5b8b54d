"""Random votes, traded with several kinds of order. With no edge, they should lose just the spread."""

from pathlib import Path
from typing import Any

import numpy as np

from btwizard import assemble
from btwizard.engines.compiled.sweep import Passes, Sweep
from btwizard.spec.strategy import StrategySpec
from btwizard.trading.statistics import Statistics
from btwizard.trading.votes import BarVotes

# price_level, stop_level, take_level
MARKET = [(0, 50, 50), (0, 15, 15), (0, 20, 100), (0, 0, 0)]
LIMIT = [(20, 50, 50), (20, 0, 20), (20, 15, 15), (20, 100, 30), (40, 30, 0)]
STOP = [(-20, 50, 50), (-20, 20, 60), (-20, 30, 0), (-20, 15, 15), (-40, 0, 20)]
FAR = [(60, 60, 40), (100, 0, 30), (-60, 40, 60), (-100, 30, 0)]
SPREAD = 1
SEEDS = 40
_LEVELS = ("price_level", "stop_level", "take_level")
_PROFIT, _TRADES = (Statistics._fields.index(name) for name in ("net_profit", "trades"))


def daily_strategy(symbol: str, data: Path | str = "ecb", **options: Any) -> StrategySpec:
    """With no cost but the spread, in an account that needs no conversion."""
    account = {"spread": SPREAD, "swap_markup": 0, "interest": "none", "deposit": 1e9, "currency": symbol[3:]}
    table = {"read": {"timeframe": "D1"}, "account": account}
    return assemble(table, signals="ma", symbol=symbol, data=data, **options)


def _passes(sweep: Sweep, settings: list[tuple[int, int, int]], seed: int) -> Passes:
    votes = BarVotes(np.random.default_rng(seed).choice([-100.0, 100.0], len(sweep.bars)))
    return Passes(len(settings), [votes], plans=dict(zip(_LEVELS, np.transpose(settings), strict=True)))


def _pip_value(sweep: Sweep) -> float:
    instrument = sweep.spec.instrument
    return sweep.spec.money.to_table()["lots"] * instrument.contract_size * instrument.pip


def pips_a_trade(
    sweep: Sweep, settings: list[tuple[int, int, int]], seeds: range = range(SEEDS)
) -> np.ndarray:
    """For each setting, the mean over the seeds. Each seed has its own votes and its own paths."""
    runs = np.array([sweep.run(_passes(sweep, settings, seed), path_seed=seed).statistics for seed in seeds])
    return np.mean(runs[..., _PROFIT] / runs[..., _TRADES], axis=0) / _pip_value(sweep)


def trades_in_pips(sweep: Sweep, setting: tuple[int, int, int], seeds: range = range(SEEDS)) -> np.ndarray:
    """Every trade of every seed."""
    reseeded = (
        Sweep(sweep.spec, sweep.bars, sweep.first_row, sweep.priced.with_seed(seed)) for seed in seeds
    )
    runs = [run.trace(_passes(run, [setting], seed)) for run, seed in zip(reseeded, seeds, strict=True)]
    return np.concatenate([run.account.trades.records["profit"] for run in runs]) / _pip_value(sweep)

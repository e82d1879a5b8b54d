"""Compiling the trading rules with numba, once, into the disk cache."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, get_type_hints

import numba
import numpy as np
from numba.extending import register_jitable

from btwizard import trading
from btwizard.engines.compiled import loop
from btwizard.storage import code_digest
from btwizard.trading.paths import MAX_POINTS
from btwizard.trading.records import Counts, Cue, Leg, Order, Period, Plan, Position, Terms, layout
from btwizard.trading.rule import RULES
from btwizard.trading.slots import Entry, Holding
from btwizard.trading.statistics import Curves, measure

# No reference counting, as nothing allocates; and dividing by zero gives inf, with no test for it.
OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
_NOT_INLINED = {"walk", "measure"}
_registered: set[Callable[..., Any]] = set()


def tuple_type(record: Any) -> Any:
    return numba.typeof(record(*(kind() for kind in get_type_hints(record).values())))


def _array(kind: Any, dimensions: int = 1) -> Any:
    return numba.types.Array(
        numba.from_dtype(layout(kind)) if isinstance(kind, type) else kind, dimensions, "C"
    )


SETTINGS_BYTES = _array(numba.uint8)
SIZER = numba.float64(SETTINGS_BYTES, tuple_type(Entry))
TRAILER = numba.types.UniTuple(numba.float64, 2)(SETTINGS_BYTES, tuple_type(Holding))


class Inputs(NamedTuple):
    """What passes choose from. Each table has a row for each choice."""

    cues: Any
    atr: Any
    money_settings: Any
    money_readings: Any
    trailing_settings: Any
    trailing_readings: Any


class Scratch(NamedTuple):
    """One thread's working memory. After a call it holds the last pass's trades and curves."""

    desk: Any
    order: Any
    counts: Any
    trades: Any
    curves: Any
    walks: loop.Walks


def make_scratch(bars: int, legs: int) -> Scratch:
    slots = min(legs, 16_384)
    walks = loop.Walks(np.full(slots, -1), np.zeros(slots, np.int64), np.empty((slots, MAX_POINTS)))
    records = (np.zeros(1, layout(kind)) for kind in (loop.Desk, Order, Counts))
    return Scratch(*records, np.zeros(bars + 1, layout(Position)), np.empty((3, bars)), walks)


def register_rules() -> None:
    """Let compiled code call every rule that has been imported so far, a plug-in's too."""
    for function in set(RULES) - _registered:
        register_jitable(forceinline=function.__name__ not in _NOT_INLINED, **OPTIONS)(function)
        _registered.add(function)


@cache
def rules_digest() -> str:
    """numba watches only the compiled function's own file. Closing over this makes it watch the rules too."""
    return code_digest(Path(trading.__file__).parent, Path(__file__).parent)


@cache
def kernel() -> Callable[..., None]:
    register_rules()
    digest = rules_digest()

    def run_passes(
        terms: Terms,
        periods: Any,
        legs: Any,
        bars_per_year: float,
        plans: Any,
        choices: Any,
        inputs: Inputs,
        lots: Any,
        levels: Any,
        scratch: Scratch,
        statistics: Any,
        blocks: Any,
    ) -> None:
        _ = digest
        counts = scratch.counts[0]
        run = loop.Run(terms, scratch.desk[0], scratch.order[0], counts, scratch.trades, scratch.walks)
        curves = Curves(scratch.curves[0], scratch.curves[1], scratch.curves[2])
        for number in range(len(plans)):
            cues, money, trailing = choices[number, 0], choices[number, 1], choices[number, 2]
            own = (
                inputs.cues[cues],
                inputs.atr,
                inputs.money_readings[choices[number, 3]],
                inputs.trailing_readings[choices[number, 4]],
            )
            sizer, trailer = (
                (inputs.money_settings[money], lots),
                (inputs.trailing_settings[trailing], levels),
            )
            counts.placed = counts.filled = counts.expired = counts.cancelled = 0
            counts.refused_margin = counts.refused_size = 0
            loop.trade_pass(run, periods, legs, plans[number], own, sizer, trailer, curves)
            trades = scratch.trades[: run.desk.closed]
            measured = measure(terms.deposit, bars_per_year, curves, trades, counts, blocks[number])
            for column in range(len(measured)):
                statistics[number, column] = measured[column]

    table, bytes_table = _array(numba.float64, 2), _array(numba.uint8, 2)
    inputs = _array(Cue, 2), _array(numba.float64), bytes_table, table, bytes_table, table
    signature = numba.void(
        *(
            tuple_type(Terms),
            _array(Period),
            _array(Leg),
            numba.float64,
            _array(Plan),
            _array(numba.int64, 2),
        ),
        numba.types.NamedTuple(inputs, Inputs),
        *(numba.types.FunctionType(SIZER), numba.types.FunctionType(TRAILER)),
        *(numba.typeof(make_scratch(1, 1)), table, table),
    )
    compiled: Callable[..., None] = numba.njit(signature, nogil=True, cache=True, **OPTIONS)(run_passes)
    return compiled

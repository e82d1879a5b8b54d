"""Compiling the trading rules with numba, once, into the disk cache."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, cast, get_type_hints

import numba
import numpy as np
from numba.extending import register_jitable

from btwizard import trading
from btwizard.engines.compiled import loop
from btwizard.engines.compiled.race import Walks
from btwizard.storage import code_digest
from btwizard.trading.paths import MAX_POINTS
from btwizard.trading.records import Counts, Cue, Leg, Period, Plan, Position, Terms, layout
from btwizard.trading.rule import RULES
from btwizard.trading.slots import Entry, Holding
from btwizard.trading.statistics import Curves, measure

# No reference counting, as nothing allocates; and dividing by zero gives inf, with no test for it.
OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
_CALLED: dict[str, Any] = {"forceinline": False}
# Sums of finite numbers, which may be taken four at a time.
_REORDERED: dict[str, Any] = {"forceinline": False, "fastmath": {"reassoc", "nnan", "nsz"}}
_SPECIAL: dict[str, dict[str, Any]] = {
    "_draw": _CALLED,
    "measure": _CALLED,
    "trade_pass": _CALLED,
    "_sum_returns": _REORDERED,
    "_margin_use": _REORDERED,
}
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


class Picks(NamedTuple):
    """One pass's row in each table of `Inputs`."""

    cues: int
    money: int
    money_reading: int
    trailing: int
    trailing_reading: int


class Scratch(NamedTuple):
    """One thread's working memory. After a call it holds the last pass's trades and curves."""

    counts: Any
    trades: Any
    curves: Curves
    walks: Walks


def make_scratch(bars: int, legs: int) -> Scratch:
    slots = min(1 << legs.bit_length(), 16_384)
    walks = Walks(
        np.full((slots, 3), -1, np.int32),
        np.empty(slots * MAX_POINTS // 2 + 2 * MAX_POINTS),
        np.zeros(1, np.int64),
    )
    curves = Curves._make(np.empty((3, bars)))
    return Scratch(np.zeros(1, layout(Counts)), np.empty(bars, layout(Position)), curves, walks)


def register_rules() -> None:
    """Let compiled code call every rule that has been imported so far, a plug-in's too."""
    for function in set(RULES) - _registered:
        register_jitable(**_SPECIAL.get(function.__name__, {"forceinline": True}), **OPTIONS)(function)
        _registered.add(function)


def compile_for(signature: Any, function: Callable[..., Any], *, cached: bool) -> Callable[..., Any]:
    compiled: Any = numba.njit(nogil=True, **OPTIONS)(function)
    if cached:
        # With nowhere to write, each process compiles for itself.
        with suppress(RuntimeError):
            compiled.enable_caching()
    compiled.compile(signature)
    compiled.disable_compile()
    return cast(Callable[..., Any], compiled)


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
        carefree: Terms,
        periods: Any,
        legs: Any,
        bars_per_year: float,
        plans: Any,
        picks: Any,
        inputs: Inputs,
        lots: Any,
        levels: Any,
        scratch: Scratch,
        statistics: Any,
        blocks: Any,
    ) -> None:
        _ = digest
        number, careful = 0, False
        while number < len(plans):
            own = picks[number]
            given = loop.Given(
                terms if careful else carefree,
                periods,
                legs,
                (inputs.money_settings[own.money], lots),
                (inputs.trailing_settings[own.trailing], levels),
                inputs.cues[own.cues],
                inputs.atr,
                inputs.money_readings[own.money_reading],
                inputs.trailing_readings[own.trailing_reading],
            )
            closed = loop.trade_pass(given, plans[number], scratch)
            trades, counts = scratch.trades[:closed], scratch.counts[0]
            measured = measure(terms.deposit, bars_per_year, scratch.curves, trades, counts, blocks[number])
            for column in range(len(measured)):
                statistics[number, column] = measured[column]
            # Watching for a stop-out is slow and seldom needed. A pass that came near one is run again.
            near_stop_out = measured.lowest_margin_level_percent < 100 * terms.stop_out + 1
            number += careful or not near_stop_out
            careful = near_stop_out

    table, bytes_table = _array(numba.float64, 2), _array(numba.uint8, 2)
    inputs = _array(Cue, 2), _array(numba.float64), bytes_table, table, bytes_table, table
    market = tuple_type(Terms), tuple_type(Terms), _array(Period), _array(Leg), numba.float64
    passes = _array(Plan), _array(Picks), numba.types.NamedTuple(inputs, Inputs)
    methods = map(numba.types.FunctionType, (SIZER, TRAILER))
    signature = numba.void(*market, *passes, *methods, numba.typeof(make_scratch(1, 1)), table, table)
    return compile_for(signature, run_passes, cached=True)

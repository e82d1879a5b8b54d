"""Compiling the trading rules with numba, once, into the disk cache."""

import sys
import time
from collections.abc import Callable
from functools import cache
from typing import Any, get_type_hints

import numba
import numpy as np

from btwizard import trading
from btwizard.cache import code_fingerprint
from btwizard.engines.compiled.compiling import compile_for, register, register_methods, register_rules
from btwizard.engines.compiled.machine import CompiledBook, CompiledMachine, Prices, start_state
from btwizard.engines.compiled.passes import Inputs, PassResults, Picks, Setup, make_scratch, run_in_groups
from btwizard.trading.commands import apply
from btwizard.trading.plugins import Entry, Holding
from btwizard.trading.records import BarVote, Leg, Plan, PricedBar, Terms, layout


def _tuple(record: Any) -> Any:
    return numba.typeof(record(*(kind() for kind in get_type_hints(record).values())))


def _array(kind: Any, dimensions: int = 1) -> Any:
    return numba.types.Array(
        numba.from_dtype(layout(kind)) if isinstance(kind, type) else kind, dimensions, "C"
    )


_SETTINGS = _array(numba.uint8)
SIZER = numba.float64(_SETTINGS, _tuple(Entry))
TRAILER = numba.types.UniTuple(numba.float64, 2)(_SETTINGS, _tuple(Holding))


@cache
def rules_digest() -> str:
    """numba watches only the compiled function's own file. Closing over this makes it watch the rules too."""
    return code_fingerprint(trading, sys.modules[__name__]) or str(time.time())


@cache
def kernel(symbols: int = 1, orders: int = 1) -> Callable[..., None]:
    """`run_in_groups`, compiled for so many symbols, and so many orders in each."""
    register_rules()
    digest = rules_digest()

    def run_passes(
        setup: Any, plans: Any, picks: Any, inputs: Any, lots: Any, levels: Any, scratch: Any, results: Any
    ) -> None:
        _ = digest
        run_in_groups(setup, plans, picks, inputs, lots, levels, scratch, results)

    terms, bars, legs = (np.zeros(1, layout(kind)) for kind in (Terms, PricedBar, Leg))
    prices = Prices(terms, bars[None], np.zeros(1, np.int64), legs)
    setup = Setup(start_state(0, symbols, orders), prices, prices, 0.0)
    readings, settings = _array(numba.float64, 3), _array(numba.uint8, 2)
    inputs = _array(BarVote, 3), _array(numba.float64, 2), settings, readings, settings, readings
    arguments = (
        numba.typeof(setup),
        _array(Plan),
        _array(Picks),
        numba.types.NamedTuple(inputs, Inputs),
        numba.types.FunctionType(SIZER),
        numba.types.FunctionType(TRAILER),
        numba.typeof(make_scratch(setup)),
        numba.types.NamedUniTuple(_array(numba.float64, 2), 2, PassResults),
    )
    return compile_for(numba.void(*arguments), run_passes, cached=True)


register(apply)
register_methods(CompiledMachine)
register_methods(CompiledBook)

"""Compiling the trading rules with numba, once, into the disk cache."""

import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, cast, get_type_hints

import numba
from numba.extending import register_jitable

from btwizard import trading
from btwizard.cache import code_fingerprint
from btwizard.engines.compiled.groups import (
    Inputs,
    Market,
    PassResults,
    Picks,
    Scratch,
    make_scratch,
    run_in_groups,
)
from btwizard.trading.plugins import Entry, Holding
from btwizard.trading.records import BarVote, Leg, Plan, PricedBar, Terms, layout
from btwizard.trading.rule import RULES

# No reference counting, as nothing allocates; and dividing by zero gives inf, with no test for it.
OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
_CALLED: dict[str, Any] = {"forceinline": False}
# Sums of finite numbers, which may be taken four at a time.
_REORDERED: dict[str, Any] = {"forceinline": False, "fastmath": {"reassoc", "nnan", "nsz"}}
_SPECIAL: dict[str, dict[str, Any]] = {
    "_draw": _CALLED,
    "measure": _CALLED,
    "go_on": _CALLED,
    "_sum_returns": _REORDERED,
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
    return code_fingerprint(trading, sys.modules[__name__]) or str(time.time())


@cache
def kernel() -> Callable[..., None]:
    register_rules()
    digest = rules_digest()

    def run_passes(
        market: Market,
        plans: Any,
        picks: Any,
        inputs: Inputs,
        lots: Any,
        levels: Any,
        scratch: Scratch,
        swept: PassResults,
    ) -> None:
        _ = digest
        run_in_groups(market, plans, picks, inputs, lots, levels, scratch, swept)

    table, bytes_table = _array(numba.float64, 2), _array(numba.uint8, 2)
    market = tuple_type(Terms), tuple_type(Terms), _array(PricedBar), _array(Leg), numba.float64
    inputs = _array(BarVote, 2), _array(numba.float64), bytes_table, table, bytes_table, table
    signature = numba.void(
        numba.types.NamedTuple(market, Market),
        _array(Plan),
        _array(Picks),
        numba.types.NamedTuple(inputs, Inputs),
        numba.types.FunctionType(SIZER),
        numba.types.FunctionType(TRAILER),
        numba.typeof(make_scratch(1, 1, 1)),
        numba.types.NamedUniTuple(table, 2, PassResults),
    )
    return compile_for(signature, run_passes, cached=True)

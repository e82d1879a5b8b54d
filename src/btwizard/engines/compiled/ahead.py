"""Compiling the trading rules in a second process, while this one trains its learners.

The process only fills numba's cache. If it fails, the rules are compiled here when they are needed.
"""

import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from btwizard.cache import cache_folder, code_fingerprint
from btwizard.cores import usable_cores
from btwizard.spec.basket import MAX_SYMBOLS
from btwizard.spec.strategy import StrategySpec
from btwizard.trading.limits import is_limited, limits_of
from btwizard.trading.records import AccountLimits
from btwizard.trading.trader import is_plain

_KERNEL = "btwizard.engines.compiled.kernel"
_SCRIPT = f"import gc, os; gc.disable(); import {_KERNEL} as own; own.kernel({{}}, {{}}); os._exit(0)"
_compilers: list[subprocess.Popen[bytes]] = []


def room_for(symbols: int, plain: bool, limits: AccountLimits) -> tuple[int, int]:
    """The form of the compiled rules: its room for symbols, and for each one's orders."""
    return 1 if symbols == 1 else MAX_SYMBOLS, 1 if plain and not is_limited(limits) else 2


def room_of(members: Sequence[StrategySpec]) -> tuple[int, int]:
    plain = all(is_plain({**dict(member.orders), "exits": len(member.exits)}) for member in members)
    return room_for(len(members), plain, limits_of(members[0].limits, members[0].account.deposit))


@contextmanager
def compiling_ahead(members: Sequence[StrategySpec]) -> Iterator[None]:
    """It is tried once for each form and version, since later runs find the cache filled."""
    symbols, orders = room_of(members)
    if usable_cores() > 1 and _KERNEL not in sys.modules:
        with suppress(OSError):
            (cache_folder("compiled") / f"{code_fingerprint(StrategySpec)}-{symbols}-{orders}").touch(
                exist_ok=False
            )
            script = _SCRIPT.format(symbols, orders)
            quiet = subprocess.DEVNULL
            _compilers.append(
                subprocess.Popen(
                    [sys.executable, "-P", "-c", script], stdin=quiet, stdout=quiet, stderr=quiet
                )
            )
    try:
        yield
    finally:
        while _compilers:
            with _compilers.pop() as compiler:
                compiler.kill()


def wait_for_compiler() -> None:
    for compiler in _compilers:
        compiler.wait()

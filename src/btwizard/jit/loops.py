"""Loops over columns of numbers, which run as Python until they have had enough rows to be worth compiling.

Loading numba takes longer than a few thousand bars do in Python. Both ways give the same numbers.
"""

import sys
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any, Generic, ParamSpec

import numpy as np

from btwizard.cache import code_fingerprint
from btwizard.plugins import is_built_in

Arguments = ParamSpec("Arguments")
ROWS_IN_PYTHON = 20_000


class Loop(Generic[Arguments]):
    """It fills arrays. It takes numbers, flat arrays and named tuples of them, and may call rules.

    Of a loop that is made for one rule, that rule is the `author`, and gives the compiled code its name.
    """

    def __init__(self, function: Callable[Arguments, None], author: Callable[..., Any] | None = None) -> None:
        self._function, self._author, self._rows = function, author or function, 0

    def __call__(self, rows: int, /, *arguments: Arguments.args, **_: Arguments.kwargs) -> None:
        """`rows` measures the work."""
        self._rows += rows
        if self._rows > ROWS_IN_PYTHON:
            self._compiled(*map(_for_numba, arguments))
        else:
            function: Any = self._function
            function(*map(_for_python, arguments))

    @cached_property
    def _compiled(self) -> Any:
        from btwizard.jit.compiling import compile_lazily, register, register_rules

        function: Any = self._function
        register_rules()
        register(function)
        digest = _digest(self._author.__module__) if is_built_in(self._author) else None

        def call(*arguments: Any) -> None:
            _ = digest
            function(*arguments)

        # Compiled code is linked by name.
        call.__qualname__ = f"loop_{self._author.__qualname__}"
        return compile_lazily(call, cached=bool(digest))


@cache
def _digest(module: str) -> str | None:
    """numba watches only this file. Closing over the digest makes it watch the rest of the code too."""
    return code_fingerprint(Loop, sys.modules[module])


def _for_numba(given: Any) -> Any:
    """A read-only or strided array is another type to numba, and would be compiled for again."""
    if isinstance(given, np.ndarray):
        return given if given.flags.carray else given.copy()
    return given._make(map(_for_numba, given)) if hasattr(given, "_make") else given


def _for_python(given: Any) -> Any:
    """A memory view gives plain floats, which are several times as fast as NumPy's."""
    if isinstance(given, np.ndarray):
        return given.data
    return given._make(map(_for_python, given)) if hasattr(given, "_make") else given

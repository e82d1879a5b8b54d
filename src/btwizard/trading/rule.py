"""The mark on a function that backtrader and `next` run as plain Python, and the sweep compiles."""

from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

RULES: list[Callable[..., Any]] = []


def rule(function: Function) -> Function:
    """List `function` for numba, which is slow to import and so is left to the sweep."""
    RULES.append(function)
    return function

"""The mark on a function that backtrader and `next` run as plain Python, and the sweep compiles."""

from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

RULES: list[Callable[..., Any]] = []
ONLY_FOR: dict[Callable[..., Any], str] = {}


def rule(function: Function) -> Function:
    """List `function` for numba, which is slow to import and so is left to the sweep."""
    RULES.append(function)
    return function


def basket_rule(function: Function) -> Function:
    """A rule that is never reached with one symbol, so compiling leaves it out. It takes the machine."""
    ONLY_FOR[function] = "basket"
    return rule(function)


def extra_rule(function: Function) -> Function:
    """The same for a rule that a `plain` machine never reaches. It takes the machine or a book."""
    ONLY_FOR[function] = "extras"
    return rule(function)

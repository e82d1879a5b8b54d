"""The axes of a search over a basket. A key reaches the symbols that don't override it."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from btwizard.errors import WizardError
from btwizard.market.instrument import plain_symbol
from btwizard.search.axes import Axis, bare_key, make_axes, spelt_ranges
from btwizard.spec.basket import SHARED_KEYS, naming, read_overrides, sets_key
from btwizard.spec.strategy import StrategySpec


def keys_for(spec: StrategySpec, member: StrategySpec, keys: Collection[str]) -> dict[str, str]:
    """The searched keys that reach a symbol of a basket, each with the name that it has there."""
    prefix = f"overrides.{plain_symbol(member.symbol)}."
    own = {key: key.removeprefix(prefix) for key in keys if key.startswith(prefix)}
    given = read_overrides(dict(spec.given), [other.symbol for other in spec.basket])
    override = given.get(plain_symbol(member.symbol), {})
    shared = (key for key in keys if not key.startswith("overrides.") and key not in own.values())
    return {key: key for key in shared if not sets_key(override, key)} | own


def basket_axes(spec: StrategySpec, ranges: Mapping[str, Any]) -> tuple[Axis, ...]:
    ranges = spelt_ranges(ranges)
    for key in ranges:
        if key == "symbol":
            raise WizardError("A basket trades all of its symbols. To choose among them, use scout.")
        if key.startswith("overrides.") and any(
            f"{bare_key(key)}.".startswith(f"{shared}.") for shared in SHARED_KEYS
        ):
            raise WizardError(f"All symbols share {bare_key(key)}, so search that.")
    axes: dict[str, Axis] = {}
    for member in spec.basket:
        names = keys_for(spec, member, ranges)
        with naming(member.symbol):
            own = make_axes(member, {name: ranges[key] for key, name in names.items()})
        for key, axis in zip(names, own, strict=True):
            if not np.array_equal(axes.setdefault(key, replace(axis, key=key)).values, axis.values):
                raise WizardError(f"The usual range of {key} differs from symbol to symbol. Give one.")
    for key in ranges.keys() - axes.keys():
        raise WizardError(
            f"'{key}' reaches no symbol of the basket. Search one symbol's as overrides.SYMBOL.KEY."
        )
    return tuple(axes[key] for key in ranges)

"""Changing a strategy's table by dotted keys, before it is checked."""

from collections.abc import Mapping
from typing import Any

from btwizard.errors import WizardError, suggest
from btwizard.market.instrument import is_known, plain_symbol
from btwizard.settings import refuse_deep
from btwizard.signal.composition import CommonSettings, Composition
from btwizard.spec.basket import member_table, symbol_list
from btwizard.spec.costs import leave_symbol
from btwizard.spec.rules import DEFAULT_KINDS, RuleSpec

DEFAULT_SYMBOL = "EURUSD"


def symbol_of(table: Mapping[str, Any]) -> str:
    symbol = str(table.get("symbol", DEFAULT_SYMBOL))
    return plain_symbol(symbol) if is_known(symbol) else symbol


def changed(table: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of a strategy's table with these dotted keys set.

    A new kind drops the old one's settings, and a new symbol what held for the old one alone.
    """
    table = plain_table(table)
    symbol = table.get("symbol")
    if changes.get("symbols") is not None:
        if symbol is not None:
            leave_symbol(
                table, stays=plain_symbol(symbol) in map(plain_symbol, symbol_list(changes["symbols"]))
            )
        table.pop("symbol", None)
    elif symbol is not None and plain_symbol(changes.get("symbol", symbol)) != plain_symbol(symbol):
        leave_symbol(table)
    if changes.get("symbol") is not None and table.keys() & {"symbols", "overrides"}:
        table = member_table(table, symbol_of(changes))
    is_basket = changes.get("symbols", table.get("symbols")) is not None
    for key in sorted(changes, key=lambda key: not key.lower().endswith(".kind")):
        *path, last = key.split(".")
        traded = plain_symbol(changes.get("symbol") or symbol or DEFAULT_SYMBOL)
        if len(path) == 2 and (path[0].lower(), plain_symbol(path[1])) == ("costs", traded) and not is_basket:
            # Or the strategy's own [account] would overrule it.
            path = ["account"]
        place, is_name = table, False
        if overriding := len(path) > 1 and path[0].lower() == "overrides":
            path[1] = plain_symbol(path[1])
        for part in path:
            part = part if is_name else part.lower()
            if is_name and part not in place and last.lower() != "kind" and not overriding:
                raise WizardError(f"Unknown signal name '{part}' in '{key}'. {suggest(part, place)}")
            place, is_name = place.setdefault(part, {}), part == "signals" and not is_name
            if not isinstance(place, dict):
                raise WizardError(f"Unknown setting '{key}': {part} has no keys of its own.")
        last = last if is_name else last.lower()
        if (
            path
            and last == "kind"
            and place.get("kind", DEFAULT_KINDS.get(path[-1], path[-1])) != changes[key]
        ):
            for old in place.keys() - CommonSettings.model_fields.keys():
                del place[old]
        if changes[key] is None:
            place.pop(last, None)
        else:
            place[last] = changes[key]
    return plain_table(table)


def plain_table(table: Mapping[str, Any], *, names: bool = False) -> dict[str, Any]:
    """A deep copy with keys in lower case, apart from the names of signals."""
    refuse_deep(table, "the strategy")
    copied: dict[str, Any] = {}
    for spelt, value in table.items():
        key = spelt if names else spelt.lower()
        if key in copied:
            raise WizardError(f"The setting '{key}' is given twice, in different letter cases.")
        if isinstance(value, Composition | RuleSpec):
            value = value.to_table(defaults=False)
        is_table = isinstance(value, Mapping)
        copied[key] = plain_table(value, names=key == "signals" and not names) if is_table else value
    return copied

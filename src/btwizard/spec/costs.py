"""Spreads, swap points and interest rates belong to one symbol. `[costs.SYMBOL]` holds those of others."""

from collections.abc import Iterable, Mapping
from typing import Any

from btwizard.errors import WizardError, suggest
from btwizard.frames import Frame, with_frames
from btwizard.market.instrument import is_known, plain_symbol
from btwizard.trading.settings import SYMBOL_COSTS, Account

Costs = dict[str, dict[str, Any]]
"""By the symbol's plain name."""


def read_costs(given: Mapping[str, Any]) -> Costs:
    costs = {}
    for symbol, table in given.items():
        place = f"costs.{plain_symbol(symbol)}"
        if not isinstance(table, Mapping):
            raise WizardError(f"{place} is a symbol's table of costs, as in costs.USDJPY.spread = 1.2.")
        for key in table.keys() - SYMBOL_COSTS:
            raise WizardError(f"Unknown setting '{place}.{key}'. {suggest(key, SYMBOL_COSTS)}")
        costs[plain_symbol(symbol)] = symbol_costs(Account.parse(table, place).to_table() | _frames_in(table))
    return costs


def refuse_unknown_symbols(costs: Costs, traded: Iterable[str]) -> None:
    for name in costs.keys() - set(map(plain_symbol, traded)):
        if not is_known(name):
            raise WizardError(f"costs.{name}: no such symbol is known, or is traded here.")


def belongs_to_symbol(key: str) -> bool:
    section, _, name = key.lower().partition(".")
    return (
        section == "instrument"
        or key.lower() == "fills.fine_data"
        or (section == "account" and name in SYMBOL_COSTS)
    )


def symbol_costs(account: Mapping[str, Any]) -> dict[str, Any]:
    return {key: account[key] for key in SYMBOL_COSTS if account.get(key) is not None}


def without_symbol_costs(account: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in account.items() if key not in SYMBOL_COSTS}


def leave_symbol(table: dict[str, Any], *, stays: bool = False) -> None:
    """Take what is true of its symbol alone out of a strategy's table. The costs are kept under its name.

    So is the rest, if the symbol `stays` in a basket.
    """
    own = {"instrument": table.pop("instrument")} if "instrument" in table else {}
    if isinstance(fills := table.get("fills"), dict) and "fine_data" in fills:
        own["fills"] = {"fine_data": fills.pop("fine_data")}
    if stays and own:
        table.setdefault("overrides", {}).setdefault(plain_symbol(table["symbol"]).lower(), {}).update(own)
    account, costs = table.get("account"), table.get("costs", {})
    if isinstance(account, dict) and isinstance(costs, dict) and (moved := symbol_costs(account)):
        name = plain_symbol(table["symbol"]).lower()
        table["account"] = without_symbol_costs(account)
        if stays or is_known(name):
            table["costs"] = costs | {name: {**costs.get(name, {}), **moved}}


def costs_note(owner: str, account: Mapping[str, Any], others: list[str]) -> list[str]:
    """What to tell a user whose costs don't reach these other symbols."""
    if not (others and (keys := list(symbol_costs(account)))):
        return []
    return [
        f"account.{', '.join(keys)}: given for {owner}, so not used for {', '.join(others)}."
        f" Set another symbol's as in costs.{others[0]}.{keys[0]}."
    ]


def _frames_in(table: Mapping[str, Any]) -> dict[str, Frame]:
    return {key: value for key, value in with_frames(dict(table)).items() if isinstance(value, Frame)}

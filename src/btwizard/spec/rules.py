"""A money, trailing or exit rule with its settings, as a frozen description."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from btwizard.errors import WizardError, suggest
from btwizard.market.instrument import Instrument
from btwizard.plugins import find_plugin, kind_name
from btwizard.trading.levels import orders_for
from btwizard.trading.plugins import ExitRule, MoneyRule, TrailingRule, defines
from btwizard.trading.settings import Orders

DEFAULT_KINDS = {"money": "fixed_lot", "trailing": "none"}
MAX_EXITS = 32
RuleGroup = Literal["money", "trailing", "exits"]
_BASES: dict[str, Any] = {"money": MoneyRule, "trailing": TrailingRule, "exits": ExitRule}
_EXIT_METHODS = ("levels", "share_to_close", "resting_close", "deadline")


@dataclass(frozen=True)
class RuleSpec:
    """A money, trailing or exit rule with its settings. A description only: each run builds its own."""

    group: RuleGroup
    kind: str | type
    settings: Mapping[str, Any]

    @classmethod
    def of(cls, group: RuleGroup, given: Any, name: str = "") -> "RuleSpec":
        """From a table with an optional `kind`, or from a kind alone. An exit rule has a `name`."""
        if isinstance(given, RuleSpec):
            return given
        table = dict(given) if isinstance(given, Mapping) else {"kind": given}
        choice = cls(group, table.pop("kind", DEFAULT_KINDS.get(group, name)), table)
        section = f"{group}.{name}" if name else group
        if not isinstance(choice.kind, str | type):
            raise WizardError(f"{section}.kind = {choice.kind!r}: should be the name of a rule.")
        try:
            declared = choice.rule_class().Settings
        except WizardError as error:
            if name and choice.kind is name:
                error.args = (f"{error} A name of your own needs a kind, as in {section}.kind = 'partial'.",)
            raise
        if group == "exits" and not any(defines(choice.rule_class(), method) for method in _EXIT_METHODS):
            raise WizardError(f"The exit rule {choice.name} defines none of {', '.join(_EXIT_METHODS)}.")
        for key in table.keys() - declared.model_fields.keys():
            hint = suggest(key, [*declared.model_fields, "kind"])
            raise WizardError(f"Unknown setting '{section}.{key}' for the kind '{choice.name}'. {hint}")
        declared.parse(table, section)
        return choice

    @property
    def name(self) -> str:
        return kind_name(self.group, self.kind)

    def rule_class(self) -> Any:
        return find_plugin(self.group, self.kind, _BASES[self.group])

    def build(self, instrument: Instrument, period: np.timedelta64) -> Any:
        built = self.rule_class()(**self.settings)
        built.start(instrument, period)
        return built

    def to_table(self, *, defaults: bool = True) -> dict[str, Any]:
        if not defaults:
            return {"kind": self.kind, **self.settings}
        return {"kind": self.name, **self.rule_class().Settings.parse(self.settings).to_table()}


def money(kind: str | type, **settings: Any) -> RuleSpec:
    """Describe a money rule, as in `money("fixed_risk", percent=2)`."""
    return RuleSpec.of("money", {"kind": kind, **settings})


def trailing(kind: str | type, **settings: Any) -> RuleSpec:
    """Describe a trailing rule, as in `trailing("atr", multiple=3)`."""
    return RuleSpec.of("trailing", {"kind": kind, **settings})


def exit_rule(kind: str | type, **settings: Any) -> RuleSpec:
    """Describe an exit rule, as in `exit_rule("break_even", after=30)`."""
    return RuleSpec.of("exits", {"kind": kind, **settings})


def read_exits(given: Any) -> dict[str, RuleSpec]:
    """From tables by name, or from a list of rules."""
    if not isinstance(given, Mapping):
        given = {
            str(place): rule for place, rule in enumerate([given] if isinstance(given, RuleSpec) else given)
        }
    if len(given) > MAX_EXITS:
        raise WizardError(f"A strategy may have up to {MAX_EXITS} exit rules, not {len(given)}.")
    for name, table in given.items():
        if "." in name or not isinstance(table, Mapping | RuleSpec):
            raise WizardError(f"exits.{name} is an exit rule's table, as in exits.time.bars = 5.")
    return {name: RuleSpec.of("exits", table, name) for name, table in given.items()}


def has_distances(table: Mapping[str, Any]) -> bool:
    """Whether it gives any in `orders.unit`, besides the three levels."""
    declared = (
        one
        for rule in read_exits(table.get("exits", {})).values()
        for one in rule.rule_class().Settings.declarations()
    )
    return bool(table.get("orders", {}).get("add_step")) or any(
        "in orders.unit" in one.help for one in declared
    )


def orders_of(instrument: Instrument, table: Mapping[str, Any]) -> Orders:
    """Those distances are in pips, like any other that the user gives, unless a unit is named."""
    orders = table.get("orders", {})
    return orders_for(instrument, {"unit": "pips", **orders} if has_distances(table) else orders)

"""A money or trailing rule with its settings, as a frozen description."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from btwizard.errors import WizardError, suggest
from btwizard.market.instrument import Instrument
from btwizard.plugins import find_plugin, kind_name
from btwizard.trading.plugins import MoneyRule, TrailingRule

DEFAULT_KINDS = {"money": "fixed_lot", "trailing": "none"}


@dataclass(frozen=True)
class RuleSpec:
    """A money or trailing rule with its settings. A description only: each run builds its own."""

    group: Literal["money", "trailing"]
    kind: str | type
    settings: Mapping[str, Any]

    @classmethod
    def of(cls, group: Literal["money", "trailing"], given: Any) -> "RuleSpec":
        """From a table with an optional `kind`, or from a kind alone."""
        if isinstance(given, RuleSpec):
            return given
        table = dict(given) if isinstance(given, Mapping) else {"kind": given}
        choice = cls(group, table.pop("kind", DEFAULT_KINDS[group]), table)
        if not isinstance(choice.kind, str | type):
            raise WizardError(f"{group}.kind = {choice.kind!r}: should be the name of a {group} rule.")
        declared = choice.rule_class().Settings
        for key in table.keys() - declared.model_fields.keys():
            hint = suggest(key, [*declared.model_fields, "kind"])
            raise WizardError(f"Unknown setting '{group}.{key}' for the kind '{choice.name}'. {hint}")
        declared.parse(table, group)
        return choice

    @property
    def name(self) -> str:
        return kind_name(self.group, self.kind)

    def rule_class(self) -> Any:
        base: Any = MoneyRule if self.group == "money" else TrailingRule
        return find_plugin(self.group, self.kind, base)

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

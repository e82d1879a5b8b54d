"""Money and trailing rules for the sweep: the method compiled, and the readings worked out beforehand."""

import sys
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from btwizard.arrays import Floats
from btwizard.cache import code_fingerprint
from btwizard.engines.compiled.compiling import compile_for, register, register_rules
from btwizard.engines.compiled.kernel import SIZER, TRAILER, rules_digest
from btwizard.engines.compiled.memory import as_record
from btwizard.errors import WizardError
from btwizard.market.bars import Bars
from btwizard.settings import Settings
from btwizard.signal.contract import History
from btwizard.spec.rules import RuleSpec
from btwizard.trading.costs import whole_lots
from btwizard.trading.plugins import Entry, MoneyRule, StrategyRule
from btwizard.trading.records import Terms, layout
from btwizard.trading.trader import naming_failures


class NotCompilableError(WizardError):
    """The strategy can run on backtrader alone."""


class _Self(NamedTuple):
    """Stands for `self` in compiled code."""

    settings: Any


def _settings_layout(declared: type[Settings]) -> np.dtype[Any]:
    fields = declared.model_fields
    numbers = {
        name: field.annotation for name, field in fields.items() if field.annotation in (int, float, bool)
    }
    return layout(type("Numbers", (), {"__annotations__": numbers or {"unused": int}}))


def settings_table(rules: Sequence[StrategyRule]) -> Any:
    """The numbers among each rule's settings, as a row of bytes."""
    kind = _settings_layout(rules[0].Settings)
    rows = [tuple(getattr(rule.settings, name, 0) for name in kind.names or ()) for rule in rules]
    return np.array(rows, kind).view(np.uint8).reshape(len(rules), -1)


def constant_lots(rule: MoneyRule, terms: Terms) -> float:
    """0 unless the rule's own class says that every entry gets the same size."""
    if not vars(type(rule)).get("constant"):
        return 0.0
    limits = {name: getattr(terms, name) for name in ("min_lots", "lot_step", "max_lots")}
    return whole_lots(terms, rule.lots(Entry._make(limits.get(name, 0) for name in Entry._fields)))


def readings_of(rule: StrategyRule, bars: Bars) -> Floats:
    with naming_failures(rule):
        return np.array([rule.observe(bar) for bar in History(bars)], float)


def compiled_method(choice: RuleSpec) -> Callable[..., Any]:
    rule = choice.rule_class()
    compiled = _compile(rule)
    if isinstance(compiled, str):
        raise NotCompilableError(f"numba can't compile the {choice.group} rule {rule.__name__}: {compiled}")
    return compiled


@cache
def _compile(rule: Any) -> Callable[..., Any] | str:
    """The compiled method, or why there is none."""
    method, signature = (rule.lots, SIZER) if issubclass(rule, MoneyRule) else (rule.levels, TRAILER)
    register_rules()
    register(method)
    kind = _settings_layout(rule.Settings)
    # A user's rule may read other files, which the cache would not watch.
    built_in = method.__module__.startswith("btwizard.")
    digest = rules_digest() + str(code_fingerprint(sys.modules[method.__module__])) if built_in else ""

    def call(settings: Any, given: Any) -> Any:
        _ = digest
        return method(_Self(as_record(settings, kind)), given)

    # Compiled code is linked by name, so each rule's needs its own.
    call.__qualname__ = f"call_{rule.__name__}_{digest[-12:] or id(rule)}"
    try:
        return compile_for(signature, call, cached=built_in)
    except (NumbaError, UnsupportedBytecodeError):
        return "it uses more than its argument, math, and the numbers in self.settings."

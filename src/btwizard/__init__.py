"""The MQL5 Wizard for backtrader. Public names are imported when first used, so the command starts fast."""

from importlib import import_module
from typing import Any

_HOMES = {
    "errors": ["WizardError"],
    "settings": ["Settings", "setting"],
    "signal.contract": ["Bar", "Context", "History", "Needs", "Proposal", "Scores", "SideSeries", "Signal"],
    "signal.composition": ["compose"],
    "signal.check": ["check_signal"],
    "signal.vote": ["Votes"],
    "market.source": ["Source"],
    "trading.slots": ["Entry", "Holding", "MoneyRule", "TrailingRule", "money", "trailing"],
    "strategy.assembly": ["assemble"],
    "strategy.files": ["load_strategy", "save_strategy"],
    "live.daily": ["next_orders"],
    "running": ["backtest", "feed", "score"],
    "search.optimizing": ["optimize"],
    "search.walking": ["walkforward"],
    "search.scouting": ["scout"],
    "results.report": ["write_report"],
    "results.result": ["Result", "scores_frame"],
    "engines.backtrader.broker": ["FxBroker"],
    "engines.backtrader.analyzer": ["Stats"],
    "engines.backtrader.indicator": ["SignalIndicator"],
}
_MODULES = {name: module for module, names in _HOMES.items() for name in names}
__all__ = [*_MODULES, "WizardStrategy"]


def __getattr__(name: str) -> Any:
    if name == "WizardStrategy":
        return import_module("btwizard.plugins").registered("wrappers")["wizard"].load()
    if name not in _MODULES:
        raise AttributeError(f"module 'btwizard' has no attribute '{name}'")
    return getattr(import_module(f"btwizard.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__

"""The file names inside a strategy. A strategy file gives them relative to its own folder."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from btwizard.errors import WizardError
from btwizard.market.loading import names_a_source
from btwizard.plugins import Group, Plugin, find_plugin
from btwizard.signal.contract import SideSeries
from btwizard.spec.basket import filled
from btwizard.trading.settings import Account, Fills

Move = Callable[[str], str]


def move_paths(table: dict[str, Any], move: Move, opened: Move) -> None:
    """Replace each file name in a table by `move` of it. `opened` gives a name that opens from here."""
    for _, override in _tables_in(table, "overrides"):
        _move_override(override, table, move, opened)
    _move_data(table, move)
    _move_class(table, "wrapper", move)
    for section, declared in (("account", Account), ("fills", Fills)):
        _move_keys(table.get(section), declared.path_keys(), move)
    for costs in table["costs"].values() if isinstance(table.get("costs"), dict) else ():
        _move_keys(costs, Account.path_keys(), move)
    _move_plugin(table.get("money"), "money", None, move, opened)
    _move_plugin(table.get("trailing"), "trailing", None, move, opened)
    _move_signals(table.get("signals"), move, opened)
    for name, rule in _tables_in(table, "exits"):
        _move_plugin(rule, "exits", name, move, opened)


def _tables_in(table: dict[str, Any], key: str) -> list[tuple[str, dict[str, Any]]]:
    inner = table[key] if isinstance(table.get(key), dict) else {}
    return [(name, part) for name, part in inner.items() if isinstance(part, dict)]


def _move_override(override: dict[str, Any], shared: dict[str, Any], move: Move, opened: Move) -> None:
    """Which of a plug-in's keys are files depends on its kind, which an override may leave to the basket."""
    pairs = [(override.get(key), shared.get(key)) for key in ("money", "trailing")]
    for key in ("signals", "exits"):
        pairs += [(part, dict(_tables_in(shared, key)).get(name)) for name, part in _tables_in(override, key)]
    lent = []
    for own, base in pairs:
        if isinstance(own, dict) and isinstance(base, dict) and "kind" in base.keys() - own.keys():
            own["kind"] = base["kind"]
            lent.append(own)
    move_paths(override, move, opened)
    for own in lent:
        del own["kind"]


def files_of(table: dict[str, Any]) -> list[str]:
    """Every file that a strategy's table names."""
    names: list[str] = []

    def note(name: str) -> str:
        names.append(name)
        return name

    move_paths(table, note, str)
    return [
        filled(name, symbol) for name in names for symbol in table.get("symbols") or [table.get("symbol", "")]
    ]


def _move_signals(signals: Any, move: Move, opened: Move) -> None:
    for name, table in signals.items() if isinstance(signals, Mapping) else ():
        if not isinstance(table, dict):
            continue
        _move_data(table, move)
        if "signals" in table:
            _move_signals(table["signals"], move, opened)
            continue
        _move_plugin(table, "signals", name, move, opened)
        for value in table.values():
            for series in value if isinstance(value, list | tuple) else [value]:
                if isinstance(series, dict) and series.keys() <= SideSeries.model_fields.keys():
                    _move_keys(series, SideSeries.path_keys(), move)


def _move_plugin(table: Any, group: Group, default: str | None, move: Move, opened: Move) -> None:
    if not isinstance(table, dict) or not (kind := table.get("kind", default)):
        return
    findable = {"kind": kind}
    _move_class(findable, "kind", opened)
    _move_class(table, "kind", move)
    try:
        declared = find_plugin(group, findable["kind"], Plugin).Settings
    except WizardError:
        # Checking the strategy reports this, with the key's place.
        return
    _move_keys(table, declared.path_keys(), move)


def _move_keys(table: Any, keys: list[str], move: Move) -> None:
    for key in keys:
        if isinstance(table, dict) and isinstance(table.get(key), str | Path):
            table[key] = move(str(table[key]))
        elif isinstance(table, dict) and isinstance(table.get(key), list | tuple):
            table[key] = [move(str(name)) if isinstance(name, str | Path) else name for name in table[key]]


def _move_class(table: dict[str, Any], key: str, move: Move) -> bool:
    file, colon, name = str(table.get(key)).rpartition(":")
    if is_class := isinstance(table.get(key), str) and bool(colon) and file.endswith(".py"):
        table[key] = f"{move(file)}:{name}"
    return is_class


def _move_data(table: dict[str, Any], move: Move) -> None:
    given = table.get("data")
    if not (_move_class(table, "data", move) or (isinstance(given, str) and names_a_source(given))):
        _move_keys(table, ["data"], move)

"""MetaTrader's `.set` files, as strategies."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from btwizard.errors import WizardError
from btwizard.metatrader.expert import IGNORE, SILENT, ExpertPart, read_expert
from btwizard.metatrader.lines import Input
from btwizard.metatrader.names import ORDER_INPUTS, TIME_FILTER
from btwizard.metatrader.values import Range, read_range, read_value
from btwizard.settings import Declaration
from btwizard.signal.composition import free_name


@dataclass(frozen=True)
class SetFile:
    table: dict[str, Any] = field(default_factory=dict)
    """A strategy table. The file names no symbol, data or account, so neither does this."""
    ranges: dict[str, Range] = field(default_factory=dict)
    """What the file marks for optimising, by dotted key."""
    notes: list[str] = field(default_factory=list)
    """What the user should be told about the reading."""


def read_set_file(path: Path | str, supplied: Mapping[str, str] | None = None) -> SetFile:
    """Read the inputs of an expert that the MQL5 Wizard made.

    `supplied` settles third parties' modules, by name: a plug-in's kind, "silent" or "ignore".
    """
    expert = read_expert(Path(path), supplied or {})
    read = SetFile({"signals": {}, "orders": {"expiration_unit": "calendar"}})
    for name, key in ORDER_INPUTS.items():
        if name in expert.orders:
            read.table["orders"][key] = _take(read, f"orders.{key}", expert.orders[name], None)
        else:
            read.notes.append(f"{path} has no {name}, so orders.{key} has its default.")
    for part in expert.parts:
        if part.kind == IGNORE:
            read.notes.append(f"{part.prefix} is left out, so the trades will differ from MetaTrader's.")
        elif part.group == "signals":
            _add_signal(read, part)
        elif part.group in read.table:
            raise WizardError(
                f"{path} has two {part.group} rules. Drop one, as in --module {part.prefix}={IGNORE}."
            )
        else:
            read.table[part.group] = _settings(read, part, part.group)
    if not read.table["signals"]:
        raise WizardError(f"{path} leaves no signal module to vote.")
    # The Wizard's rules that do nothing have no inputs.
    for group in ("money", "trailing"):
        read.table.setdefault(group, {"kind": "none"})
    return read


def _add_signal(read: SetFile, part: ExpertPart) -> None:
    signals = read.table["signals"]
    if part.kind == SILENT:
        # A time filter that forbids nothing counts in the vote, and has no score.
        signals[free_name(part.label, signals)] = {"kind": TIME_FILTER}
        return
    name = free_name(part.kind, signals)
    if name != free_name(part.kind, {}):
        read.notes.append(
            f"A .set file doesn't say which symbol and time frame a module reads. If {part.prefix} has its "
            f"own, give them, as in --set signals.{name}.timeframe=W1."
        )
    table = signals[name] = _settings(read, part, f"signals.{name}")
    if table.get("weight", 1) < 0:
        if f"signals.{name}.weight" in read.ranges:
            raise WizardError(
                f"{part.prefix}_Weight is negative, and so can't be optimised: mark its range N."
            )
        table.update(weight=-table["weight"], invert=True)


def _settings(read: SetFile, part: ExpertPart, section: str) -> dict[str, Any]:
    declarations = part.declarations()
    table: dict[str, Any] = {"kind": part.kind, **part.module.implied}
    for parameter, key in part.keys().items():
        table[key] = _take(read, f"{section}.{key}", part.inputs[parameter], declarations.get(key))
    for parameter, key in part.module.inputs.items():
        if key not in table:
            read.notes.append(f"There is no {part.prefix}_{parameter}, so {section}.{key} has its default.")
    return table


def _take(read: SetFile, key: str, given: Input, declared: Declaration | None) -> Any:
    if (marked := read_range(given, declared)) is not None:
        read.ranges[key] = marked
    return read_value(given, declared)

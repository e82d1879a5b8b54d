"""The tables of `btwizard signals`."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table

from btwizard.assembly import ready_made
from btwizard.errors import WizardError
from btwizard.plugins import NOUNS, Group, Plugin, find_plugin, headline, registered
from btwizard.signal.composition import CommonSettings

_GROUPS: tuple[Group, ...] = ("signals", "money", "trailing", "exits")


def print_everything() -> None:
    for group in _GROUPS:
        rows = (summary_row(group, name) for name in registered(group))
        _print_table([f"{NOUNS[group].capitalize()}s", "", "Settings and defaults"], rows)
    print(f"Ready-made strategies: {', '.join(ready_made())}\n")
    print("For a plug-in's ranges and help: btwizard signals KIND")


def summary_row(group: Group, name: str) -> tuple[str, ...]:
    """A plug-in's name, headline and defaults; or its name, and why it can't be loaded."""
    try:
        plugin = find_plugin(group, name, Plugin)
    except WizardError as error:
        return name, str(error)
    defaults = ("=".join(declared.cells()[:2]) for declared in plugin.Settings.declarations())
    return name, headline(plugin), " ".join(defaults)


def print_settings(kind: str) -> None:
    known = [(group, name) for group in _GROUPS for name in registered(group)]
    wanted = [(group, name) for group, name in known if kind.lower() in (name, f"{group}.{name}", "all")]
    for group, name in wanted or [("signals", kind)]:
        try:
            plugin = find_plugin(group, name, Plugin)
        except WizardError as error:
            if len(wanted) < 2:
                raise
            print(f"{name}: {error}\n")
            continue
        print(f"{name} ({NOUNS[group]}): {headline(plugin)}")
        common = CommonSettings.declarations() if group == "signals" else ()
        rows = (declared.cells() for declared in (*plugin.Settings.declarations(), *common))
        _print_table(["Setting", "Default", "Allowed", "Search", "Meaning"], rows)


def _print_table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    columns = (Column(header, no_wrap=place == 0, overflow="fold") for place, header in enumerate(headers))
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in rows:
        table.add_row(*row)
    console = Console(markup=False, emoji=False, highlight=False)
    console.width = console.width if console.is_terminal else 160
    console.print(table, "")

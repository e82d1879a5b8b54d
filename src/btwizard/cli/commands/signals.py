"""`btwizard signals`."""

from typing import TYPE_CHECKING, Any

from cyclopts import App

if TYPE_CHECKING:
    from btwizard.plugins import Group

_TITLES: "dict[Group, str]" = {"signals": "Signals", "money": "Money rules", "trailing": "Trailing rules"}


def register(app: App) -> None:
    app.command(signals)


def signals(kind: str | None = None, /) -> None:
    """List the signals, money rules, trailing rules and ready-made strategies, or one plug-in's settings.

    Parameters
    ----------
    kind
        A registered name, money.NAME, trailing.NAME, file.py:Class, or `all` for every plug-in's settings.
    """
    from btwizard.errors import WizardError
    from btwizard.plugins import Plugin, find_plugin, headline, registered
    from btwizard.signal.composition import CommonSettings

    if kind is None:
        _list_everything()
        return
    known = [(group, name) for group in _TITLES for name in registered(group)]
    wanted = [(group, name) for group, name in known if kind.lower() in (name, f"{group}.{name}", "all")]
    for group, name in wanted or [("signals", kind)]:
        try:
            plugin = find_plugin(group, name, Plugin)
        except WizardError as error:
            if len(wanted) < 2:
                raise
            print(f"{name}: {error}\n")
            continue
        print(f"{name} ({_TITLES[group].lower()[:-1]}): {headline(plugin)}")
        _print_settings(
            [*plugin.Settings.declarations(), *(CommonSettings.declarations() if group == "signals" else ())]
        )


def _table(*headers: str) -> Any:
    from rich import box
    from rich.table import Column, Table

    columns = (Column(header, no_wrap=place == 0, overflow="fold") for place, header in enumerate(headers))
    return Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)


def _show(table: Any) -> None:
    from rich.console import Console

    console = Console(markup=False, emoji=False, highlight=False)
    console.width = console.width if console.is_terminal else 160
    console.print(table, "")


def _print_settings(declarations: list[Any]) -> None:
    table = _table("Setting", "Default", "Allowed", "Search", "Meaning")
    for declared in declarations:
        table.add_row(*declared.cells())
    _show(table)


def _list_everything() -> None:
    from btwizard.assembly import ready_made
    from btwizard.errors import WizardError
    from btwizard.plugins import Plugin, find_plugin, headline, registered

    for group, title in _TITLES.items():
        table = _table(title, "", "Settings and defaults")
        for name in registered(group):
            try:
                plugin = find_plugin(group, name, Plugin)
            except WizardError as error:
                table.add_row(name, str(error))
                continue
            settings = ("=".join(declared.cells()[:2]) for declared in plugin.Settings.declarations())
            table.add_row(name, headline(plugin), " ".join(settings))
        _show(table)
    print(f"Ready-made strategies: {', '.join(ready_made())}\n")
    print("For a plug-in's ranges and help: btwizard signals KIND")

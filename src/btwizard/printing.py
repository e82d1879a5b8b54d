"""`print` for results, whose text is made in `report/`."""

from textwrap import shorten
from typing import Any

from btwizard.plugins import registered
from btwizard.wording import harmless


class Printable:
    """Shown as the text that the entry point `btwizard.printers` of its class's name makes."""

    def __str__(self) -> str:
        printers = registered("printers")
        name = next(kind.__name__ for kind in type(self).__mro__ if kind.__name__ in printers)
        return harmless(printers[name].load()(self))

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {shorten(str(self).splitlines()[0], 120)}>"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """IPython and notebooks show the whole text."""
        printer.text(str(self))

"""`print` for results, whose text is made in `report/`."""

from btwizard.plugins import registered


class Printable:
    """Shown as the text that the entry point `btwizard.printers` of its class's name makes."""

    def __repr__(self) -> str:
        return str(registered("printers")[type(self).__name__].load()(self))

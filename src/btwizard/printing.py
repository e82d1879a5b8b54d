"""`print` for results, whose text is made in `report/`."""

from btwizard.plugins import registered
from btwizard.wording import harmless


class Printable:
    """Shown as the text that the entry point `btwizard.printers` of its class's name makes."""

    def __repr__(self) -> str:
        printers = registered("printers")
        name = next(kind.__name__ for kind in type(self).__mro__ if kind.__name__ in printers)
        return harmless(printers[name].load()(self))

"""`btwizard signals`."""


def signals(kind: str | None = None, /) -> None:
    """List the signals, money rules, trailing rules and ready-made strategies, or one plug-in's settings.

    Parameters
    ----------
    kind
        A registered name, money.NAME, trailing.NAME, file.py:Class, or `all` for every plug-in's settings.
    """
    from btwizard.cli import listing

    if kind is None:
        listing.print_everything()
    else:
        listing.print_settings(kind)

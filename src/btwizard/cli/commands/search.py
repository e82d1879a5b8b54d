"""`btwizard optimize`, `walkforward` and `scout`."""

from cyclopts import App

from btwizard.cli.options import StrategyArgument, StrategyOptions
from btwizard.cli.search_options import SearchCommand, SearchFlags, SearchOutputs


def register(app: App) -> None:
    app.command(optimize, sort_key=2)
    app.command(walkforward, sort_key=2.1)
    app.command(scout, sort_key=2.2)


def optimize(
    strategy: StrategyArgument = None,
    /,
    *,
    options: StrategyOptions | None = None,
    search: SearchFlags | None = None,
    forward: str | None = None,
    outputs: SearchOutputs | None = None,
) -> None:
    """Search for the best settings, and say whether they are more than luck.

    Parameters
    ----------
    forward
        Hold back the last half, third or quarter, or all from a date, and test the winner there.
    """
    from btwizard.search import optimizing

    command = SearchCommand(strategy, options, search, outputs)
    optimizing.optimize(
        command.spec, command.ranges, forward=forward, deliver=command.deliver, **command.keywords
    )


def walkforward(
    strategy: StrategyArgument = None,
    /,
    *,
    options: StrategyOptions | None = None,
    search: SearchFlags | None = None,
    train: str | None = None,
    test: str | None = None,
    anchored: bool = False,
    outputs: SearchOutputs | None = None,
) -> None:
    """Choose settings on each window and trade the next, on one account.

    Parameters
    ----------
    train
        The length that settings are chosen on: 3y, 6m, 8w, 90d, or a number of bars.
    test
        The length that they are then traded for.
    anchored
        Train from the period's start each time, not on a rolling window.
    """
    from btwizard.search import walk_forward

    command = SearchCommand(strategy, options, search, outputs)
    lengths = {"train": train, "test": test, "anchored": anchored}
    walk_forward.walkforward(
        command.spec, command.ranges, deliver=command.deliver, **command.keywords | lengths
    )


def scout(
    strategy: StrategyArgument = None,
    /,
    *,
    options: StrategyOptions | None = None,
    search: SearchFlags | None = None,
    symbols: list[str] | None = None,
    seeds: int = 1,
    forward: str = "half",
    outputs: SearchOutputs | None = None,
) -> None:
    """Try one strategy on many symbols and seeds, and rank them out of sample.

    Parameters
    ----------
    symbols
        Such as EURUSD,USDJPY. By default, the seven majors. For files, put {symbol} in --data.
    seeds
        How many seeds to try, counting up from the strategy's.
    forward
        The part that ranks them: the last half (the default), third or quarter, or all from a date.
    """
    from btwizard.search import scouting

    command = SearchCommand(strategy, options, search, outputs, needs_ranges=False)
    named = ",".join(symbols) if symbols else (options or StrategyOptions()).symbol
    command.protect_inputs(*(spec.data for spec in scouting.candidate_specs(command.spec, named, 1)))
    candidates = {"symbols": named, "seeds": seeds, "forward": forward}
    scouting.scout(command.spec, command.ranges, deliver=command.deliver, **command.keywords | candidates)

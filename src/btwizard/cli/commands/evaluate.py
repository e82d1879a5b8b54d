"""`btwizard evaluate`."""

from pathlib import Path

import btwizard as bw
from btwizard.cli.options import StrategyArgument, StrategyOptions
from btwizard.report.tables import json_text


def evaluate(
    strategy: StrategyArgument = None,
    /,
    *,
    options: StrategyOptions | None = None,
    horizon: list[int] | None = None,
    json: bool = False,
    load: Path | None = None,
    freeze: bool = False,
) -> None:
    """Judge each signal's scores against the prices that followed, apart from trading.

    Parameters
    ----------
    horizon
        Bars ahead. Repeatable. Unset: 1, 5, 20 and each learner's own.
    json
        Print the tables as JSON.
    load
        Go on from a saved state.
    freeze
        Learn nothing more from --from on, or once the loaded state ends.
    """
    spec = (options or StrategyOptions()).spec(strategy)
    evaluation = bw.evaluate(spec, horizons=horizon, load=load, freeze=freeze)
    print(json_text(evaluation.to_json()) if json else evaluation)

"""A whole history's votes in one call."""

from pathlib import Path
from typing import Any

from btwizard.market.bars import Bars
from btwizard.market.source import ReadOptions
from btwizard.signal.composition import Composition
from btwizard.signal.contract import Context
from btwizard.signal.ensemble import Ensemble
from btwizard.signal.vote import Votes
from btwizard.storage import check_writable


def score_bars(
    composition: Composition,
    bars: Bars,
    context: Context | None = None,
    *,
    data: Any = "ecb",
    reading: ReadOptions | None = None,
    first_row: int = 0,
    freeze: bool = False,
    load: Path | None = None,
    save: Path | None = None,
) -> Votes:
    """The votes of fresh signals, a row for each of `bars`. Slow signals' scores are cached on disk.

    `first_row`, `freeze` and `load` are those of `Ensemble.prepare`. `save` writes a checkpoint at the end.
    """
    if save is not None:
        check_writable(Path(save))
    ensemble = Ensemble(composition, context, data, reading)
    ensemble.refuse_account_readers()
    ensemble.prepare(bars, first_row=first_row, freeze=freeze, load=load)
    if save is not None:
        ensemble.save(save)
    return ensemble.votes()

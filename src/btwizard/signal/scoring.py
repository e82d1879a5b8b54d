"""A whole history's votes in one call."""

from pathlib import Path
from typing import Any

from btwizard.market.bars import Bars
from btwizard.market.source import ReadOptions
from btwizard.signal.composition import Composition
from btwizard.signal.contract import Context
from btwizard.signal.panel import Panel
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

    `first_row`, `freeze` and `load` are those of `Panel.prepare`. `save` writes a checkpoint at the end.
    """
    if save is not None:
        check_writable(Path(save))
    panel = Panel(composition, context, data, reading)
    panel.refuse_account_readers()
    panel.prepare(bars, first_row=first_row, freeze=freeze, load=load)
    if save is not None:
        panel.save(save)
    return panel.votes()

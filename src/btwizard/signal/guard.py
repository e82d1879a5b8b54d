"""Turning a signal's faults into one message that names the signal and the bar."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

import numpy as np

from btwizard.arrays import Times
from btwizard.errors import WizardError, plugin_line
from btwizard.signal.contract import SIDES, Proposal, Scores, on_bar


@contextmanager
def reporting_errors(name: str, kind: type, time: datetime | None = None) -> Iterator[None]:
    """Report whatever the block raises as a failure of this signal."""
    try:
        yield
    except Exception as error:
        notes = [note for note in getattr(error, "__notes__", []) if note.startswith("on the bar")]
        when = "".join(f" {note}" for note in notes[:1] or ([on_bar(time)] if time else []))
        if isinstance(error, WizardError):
            raise WizardError(f"The signal '{name}' stopped{when}: {error}") from error
        cause = f"{type(error).__name__}: {error}{plugin_line(error, kind)}"
        raise WizardError(f"The signal '{name}' failed{when}: {cause}") from error


def checked_scores(given: Scores, time: Times) -> Scores:
    """What `score_history` gave, as NumPy arrays of the agreed types, or else an error at its first fault."""
    if not isinstance(given, Scores):
        raise WizardError(f"score_history gave {type(given).__name__}, and must give Scores.")
    scores = Scores(
        np.asarray(given.long, float),
        np.asarray(given.short, float),
        None if given.veto is None else np.asarray(given.veto, bool),
        None if given.proposals is None else np.asarray(given.proposals, float),
        {name: np.asarray(values) for name, values in given.diagnostics.items()},
        None if given.pause is None else np.asarray(given.pause, bool),
    )
    _check_shapes(scores, len(time))
    sound = (np.minimum(scores.long, scores.short) >= 0) & (np.maximum(scores.long, scores.short) <= 100)
    if (proposals := scores.proposals) is not None:
        sound &= ~((proposals < 0) | np.isinf(proposals) | (proposals > [np.inf, np.inf, 1])).any(axis=(1, 2))
    if not sound.all():
        row = int(sound.argmin())
        try:
            scores.answer(row).checked()
        except WizardError as error:
            error.add_note(on_bar(time[row]))
            raise
    return scores


def _check_shapes(scores: Scores, rows: int) -> None:
    expected = [
        ("long", scores.long, (rows,)),
        ("short", scores.short, (rows,)),
        ("veto", scores.veto, (rows,)),
        ("pause", scores.pause, (rows,)),
        ("proposals", scores.proposals, (rows, len(SIDES), len(Proposal._fields))),
        *((name, values, (rows, *values.shape[1:])) for name, values in scores.diagnostics.items()),
    ]
    for name, values, shape in expected:
        if values is not None and values.shape != shape:
            raise WizardError(f"for {rows} bars its '{name}' has the shape {values.shape}, not {shape}.")

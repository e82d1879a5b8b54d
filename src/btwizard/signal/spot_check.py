"""A user's fast path sees all the bars at once, so every run holds it to what `update` gives."""

from collections.abc import Callable

import numpy as np

from btwizard.arrays import Floats, Times
from btwizard.errors import WizardError
from btwizard.signal.contract import SIDES, History, Proposal, Scores, Signal, on_bar
from btwizard.signal.guard import checked_scores

BARS_AFTER_WARM_UP = 300
_FEWEST_SPOKEN = 20
_CUT = 0.71
# A vectorised sum may round otherwise than a running one.
_TOLERANCE = 1e-6
_COLUMNS = ("long score", "short score", "veto", *(f"{s} {f}" for s in SIDES for f in Proposal._fields))
_FAST_PATHS = ("score_history", "history_inputs")


def has_users_fast_path(kind: type[Signal]) -> bool:
    methods = (getattr(kind, name) for name in _FAST_PATHS if hasattr(kind, name))
    return any(not getattr(method, "__module__", "").startswith("btwizard.") for method in methods)


def spot_check(fresh_signal: Callable[[], Signal], history: History, whole: Scores | None) -> None:
    """The first bars go through `update`. Later scores must stay as they are without the bars after them.

    `whole` is what a fresh signal gave for the history, if that is known.
    """

    def in_one_call(bars: History) -> Scores:
        return checked_scores(fresh_signal().score_history(bars), bars.bars.time)

    signal, time = fresh_signal(), history.bars.time
    count = int(signal.warm_up()) + BARS_AFTER_WARM_UP
    if signal.learns:
        history, whole = history.select(slice(count)), whole and whole.select(slice(count))
    whole = whole or in_one_call(history)
    spoken = np.flatnonzero(answer_table(whole)[:, :3].any(axis=1))[:_FEWEST_SPOKEN]
    stepped = Signal.score_history(signal, history.select(slice(max(count, spoken.max(initial=0) + 1))))
    fault = first_difference(whole, stepped, time, "bar by bar")
    if not fault and (cut := int(_CUT * len(history))) > len(stepped.long):
        fault = first_difference(whole, in_one_call(history.select(slice(cut))), time, "with no later bars")
    if fault:
        raise WizardError(f"its score_history differs from its update, so it may see the future. {fault}")


def first_difference(expected: Scores, found: Scores, time: Times, how: str) -> str | None:
    """In a sentence, over the rows of `found`."""
    ours, theirs = answer_table(expected)[: len(found.long)], answer_table(found)
    unequal = np.argwhere(~np.isclose(theirs, ours, 0, _TOLERANCE, equal_nan=True))
    if not len(unequal):
        return None
    row, column = unequal[0]
    values = f"{ours[row, column]:.9g}, but {theirs[row, column]:.9g}"
    return f"Its {_COLUMNS[column]} {on_bar(time[row])} is {values} {how}."


def answer_table(scores: Scores) -> Floats:
    table = np.full((len(scores.long), len(_COLUMNS)), np.nan)
    table[:, 0], table[:, 1] = scores.long, scores.short
    table[:, 2] = 0 if scores.veto is None else scores.veto
    if scores.proposals is not None:
        table[:, 3:] = scores.proposals.reshape(len(table), -1)
    return table

"""A user's fast path sees all the bars at once, so every run holds it to what `update` gives."""

from collections.abc import Callable
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from btwizard.arrays import Floats, Times
from btwizard.errors import WizardError
from btwizard.market.bars import PRICES
from btwizard.plugins import is_built_in
from btwizard.signal.contract import SIDES, History, Proposal, Scores, Signal, on_bar
from btwizard.signal.guard import checked_scores

BARS_AFTER_WARM_UP = 300
_MOST_STEPS = 20_000
_CUTS = (0.71, 0.37, 0.93)
# A vectorised sum may round otherwise than a running one.
_TOLERANCE = 1e-6
_COLUMNS = (
    "long score",
    "short score",
    "veto",
    "pause",
    *(f"{s} {f}" for s in SIDES for f in Proposal._fields),
)
_FAST_PATHS = ("score_history", "history_inputs")
_stepped_through: WeakKeyDictionary[type, int] = WeakKeyDictionary()


def has_users_fast_path(kind: type[Signal]) -> bool:
    methods = (getattr(kind, name) for name in _FAST_PATHS if hasattr(kind, name))
    return not all(map(is_built_in, methods))


def spot_check(
    fresh_signal: Callable[[], Signal], history: History, whole: Scores | None, frozen: bool
) -> None:
    """`whole` is what a fresh signal gave for the history, if that is known."""
    fault = _fault(fresh_signal, history, whole, frozen)
    # Two ways to sum can break a tie differently. Prices that are moved by far less than a tick have none.
    if fault and _fault(fresh_signal, _untied(history), None, frozen):
        raise WizardError(f"its score_history differs from its update, so it may see the future. {fault}")
    kind = type(fresh_signal())
    _stepped_through[kind] = max(_stepped_through.get(kind, 0), len(history))


def _fault(
    fresh_signal: Callable[[], Signal], history: History, whole: Scores | None, frozen: bool
) -> str | None:
    """A class goes through `update` in full once. With other settings, just its first bars do."""

    def run(score: Callable[[Signal, History], Scores], stop: int, frozen_from: int | None = None) -> Scores:
        signal, pieces = fresh_signal(), list[Scores]()
        for rows in [slice(stop)] if frozen_from is None else [slice(frozen_from), slice(frozen_from, stop)]:
            signal.frozen, piece = bool(pieces), history.select(rows)
            pieces.append(checked_scores(score(signal, piece), piece.bars.time))
        return Scores.join(pieces)

    signal, time = fresh_signal(), history.bars.time
    fast, slow, start = (
        type(signal).score_history,
        Signal.score_history,
        int(signal.warm_up()) + BARS_AFTER_WARM_UP,
    )
    stop = start if _stepped_through.get(type(signal), 0) >= len(history) else max(start, _MOST_STEPS)
    whole = whole or run(fast, len(history))
    fault = first_difference(whole, run(slow, stop), time, "bar by bar")
    # Each cut shows a look ahead from the bars just before it.
    for cut in (int(share * len(history)) for share in _CUTS[: 1 if stop == start else None]):
        if not fault and cut > stop and not signal.learns:
            fault = first_difference(whole, run(fast, cut), time, "with no later bars")
    if not fault and frozen and signal.learns and len(history) > 1:
        first = min(start - BARS_AFTER_WARM_UP // 2, len(history) // 2)
        fault = first_difference(run(fast, start, first), run(slow, start, first), time, "bar by bar, frozen")
    return fault


def _untied(history: History) -> History:
    bars = history.bars
    factors = 1 + np.random.default_rng(0).uniform(-1e-8, 1e-8, len(bars))
    return replace(history, bars=replace(bars, **{name: getattr(bars, name) * factors for name in PRICES}))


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
    table[:, 2], table[:, 3] = (0 if flags is None else flags for flags in (scores.veto, scores.pause))
    if scores.proposals is not None:
        table[:, 4:] = scores.proposals.reshape(len(table), -1)
    return table

"""A short way to the scores of a built-in signal that reads nothing but the traded prices.

A search scores thousands of them, and an `Ensemble` takes longer to set up than one takes to score.
"""

from btwizard.market.bars import Bars
from btwizard.plugins import is_built_in
from btwizard.signal.composition import Voter
from btwizard.signal.contract import Context, History, Scores
from btwizard.signal.ensemble import require_warm_up
from btwizard.signal.guard import reporting_errors


def is_quick(voter: Voter) -> bool:
    kind, common = voter.signal_class(), voter.common
    reads_other_bars = common.symbol or common.data is not None or common.tz or common.timeframe
    return kind.prices_only and is_built_in(kind) and not reads_other_bars


def quick_scores(voter: Voter, context: Context, bars: Bars) -> Scores:
    kind = voter.signal_class()
    with reporting_errors(voter.name, kind):
        signal = kind(context, **voter.settings)
        scores = signal.score_history(History(bars))
    require_warm_up(voter.name, signal.warm_up(), len(bars))
    return scores

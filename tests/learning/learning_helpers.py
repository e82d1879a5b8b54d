import numpy as np

from btwizard.learning.planted import plant
from btwizard.market.bars import Bars
from btwizard.signal.contract import Context, History


def history_of(closes):
    return History(Bars.of("EURUSD", np.busday_offset("2000-01-03", np.arange(len(closes))), closes))


def scores_on(learner, series, seed=0, **settings):
    return learner(Context(seed=seed), **settings).score_history(History(series.bars))


def mean_share(learner, kind, settings=None, **recipe):
    """The share of the edge captured, over three series that no default was tuned on."""
    planted = {seed: plant(kind, seed, **recipe) for seed in (2000, 2001, 2002)}
    return np.mean(
        [
            series.captured(scores_on(learner, series, seed, **settings or {}))
            for seed, series in planted.items()
        ]
    )


def net(scores):
    return scores.long - scores.short


def assert_same_scores(one, other):
    np.testing.assert_equal(vars(one), vars(other))

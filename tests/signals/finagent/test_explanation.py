import numpy as np
import pytest

from btwizard.errors import WizardError
from btwizard.learning.planted import plant
from btwizard.signal.contract import Scores
from btwizard.signals.finagent import FinAgent
from tests.learning.learning_helpers import scores_on

SERIES = plant("noise", 2000, count=150)


def test_an_explanation_is_read_from_diagnostics_alone():
    similarities = np.zeros((3, 3))
    similarities[0, 0] = similarities[2, :2] = 0.5
    row = {
        "modules": np.ones(6, bool),
        "expected_returns": [0.001, -0.002, 0],
        "neighbour_times": np.broadcast_to([[10_957, 0], [10_958, 14_400], [0, 0]], (3, 3, 2)),
        "neighbour_similarities": similarities,
        "neighbour_returns": np.full((3, 3), 0.0125),
        "tools": [1, 0, 0, -1],
        "horizons": [1, 7, 14],
        "record": [[0, 0], [0, 0], [-0.25, 0.001], [0.5, -0.002]],
    }
    scores = Scores(np.array([40.0]), np.zeros(1), diagnostics={k: np.array([v]) for k, v in row.items()})
    assert str(FinAgent.explain(scores, 0)).splitlines() == [
        "Volume: buy 0.40, sell 0.00",
        "Forecast: +0.100% over 1 bar, -0.200% over 7 bars, +0.000% over 14 bars",
        "Similar states, and the next 1 bar: 2000-01-01 +1.25%",
        "Similar states, and the next 14 bars: 2000-01-01 +1.25%, 2000-01-02 04:00 +1.25%",
        "Tools: MACD: buy, KDJ + RSI: no opinion, Stochastic + Bollinger: no opinion, Z-score: sell",
        "Recent actions, newest first: long 0.50 (-0.200%), short 0.25 (+0.100%),"
        " flat (+0.000%), flat (+0.000%)",
    ]


def test_an_ensembles_precedents_are_real_bars_and_its_recent_actions_its_own_scores():
    scores = scores_on(FinAgent, SERIES, members=2)
    why, times, close = FinAgent.explain(scores, 140), SERIES.bars.time.tolist(), SERIES.bars.close
    assert len(why.precedents) == 9
    for past in why.precedents:
        row = times.index(past.time)
        assert row + past.bars_ahead <= 140
        assert past.change == pytest.approx(close[row + past.bars_ahead] / close[row] - 1, abs=1e-7)
    for past in why.recent_actions:
        row = 140 - past.bars_ago
        assert past.position == pytest.approx((scores.long[row] - scores.short[row]) / 100, abs=1e-6)


def test_an_explanation_claims_nothing_of_a_module_that_is_off():
    scores = scores_on(FinAgent, SERIES, store=False, tools=False, high_level_reflection=False)
    why = FinAgent.explain(scores, -1)
    assert (why.precedents, why.tools, why.recent_actions) == ((), {}, ())


def test_other_scores_and_missing_rows_are_refused():
    with pytest.raises(WizardError, match="Only the scores of a finagent"):
        FinAgent.explain(Scores(np.zeros(3), np.zeros(3)), 0)
    with pytest.raises(WizardError, match="no row 150"):
        FinAgent.explain(scores_on(FinAgent, SERIES), 150)

"""What the mlp and the transformer both promise, with their defaults."""

import numpy as np
import pytest

from btwizard.errors import WizardError
from btwizard.learning.planted import plant
from btwizard.signal.contract import Context, History, Signal
from btwizard.signals.mlp import Mlp
from btwizard.signals.transformer import Transformer
from tests.learning.learning_helpers import assert_same_scores, history_of, mean_share, net, scores_on

pytestmark = pytest.mark.parametrize("learner", [Mlp, Transformer])

SERIES = plant("linear", count=1_200)
HISTORY = History(SERIES.bars)


@pytest.mark.parametrize(
    ("kind", "recipe", "least"),
    [
        ("linear", {}, 0.85),
        ("flip", {}, 0.85),
        ("lag", {}, 0.80),
        ("product", {}, 0.60),
        ("lag", {"lag": 3, "strength": 0.3, "price": 150, "volatility": 0.02}, 0.80),
        ("product", {"lag": 4, "strength": -0.5}, 0.60),
    ],
)
def test_the_defaults_capture_a_planted_edge(learner, kind, recipe, least):
    assert mean_share(learner, kind, **recipe) >= least


def test_an_edge_is_still_found_after_a_long_spell_with_none(learner):
    quiet = 200_000 if learner is Mlp else 6_000
    series = plant("lag", 2000, lag=4, quiet=quiet, count=quiet + 3_000)
    assert series.captured(scores_on(learner, series)) > 0.7


def test_on_noise_the_hit_rate_is_a_half_and_the_scores_still_span_the_range(learner):
    series = plant("noise", 2000)
    scores = scores_on(learner, series)
    assert abs(series.hit_rate(scores, 4_900) - 0.5) < 3 * 0.5 / np.sqrt(4_900)
    assert np.histogram(np.abs(net(scores)[100:]), range(0, 101, 20))[0].min() > 50


def test_a_stronger_forecast_gets_a_higher_score(learner):
    scores = scores_on(learner, SERIES)
    forecast = scores.diagnostics["forecast"][-200:]
    assert (np.sign(forecast) == np.sign(net(scores)[-200:])).all()
    assert np.corrcoef(forecast, net(scores)[-200:])[0, 1] > 0.95


def test_the_loss_judges_the_forecast_made_before_the_bar(learner):
    # Moves of one size scale to exactly 1 or -1.
    moves = np.sign(SERIES.moves)
    diagnostics = learner().score_history(history_of(np.exp(0.01 * moves.cumsum()))).diagnostics
    np.testing.assert_allclose(
        diagnostics["loss"][1:], (diagnostics["forecast"][:-1] - moves[1:]) ** 2, atol=1e-4
    )


def test_bar_by_bar_equals_the_whole_history_to_the_last_bit(learner):
    history = HISTORY.select(slice(300))
    assert_same_scores(
        Signal.score_history(learner(members=2), history), learner(members=2).score_history(history)
    )


def test_later_bars_never_change_an_earlier_score(learner):
    closes = SERIES.bars.close.copy()
    closes[700:] *= 1.01
    original, altered = scores_on(learner, SERIES), learner().score_history(history_of(closes))
    assert_same_scores(original.select(slice(700)), altered.select(slice(700)))
    assert net(original)[700] != net(altered)[700]


def test_the_seed_decides_the_scores(learner):
    assert_same_scores(scores_on(learner, SERIES, 1), scores_on(learner, SERIES, 1))
    assert (net(scores_on(learner, SERIES, 1)) != net(scores_on(learner, SERIES, -2)))[100:].all()


def test_the_price_level_makes_no_difference(learner):
    assert_same_scores(
        learner().score_history(history_of(SERIES.bars.close * 128)), scores_on(learner, SERIES)
    )


@pytest.mark.parametrize("cut", [0, 5, 1_000])
def test_a_resumed_run_equals_an_unbroken_one(learner, cut):
    saved, resumed = learner(members=2), learner(Context(seed=9), members=2)
    saved.score_history(HISTORY.select(slice(cut)))
    resumed.restore(saved.state())
    rest = slice(cut, None)
    assert_same_scores(
        resumed.score_history(HISTORY.select(rest)), scores_on(learner, SERIES, members=2).select(rest)
    )


def test_the_state_does_not_grow_with_the_history(learner):
    signal, sizes = learner(), []
    for rows in slice(10), slice(10, None):
        signal.score_history(HISTORY.select(rows))
        sizes.append({name: values.nbytes for name, values in signal.state().items()})
    assert sizes[0] == sizes[1]


def test_freezing_keeps_the_weights_and_goes_on_forecasting(learner):
    series, signal = plant("linear", count=3_000), learner()
    signal.score_history(History(series.bars.select(slice(2_000))))
    before = signal.state()
    signal.frozen = True
    scores = signal.score_history(History(series.bars.select(slice(2_000, None))))
    learned = [name for name in before if "training" in name or "averaged" in name]
    assert learned
    assert all(np.array_equal(before[name], signal.state()[name]) for name in learned)
    assert series.captured(scores) > 0.7


def test_a_net_frozen_before_it_learned_anything_stays_silent(learner):
    signal = learner()
    signal.frozen = True
    assert not net(signal.score_history(HISTORY)).any()


def test_flat_prices_get_no_score(learner):
    closes = np.concatenate([np.ones(300), SERIES.bars.close[:300], np.full(300, SERIES.bars.close[299])])
    scores = net(learner().score_history(history_of(closes)))
    assert not scores[:300].any()
    assert scores[310:600].all()
    assert not scores[610:].any()


@pytest.mark.parametrize("factor", [0.85, 1e6, -1, 0])
def test_a_wild_gap_leaves_everything_finite(learner, factor):
    closes = SERIES.bars.close * np.where(np.arange(1_200) < 600, 1, factor)
    scores = learner().score_history(history_of(closes))
    assert all(np.isfinite(values).all() for values in scores.diagnostics.values())
    assert np.abs(net(scores)).max() <= 100


def test_divergence_names_the_learning_rate(learner):
    with pytest.raises(WizardError, match=r"diverged on bar \d+\. Lower its learning_rate, now 10\."):
        scores_on(learner, SERIES, optimiser="sgd", learning_rate=10)


def test_an_absurd_amount_of_work_is_refused_at_once(learner):
    with pytest.raises(WizardError, match="operations a bar are more than the limit"):
        learner(batch=4_096, epochs=1_000, members=64)
